package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// inFlight is a stack whose run is held in the first of two writes.
type inFlight struct {
	name   string
	op     localcloud.Op
	gate   *localcloud.Gate
	runner process.ID
}

// twoSteps is a program whose things are written one after the other.
func twoSteps(name, value string) things {
	return things{name + "_1": value, name + "_2": "${" + name + "_1.value}"}
}

// holdRuns brings each named stack to the middle of a run that does its op.
func holdRuns(w *harness.World, ops map[string]localcloud.Op) map[string]inFlight {
	runs := map[string]inFlight{}
	for name, op := range ops {
		run := inFlight{name: name, op: op}
		run.gate = w.Cloud.Hold(op, run.heldThing())
		runs[name] = run
		w.Program(name, twoSteps(name, "v1"))
		w.Stack(name)
	}
	for name, op := range ops {
		if op != localcloud.Create {
			w.AwaitReady(name)
		}
		switch op {
		case localcloud.Update:
			w.Program(name, twoSteps(name, "v2"))
		case localcloud.Delete:
			w.Delete(name)
		default:
		}
	}
	for name, run := range runs {
		run.runner = w.RunnerAt(run.gate, run.name)
		runs[name] = run
	}
	return runs
}

func (r inFlight) heldThing() string {
	if r.op == localcloud.Delete {
		return r.name + "_2"
	}
	return r.name + "_1"
}

// awaitCompleted checks that the run reaches its goal, counts as no failure and leaves no process.
func (r inFlight) awaitCompleted(t *testing.T, w *harness.World) {
	t.Helper()
	switch r.op {
	case localcloud.Delete:
		w.AwaitGone(r.name)
		assert.NotContains(t, w.Names(), r.name+"_1")
		assert.NotContains(t, w.Names(), r.name+"_2")
	case localcloud.Update:
		assertNoFailure(t, w.AwaitRuns(r.name, 2))
		assert.Equal(t, "v2", w.Value(r.name+"_2"))
	default:
		assertNoFailure(t, w.AwaitRuns(r.name, 1))
		assert.Equal(t, "v1", w.Value(r.name+"_2"))
	}
	for _, event := range w.Events(r.name) {
		assert.NotEqual(t, "StackUpdateFailure", event.Reason, event.Message)
	}
	left, err := r.runner.Session()
	require.NoError(t, err)
	assert.Empty(t, left, "processes of %s's first attempt", r.name)
}

func assertNoFailure(t *testing.T, status harness.Status) {
	t.Helper()
	for _, run := range status.History {
		assert.Equal(t, "succeeded", run.Outcome, run.Message)
	}
}

// writesTo lists the writes to the things of a twoSteps program.
func writesTo(w *harness.World, name string) []string {
	return slices.DeleteFunc(w.Writes(), func(write string) bool { return !strings.Contains(write, " "+name+"_") })
}

func awaitNoScratch(w *harness.World) {
	w.Await("the scratch folders to go", func() error { return harness.Unless(len(w.Scratch(w.Worker)) == 0, "%v", w.Scratch(w.Worker)) })
}
