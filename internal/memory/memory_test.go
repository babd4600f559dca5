package memory

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGroup(t *testing.T) {
	files := func(texts map[string]string) fstest.MapFS {
		all := fstest.MapFS{}
		for name, text := range texts {
			all[name] = &fstest.MapFile{Data: []byte(text)}
		}
		return all
	}
	for name, test := range map[string]struct {
		texts map[string]string
		near  bool
		kills int64
	}{
		"version 2, full of page cache": {map[string]string{"memory.max": "1000\n", "memory.stat": "anon 100\nfile 900\nanon_thp 850\n"}, false, 0},
		"version 2, near":               {map[string]string{"memory.max": "1000\n", "memory.stat": "anon 800\nshmem 101\n", "memory.events": "oom 5\noom_kill 2\n"}, true, 2},
		"version 1, near": {map[string]string{
			"memory/memory.limit_in_bytes": "1000\n", "memory/memory.stat": "rss 1\ntotal_rss 950\n", "memory/memory.oom_control": "oom_kill_disable 0\noom_kill 1\n",
		}, true, 1},
	} {
		group, limited := In(files(test.texts))
		require.True(t, limited, name)
		assert.Equal(t, test.near, group.NearLimit(), name)
		assert.Equal(t, test.kills, group.Kills(), name)
	}
	for _, texts := range []map[string]string{nil, {"memory.max": "max\n"}, {"memory/memory.limit_in_bytes": "9223372036854771712\n"}} {
		_, limited := In(files(texts))
		assert.False(t, limited, texts)
	}
}
