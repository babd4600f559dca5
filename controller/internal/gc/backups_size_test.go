package gc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/statecopy"
)

func TestANamespacesBackupsAreBoundedInSize(t *testing.T) {
	backup := func(namespace, name string, mebibytes int64) statecopy.Backup {
		return statecopy.Backup{Name: name, Object: contract.ObjectRef{Namespace: namespace, UID: name}, Bytes: mebibytes << 20, CopiedAt: time.Now()}
	}
	newestFirst := []statecopy.Backup{
		backup("team", "a", 40), backup("other", "huge", 80), backup("team", "b", 20), backup("team", "over", 20), backup("team", "waits", 20),
	}
	surplus := surplusBackups(newestFirst, time.Time{}, func(b statecopy.Backup) bool { return b.Name == "waits" })
	assert.Equal(t, newestFirst[3:4], surplus)

	newestFirst = []statecopy.Backup{backup("team", "a", 60), backup("team", "b", 60), backup("team", "c", 60)}
	surplus = surplusBackups(newestFirst, time.Time{}, func(statecopy.Backup) bool { return true })
	assert.Equal(t, newestFirst[2:], surplus, "operations that are never approved must not fill etcd")
}
