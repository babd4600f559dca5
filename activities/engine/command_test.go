package engine

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stopOnOutput is a tool's stdout, which orders the stop once the tool is under way.
type stopOnOutput struct {
	printed strings.Builder
	stop    func()
}

func (s *stopOnOutput) Write(p []byte) (int, error) {
	s.stop()
	return s.printed.Write(p)
}

func TestStopEscalates(t *testing.T) {
	for name, test := range map[string]struct {
		onInterrupt string
		stopTimeout time.Duration
		interrupts  int
		err         error
	}{
		"one interrupt is enough": {onInterrupt: "exit", stopTimeout: time.Hour, interrupts: 1},
		"a second follows":        {onInterrupt: `[ "$again" ] && exit; again=yes`, stopTimeout: 2 * time.Second, interrupts: 2},
		"a kill comes last":       {onInterrupt: ":", stopTimeout: 2 * time.Second, interrupts: 2, err: ErrCrashed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			out := &stopOnOutput{stop: stop}
			cmd := exec.Command("sh", "-c", "trap 'echo interrupted; "+test.onInterrupt+"' INT; echo ready; while :; do sleep 0.05; done")
			cmd.Stdout = out
			assert.ErrorIs(t, (&Job{StopTimeout: test.stopTimeout}).Command(ctx, cmd, false), test.err)
			assert.Equal(t, test.interrupts, strings.Count(out.printed.String(), "interrupted"))
		})
	}
}

type onSpawned struct {
	Observer
	do func(pid int)
}

func (o onSpawned) Spawned(pid int) { o.do(pid) }

func TestStopEndsAToolThatIsPausedAtItsStart(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	job := &Job{StopTimeout: time.Second, Observer: onSpawned{do: func(pid int) {
		assert.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
		stop()
	}}}
	err := job.Command(ctx, exec.Command("sleep", "600"), true)
	assert.ErrorContains(t, err, "interrupt")
	assert.NotErrorIs(t, err, ErrCrashed)
}

func TestOutputOfAKilledToolIsAFailureAndNoCrash(t *testing.T) {
	_, err := Output(t.Context(), exec.Command("sh", "-c", "echo state; echo why >&2; kill -KILL $$"))
	assert.EqualError(t, err, "signal: killed\nwhy\n")
	assert.NotErrorIs(t, err, ErrCrashed)
}

func TestOutputOfAStoppedToolIsNotUsed(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ready, readyWriter, err := os.Pipe()
	require.NoError(t, err)
	defer ready.Close()
	defer readyWriter.Close()
	go func() {
		_, _ = ready.Read(make([]byte, 1))
		stop()
	}()
	cmd := exec.Command("sh", "-c", "trap 'exit 0' INT; echo half; echo >&3; while :; do sleep 0.05; done")
	cmd.ExtraFiles = []*os.File{readyWriter}
	printed, err := Output(ctx, cmd)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, printed)
}
