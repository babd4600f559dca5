package gc

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/statecopy"
)

const (
	maxBackupsPerObject = 20
	// maxBackupBytesPerNamespace also bounds what a tenant can store by making new objects.
	maxBackupBytesPerNamespace = 64 << 20
	// maxAwaitedBytesPerNamespace is that bound for the backups of operations that have not ended. An operation whose backup
	// has gone is refused.
	maxAwaitedBytesPerNamespace = 2 * maxBackupBytesPerNamespace
	// leastBackupBytes is what a small backup counts as, for its metadata in etcd and in the controller's cache.
	leastBackupBytes = 32 << 10
)

// backupsKey is the key in ownerIndex of the backups of a namespace's objects.
func backupsKey(namespace string) string { return "backups/" + namespace }

// CollectStateBackups deletes the backups of states that are too old, or too many.
func (c *Collector) CollectStateBackups(ctx context.Context) error {
	return c.collectBackups(ctx, client.HasLabels{statecopy.BackupLabel})
}

func (c *Collector) collectBackups(ctx context.Context, selector client.ListOption) error {
	secrets, err := c.Snapshots.List(ctx, c.Cache, selector)
	if err != nil {
		return err
	}
	awaited := func(backup statecopy.Backup) bool { return c.mayAwait(ctx, backup) }
	for _, backup := range surplusBackups(statecopy.Backups(secrets), time.Now().Add(-c.BackupRetention), awaited) {
		for _, name := range backup.Secrets {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}}
			err = errors.Join(err, client.IgnoreNotFound(c.Cluster.Delete(ctx, secret)))
		}
	}
	return err
}

// surplusBackups picks what to delete from backups that are sorted with the newest first. An object plans one operation at
// a time, so only its newest backup can be awaited.
func surplusBackups(backups []statecopy.Backup, expiry time.Time, awaited func(statecopy.Backup) bool) (surplus []statecopy.Backup) {
	newer, bytes := map[contract.ObjectRef]int{}, map[string]int64{}
	for _, backup := range backups {
		object, namespace := backup.Object, backup.Object.Namespace
		size := max(backup.Bytes, leastBackupBytes)
		// The newest of a namespace always fits, so that a state of any size has a backup.
		fits := func(limit int64) bool { return bytes[namespace] == 0 || bytes[namespace]+size <= limit }
		kept := newer[object] < maxBackupsPerObject && fits(maxBackupBytesPerNamespace) && backup.CopiedAt.After(expiry)
		if kept || newer[object] == 0 && fits(maxAwaitedBytesPerNamespace) && awaited(backup) {
			bytes[namespace] += size
		} else {
			surplus = append(surplus, backup)
		}
		newer[object]++
	}
	return surplus
}

// mayAwait reports whether a backup's operation may have yet to end.
func (c *Collector) mayAwait(ctx context.Context, backup statecopy.Backup) bool {
	var operation holdfastv1.StackOperation
	if err := c.Cluster.Get(ctx, client.ObjectKey{Namespace: backup.Object.Namespace, Name: backup.Operation}, &operation); err != nil {
		return client.IgnoreNotFound(err) != nil
	}
	return string(operation.UID) == backup.OperationUID && !operation.Ended()
}
