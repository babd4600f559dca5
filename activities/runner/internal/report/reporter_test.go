package report

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// logUnread logs the text while the worker reads nothing, and returns what it reads afterwards.
func logUnread(t *testing.T, text string) []byte {
	worker, out := io.Pipe()
	r := New(out, mask.New())
	log := r.Log()
	_, _ = io.WriteString(log, text)
	require.NoError(t, log.Close())
	go func() { out.CloseWithError(r.Finish(runnerapi.Result{})) }()
	read, err := io.ReadAll(worker)
	require.NoError(t, err)
	return read
}

func TestABurstOfShortLinesIsLoggedWhole(t *testing.T) {
	assert.Equal(t, 20000, bytes.Count(logUnread(t, strings.Repeat("short\n", 20000)), []byte("short")))
}

func TestAFrozenWorkerCostsLinesAndNotTheResult(t *testing.T) {
	read := logUnread(t, strings.Repeat(strings.Repeat("<", 300)+"\n", 20000))
	assert.Less(t, len(read), 17<<20)
	assert.True(t, bytes.Contains(read, []byte(`"result"`)))
}
