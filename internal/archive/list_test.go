package archive

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/memblob"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
)

var (
	noon = time.Date(2020, 3, 1, 12, 0, 0, 0, time.UTC)
	team = Scope{Namespace: "team", NamespaceUID: "u1"}
)

func storeRun(t *testing.T, store *Store, name string, start time.Time) {
	key, outbox := someKey, newOutbox()
	key.Object.Name, key.Run = name, fmt.Sprintf("%s-%x", contract.Shorten(name, 240), start.UnixMilli())
	require.NoError(t, outbox.PutRun(t.Context(), key, runrecord.Run{Run: contract.Run{StartedAt: start}}))
	require.NoError(t, store.Deliver(t.Context(), &entriesOf(t, outbox)[0]))
}

func TestALongSearchGoesOnInTheNextPage(t *testing.T) {
	store := New(memblob.OpenBucket(nil))
	var wanted, found []time.Time
	for hour := range 40 {
		start, name := noon.Add(-time.Duration(hour)*time.Hour), "busy"
		if hour == 0 || hour > 30 {
			wanted, name = append(wanted, start), "quiet"
		}
		storeRun(t, store, name, start)
	}
	now := noon
	store.Now = func() time.Time { now = now.Add(time.Second); return now }

	q, pages := Query{Scope: Scope{Administrator: true, Name: "quiet"}}, 0
	for ; pages == 0 || q.Cursor != ""; pages++ {
		page, err := store.List(t.Context(), q)
		require.NoError(t, err)
		for _, listed := range page.Runs {
			found = append(found, listed.Run.StartedAt)
		}
		q.Cursor = page.Next
	}
	assert.Equal(t, wanted, found)
	assert.Greater(t, pages, 1, "one answer would have run out of time")
}

func TestAnObjectThatIsNamedAsAnotherIsShortenedHasItsOwnRuns(t *testing.T) {
	store, long := New(memblob.OpenBucket(nil)), strings.Repeat("a", 100)
	storeRun(t, store, long, noon)
	storeRun(t, store, shortName(long), noon.Add(time.Second))
	for _, name := range []string{long, shortName(long)} {
		page, err := store.List(t.Context(), Query{Scope: Scope{Namespace: "team", NamespaceUID: "u1", Name: name}})
		require.NoError(t, err)
		require.Len(t, page.Runs, 1)
		assert.Equal(t, name, page.Runs[0].Key.Object.Name)
	}
}

func TestAFolderIsListedWhileItIsWritten(t *testing.T) {
	store := InFolder(t.TempDir())
	storeRun(t, store, "web", noon)
	writing, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	writers.Go(func() {
		for writing.Err() == nil { // Each write renames a temporary file.
			_ = store.put(t.Context(), namespaceIndex("team").folder(noon)+"other", nil)
		}
	})
	for range 300 {
		_, err := store.List(t.Context(), Query{Scope: team})
		require.NoError(t, err)
	}
}

func TestAFolderThatHasGoneIsDownAndNotEmpty(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "volume")
	require.NoError(t, os.Mkdir(folder, 0o700))
	store := InFolder(folder)
	storeRun(t, store, "web", noon)
	require.NoError(t, os.RemoveAll(folder))
	_, err := store.List(t.Context(), Query{Scope: team})
	assert.Error(t, err)
}
