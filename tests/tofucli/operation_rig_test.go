package tofucli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/toolchain"
)

// operation is a StackOperation that has been planned. Its jobs are set up as the runner sets them up.
type operation struct {
	*stack

	asked   contract.StackOperation
	planned engine.Outcome
	// last is the latest job.
	last run
}

func ask(action contract.Action, addresses ...string) contract.StackOperation {
	return contract.StackOperation{UID: "uid", Action: action, Addresses: addresses}
}

func move(from, to string) contract.StackOperation {
	asked := ask(contract.ActionMove, from)
	asked.To = to
	return asked
}

func importAs(address, id string) contract.StackOperation {
	asked := ask(contract.ActionImport, address)
	asked.ImportID = id
	return asked
}

func (s *stack) tryToPlan(asked contract.StackOperation) (o *operation, err error) {
	o = &operation{stack: s, asked: asked}
	o.last = s.start(func(job *engine.Job) {
		job.StackOperation, job.SavePlan, job.PlanToApply, job.Tmp = &asked, true, true, job.Root
	})
	o.planned, err = o.last.Plan(s.t.Context())
	return o, err
}

// planned plans an operation, and checks the plan's outline.
func (s *stack) planned(asked contract.StackOperation, outline ...string) *operation {
	s.t.Helper()
	o, err := s.tryToPlan(asked)
	require.NoError(s.t, err)
	require.Equal(s.t, strings.Join(outline, "\n")+"\n", o.planned.Document.Outline())
	return o
}

func (s *stack) refuses(asked contract.StackOperation, phrase string) {
	s.t.Helper()
	_, err := s.tryToPlan(asked)
	assertRefused(s.t, err, phrase)
}

func assertRefused(t *testing.T, err error, phrase string) {
	t.Helper()
	var problem *contract.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, contract.ReasonOperationRefused, problem.Reason, problem.Message)
	assert.Contains(t, problem.Message, phrase)
}

// prepare starts the job that carries the operation out, as far as its Plan.
func (o *operation) prepare(edits ...func(*engine.Job)) (engine.Outcome, error) {
	o.last = o.start(append(edits, func(job *engine.Job) {
		job.StackOperation, job.PlanToApply, job.Reviewed, job.Tmp = &o.asked, true, o.planned.Saved, job.Root
	})...)
	return o.last.Plan(o.t.Context())
}

// carryOut checks that another job comes to a plan with the same id, and applies that.
func (o *operation) carryOut(edits ...func(*engine.Job)) engine.Outcome {
	o.t.Helper()
	again, err := o.prepare(edits...)
	require.NoError(o.t, err)
	require.False(o.t, again.Rejoined)
	require.Equal(o.t, o.planned.Document.Fingerprint(), again.Document.Fingerprint())
	require.Equal(o.t, o.planned.Config, again.Config)
	applied, err := o.last.Apply(o.t.Context())
	require.NoError(o.t, err)
	return applied
}

// repeat is the attempt after one that did everything, and was killed before it could say so.
func (o *operation) repeat(edits ...func(*engine.Job)) {
	o.t.Helper()
	again, err := o.prepare(edits...)
	require.NoError(o.t, err)
	require.True(o.t, again.Rejoined)
	applied, err := o.last.Apply(o.t.Context())
	require.NoError(o.t, err)
	assert.NotNil(o.t, applied.Managed)
	assert.Empty(o.t, o.last.seen.steps)
}

// useLocalState returns the path of the stack's state.
func (s *stack) useLocalState() string {
	path := filepath.Join(s.t.TempDir(), "state")
	s.options.CustomBackend = fmt.Sprintf(`backend "local" { path = %q }`, path)
	return path
}

// offer has init find these providers and no others, with no network.
func (s *stack) offer(providers ...string) {
	mirrors, err := toolchain.Mirrors(s.t.Context(), os.Stderr, providers...)
	require.NoError(s.t, err)
	var config strings.Builder
	for _, mirror := range append(mirrors, s.t.TempDir()) {
		fmt.Fprintf(&config, "filesystem_mirror { path = %q }\n", mirror)
	}
	s.configure("provider_installation {\n" + config.String() + "}")
}

func (s *stack) edit(file, old, replacement string) {
	s.t.Helper()
	require.Contains(s.t, s.files[file], old)
	s.files[file] = strings.ReplaceAll(s.files[file], old, replacement)
}
