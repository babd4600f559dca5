package archive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/stored"
)

const (
	// OutboxLabel marks an entry of the outbox. Its value is a Part. An entry has no label or annotation of a
	// snapshot's, so it is neither collected nor counted with those.
	OutboxLabel = "holdfast.dev/outbox"

	keyAnnotation    = "holdfast.dev/archive-key"
	bytesAnnotation  = "holdfast.dev/outbox-bytes"
	formatAnnotation = "holdfast.dev/outbox-format"
	entryFormat      = 1
	secretType       = "holdfast.dev/outbox"
	dataField        = "json.gz"

	// maxDocumentBytes leaves room for metadata within a Secret's 1 MiB.
	maxDocumentBytes = 900 << 10
	// maxUnpackedBytes bounds the memory of whoever reads a document.
	maxUnpackedBytes = 32 << 20
	// entryOverhead is about what a Secret takes in etcd, beside its data.
	entryOverhead = 1 << 10
)

// Part is what an entry of the outbox contains.
type Part string

// The parts.
const (
	RunPart     Part = "run"
	AttemptPart Part = "attempt"
	PlanPart    Part = "plan"
	// LostPlanPart stands in for a plan that the outbox had no room for.
	LostPlanPart Part = "lost-plan"
	// DroppedPart stands in for all the records of one namespace and day that the outbox had no room for.
	DroppedPart Part = "dropped"
)

// Outbox holds documents on their way to the bucket, as one Secret each in the operator's namespace. Each Put is one
// create, never waits for the bucket, and may be repeated. A nil *Outbox, which means that there is no archive, takes
// everything and keeps nothing.
type Outbox struct {
	Client    client.Client
	Namespace string
}

// PutRun adds the record of a run that has ended, without its attempts.
func (o *Outbox) PutRun(ctx context.Context, key Key, run runrecord.Run) error {
	return o.put(ctx, key, RunPart, runID.runKey, func() ([]byte, error) {
		run.Format, run.Object, run.Name, run.Attempts = runrecord.Format, key.Object, key.Run, nil
		return pack(run)
	})
}

// PutAttempt adds an attempt. If it lists more resources than a Secret has room for, the last ones are left out.
func (o *Outbox) PutAttempt(ctx context.Context, key Key, attempt runrecord.Attempt) error {
	return o.put(ctx, key, AttemptPart, func(id runID) string { return id.attemptKey(attempt.StartedAt) }, func() ([]byte, error) {
		attempt.Format = runrecord.Format
		for all, message := len(attempt.Resources), attempt.Message; ; {
			data, err := pack(attempt)
			if err == nil || len(attempt.Resources) == 0 {
				return data, err
			}
			attempt.Resources = attempt.Resources[:len(attempt.Resources)*3/4]
			attempt.Message = strings.TrimSpace(fmt.Sprintf("%s (Only %d of %d resources are listed.)", message, len(attempt.Resources), all))
		}
	})
}

// PutPlan adds the masked plan of the attempt that began at the time. One that a Secret has no room for is abridged, as a
// published plan is.
func (o *Outbox) PutPlan(ctx context.Context, key Key, attempt time.Time, plan *plandoc.Document) error {
	place := func(id runID) string { return id.planKey(attempt) }
	return o.put(ctx, key, PlanPart, place, func() ([]byte, error) { return plan.Pack(maxDocumentBytes) })
}

func (o *Outbox) put(ctx context.Context, key Key, part Part, place func(runID) string, encode func() ([]byte, error)) error {
	if o == nil {
		return nil
	}
	id, err := key.id()
	if err != nil {
		return err
	}
	data, err := encode()
	if err != nil {
		return fmt.Errorf("%w: the %s of %s: %w", ErrInvalid, part, key.Run, err)
	}
	return o.create(ctx, part, place(id), data)
}

func (o *Outbox) create(ctx context.Context, part Part, key string, data []byte) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace,
			Name:      fmt.Sprintf("outbox-%s-%.16x", part, sha256.Sum256([]byte(key))),
			Labels:    map[string]string{OutboxLabel: string(part)},
			Annotations: map[string]string{
				keyAnnotation: key, bytesAnnotation: strconv.Itoa(len(data)), formatAnnotation: strconv.Itoa(entryFormat),
			},
		},
		Type: secretType, Immutable: new(true), Data: map[string][]byte{dataField: data},
	}
	if err := o.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("adding a %s to the archive's outbox: %w", part, err)
	}
	return nil
}

// MarkLost adds an entry which tells readers that another was dropped.
func (o *Outbox) MarkLost(ctx context.Context, entry metav1.Object) error {
	id, _, err := destination(entry)
	switch part := PartOf(entry); {
	case err != nil || part == DroppedPart:
		return err
	case part == PlanPart:
		return o.create(ctx, LostPlanPart, id.lostPlanKey(), nil)
	}
	return o.create(ctx, DroppedPart, id.droppedKey(), nil)
}

// NamespaceOf returns the namespace that an entry is about. It is empty if this release cannot tell.
func NamespaceOf(entry metav1.Object) string {
	id, _, _ := destination(entry)
	return id.namespace
}

// PartOf is empty for a Secret that is no entry of the outbox.
func PartOf(secret metav1.Object) Part { return Part(secret.GetLabels()[OutboxLabel]) }

// EntryBytes is about what an entry takes in etcd. It needs only the metadata.
func EntryBytes(entry metav1.Object) int64 {
	size, _ := strconv.ParseInt(entry.GetAnnotations()[bytesAnnotation], 10, 64)
	return max(size, 0) + entryOverhead
}

// Deliver copies an entry of the outbox to the bucket. It may be repeated. An entry that can never be delivered is
// ErrInvalid, and one of a later release ErrUnreadable.
func (s *Store) Deliver(ctx context.Context, entry *corev1.Secret) error {
	id, key, err := destination(entry)
	if err != nil {
		return err
	}
	if path.Base(key) != runFile {
		return s.put(ctx, key, entry.Data[dataField])
	}
	// The first record of a run stands, since a status that was forged or restored can make a workflow end a run again. Not
	// every store has conditional writes, and only the leader delivers.
	existing, err := s.names(ctx, id.runFolder(), runFile)
	if err != nil {
		s.noteWrite(ctx, err)
		return err
	}
	if !slices.Contains(existing, runFile) {
		if err := s.put(ctx, key, entry.Data[dataField]); err != nil {
			return err
		}
	}
	for _, key := range id.indexKeys() { // After the record, so that all that is listed can be read.
		if err := s.put(ctx, key, nil); err != nil {
			return err
		}
	}
	return nil
}

func destination(entry metav1.Object) (runID, string, error) {
	format, _ := strconv.Atoi(entry.GetAnnotations()[formatAnnotation])
	if err := stored.CheckFormat(format, entryFormat); err != nil {
		return runID{}, "", laterRelease("the entry "+entry.GetName(), err)
	}
	key := entry.GetAnnotations()[keyAnnotation]
	id, own := idOfKey(key)
	if !own {
		return runID{}, "", fmt.Errorf("%w: the entry %s is addressed to %.300q", ErrInvalid, entry.GetName(), key)
	}
	return id, key, nil
}

func pack(document any) ([]byte, error) {
	plain, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	packed := snapshot.Compress(plain)
	if len(plain) > maxUnpackedBytes || len(packed) > maxDocumentBytes {
		return nil, fmt.Errorf("it has %d bytes, which is too large", len(plain))
	}
	return packed, nil
}
