package gc_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

// backUp stores a backup for the operation of that name, which is also its UID.
func backUp(t *testing.T, f *controllertest.Fixture, owner contract.ObjectRef, operation string, age time.Duration, state []byte) {
	request := contract.RunRequest{Object: owner, StackOperation: &contract.StackOperation{Name: operation, UID: operation}}
	_, err := f.States.Copies().PutBackup(t.Context(), request, state, time.Now().Add(-age))
	require.NoError(t, err)
}

// backedUp lists the operations that have a backup, or a part of one.
func backedUp(t *testing.T, f *controllertest.Fixture) (operations []string) {
	secrets, err := f.Snapshots.List(t.Context(), f.Cluster, client.HasLabels{statecopy.BackupLabel})
	require.NoError(t, err)
	for _, backup := range statecopy.Backups(secrets) {
		operations = append(operations, backup.Operation)
	}
	return operations
}

func TestABackupOutlivesItsObjectUntilItExpires(t *testing.T) {
	f := controllertest.New(t)
	f.Collector.Grace = 0
	ref := f.Create("app")
	f.Deploy(ref, &snapshot.Retained{})
	backUp(t, f, ref, "recent", time.Minute, []byte("state"))
	backUp(t, f, ref, "expired", 2*time.Hour, make([]byte, corev1.MaxSecretSize+1))
	f.FinalizeDestroyed(ref)
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	require.NoError(t, f.Collector.CollectUnsavedStates(t.Context()))
	assert.Equal(t, []string{"recent", "expired"}, backedUp(t, f))
	require.NoError(t, f.Collector.CollectStateBackups(t.Context()))
	assert.Equal(t, []string{"recent"}, backedUp(t, f))
}

func TestTheBackupOfAWaitingOperationDoesNotExpire(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	waiting := &holdfastv1.StackOperation{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: "waits", UID: "waits"}}
	require.NoError(t, f.Cluster.Create(t.Context(), waiting))
	backUp(t, f, ref, "waits", 3*time.Hour, []byte("of a plan that was replaced"))
	backUp(t, f, ref, "waits", 2*time.Hour, []byte("state"))
	require.NoError(t, f.Collector.CollectStateBackups(t.Context()))
	assert.Equal(t, []string{"waits"}, backedUp(t, f))
	require.NoError(t, f.Cluster.Delete(t.Context(), waiting))
	require.NoError(t, f.Collector.CollectStateBackups(t.Context()))
	assert.Empty(t, backedUp(t, f))
}

func TestTheOldestBackupsGoWhenAnObjectHasTooMany(t *testing.T) {
	f := controllertest.New(t)
	busy, quiet := f.Create("busy"), f.Create("quiet")
	var want []string
	for i := range 22 {
		want = append(want, fmt.Sprint("busy-", i))
		backUp(t, f, busy, want[i], time.Duration(i)*time.Minute, []byte("state"))
	}
	backUp(t, f, quiet, "quiet", 50*time.Minute, []byte("state"))
	require.NoError(t, f.Collector.Collect(t.Context(), busy))
	assert.Equal(t, append(want[:20], "quiet"), backedUp(t, f))
}
