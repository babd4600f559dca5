package statecopy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// BackupLabel marks the Secrets of a backup, with the namespace of its object. They have no snapshot.OwnerLabel, since a
	// backup outlives its object.
	BackupLabel = "holdfast.dev/state-backup-of"
	// backupAnnotation describes a backup on each of its Secrets, so that listing and collecting read no state.
	backupAnnotation = "holdfast.dev/state-backup"
)

// Backup describes the copy of a state from before a StackOperation.
type Backup struct {
	Name   string             `json:"name"`
	Object contract.ObjectRef `json:"object"`
	Stack  contract.Identity  `json:"stack"`
	// Operation and OperationUID name the StackOperation.
	Operation    string          `json:"operation"`
	OperationUID string          `json:"operationUID"`
	Action       contract.Action `json:"action"`
	CopiedAt     time.Time       `json:"copiedAt"`
	// Bytes is the state's size, gzipped.
	Bytes int64 `json:"bytes"`
	// Secrets names those that the backup takes, its first one first. Only Backups sets it.
	Secrets []string `json:"-"`
}

// PutBackup stores the state that a request's StackOperation was planned from, and returns the backup's name. Planning the
// operation again from the same state only renews the backup.
func (s Store) PutBackup(ctx context.Context, request contract.RunRequest, state []byte, now time.Time) (string, error) {
	operation := request.StackOperation
	backup := Backup{
		Name:   fmt.Sprintf("backup-%.10x", sha256.Sum256([]byte(request.Object.UID+operation.UID+Digest(state)))),
		Object: request.Object, Stack: request.Target.Identity.Redacted(),
		Operation: operation.Name, OperationUID: operation.UID, Action: operation.Action,
		CopiedAt: now.UTC(), Bytes: int64(len(state)),
	}
	described, err := json.Marshal(backup)
	if err != nil {
		return "", err
	}
	return backup.Name, s.Put(ctx, Copy{State: state, ObjectMeta: metav1.ObjectMeta{
		Name:        backup.Name,
		Labels:      map[string]string{BackupLabel: request.Object.Namespace},
		Annotations: map[string]string{backupAnnotation: string(described)},
	}})
}

// GetBackup returns a backup's state, or nil if the backup is gone or not whole.
func (s Store) GetBackup(ctx context.Context, name string) ([]byte, error) {
	copied, err := s.Get(ctx, name)
	if copied == nil || !metav1.HasLabel(copied.ObjectMeta, BackupLabel) || !Intact(copied.State) {
		return nil, err
	}
	return copied.State, nil
}

// Backups describes the backups among some Secrets, the newest first.
func Backups(secrets []metav1.PartialObjectMetadata) []Backup {
	byName := map[string]Backup{}
	for _, secret := range secrets {
		var backup Backup
		if json.Unmarshal([]byte(secret.Annotations[backupAnnotation]), &backup) != nil || backup.Name != snapshot.NameOf(secret.Name) {
			continue
		}
		known := byName[backup.Name]
		if known.CopiedAt.After(backup.CopiedAt) { // Only the first Secret is renewed.
			backup = known
		}
		backup.Secrets = slices.Sorted(slices.Values(append(known.Secrets, secret.Name)))
		byName[backup.Name] = backup
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Backup) int {
		return cmp.Or(b.CopiedAt.Compare(a.CopiedAt), cmp.Compare(a.Name, b.Name))
	})
}
