package pulumi

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
)

func TestOnlyStepsDoNotWaitForTheStatesSecrets(t *testing.T) {
	const (
		step     = " +  command:local:Command seed creating (0s)"
		stopping = "^C received; cancelling. If you would like to terminate immediately, press ^C again."
		messages = "Diagnostics:\n    a:b hunter2\n\n    at main"
	)
	seen := &observer{}
	e := &pulumiEngine{job: &engine.Job{Observer: seen}}
	log := e.newGuardedLog(true)
	_, _ = io.WriteString(log, "Updating (dev):\n"+step+" \n"+stopping+"\n"+step+" hunter2 created\nhunter2\n"+messages+"\n")
	assert.Equal(t, []string{"Updating (dev):", step, stopping}, seen.log)
	e.endLogs(t.Context(), &stream{preview: steps.NewPreview()}, nil, log)
	assert.False(t, e.withheld.hasUnreadSecrets)
	seen.log = nil
	e.Close(t.Context())
	assert.Equal(t, step+" hunter2 created\nhunter2\n"+messages, strings.Join(seen.log, "\n"))
}

func TestARefusalIsLoggedBeforeTheNextTry(t *testing.T) {
	seen := &observer{}
	e := &pulumiEngine{job: &engine.Job{Observer: seen}}
	log := e.newGuardedLog(false)
	_, _ = io.WriteString(log, "error: no stack named 'dev' found\n")
	e.endLogs(t.Context(), &stream{preview: steps.NewPreview()}, errNoStack, log)
	assert.Contains(t, seen.log, "error: no stack named 'dev' found")
	assert.Zero(t, e.withheld)
}

// countingObserver counts the lines that begin with a prefix, and notes the most memory that was in use as they came.
type countingObserver struct {
	observer

	prefix   string
	lines    int
	mostHeap uint64
}

func (o *countingObserver) Log() io.WriteCloser {
	return &engine.Lines{Emit: func(line string) {
		if !strings.HasPrefix(line, o.prefix) {
			return
		}
		if o.lines++; o.lines%10_000 == 1 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			o.mostHeap = max(o.mostHeap, stats.HeapAlloc)
		}
	}}
}

func TestALongLogIsWholeAndNeverInMemory(t *testing.T) {
	const lines = 50_000
	printing := fmt.Sprintf("yes said-%01000d | head -n %d", 0, lines)
	for name, branch := range map[string]string{
		"an update's stdout": "up*) " + printing + ";;",
		"an update's stderr": "up*) " + printing + " >&2;;",
		"an install":         "install*) " + printing + ";;",
	} {
		job, seen := script(t, branch), &countingObserver{prefix: "said-"}
		job.Observer = seen
		eng := job.engine()
		_, err := eng.Apply(t.Context())
		require.NoError(t, err, name)
		eng.(engine.Closer).Close(t.Context())
		assert.Equal(t, lines, seen.lines, name)
		assert.Less(t, seen.mostHeap, uint64(25<<20), name)
	}
}
