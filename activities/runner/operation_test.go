package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/tarball"
)

// listEngine has a list of resources for its state. Whatever it is asked, it plans the same, and applies by adding "new".
type listEngine struct {
	acmeEngine

	job         *engine.Job
	resources   []string
	interrupted []contract.InterruptedCreate
	applyErr    error
	applies     int
}

func (e *listEngine) ReadState(context.Context) (engine.Outcome, error) {
	managed := snapshot.NewManaged(e.resources, nil)
	managed.Addresses = e.resources
	return engine.Outcome{State: &contract.StateSummary{Populated: len(e.resources) > 0, Interrupted: e.interrupted}, Managed: managed}, nil
}

func (e *listEngine) Recover(ctx context.Context, _ []contract.Resolution) (engine.Outcome, error) {
	return e.ReadState(ctx)
}

func (e *listEngine) Plan(ctx context.Context) (engine.Outcome, error) {
	if e.job.ResourcesExpected && len(e.resources) == 0 {
		return engine.Outcome{}, engine.StateEmptied("dev")
	}
	outcome, _ := e.ReadState(ctx)
	outcome.Document = plandoc.New(plandoc.Document{})
	outcome.StateBackup, _ = json.Marshal(e.resources)
	outcome.Config = outcome.StateBackup
	return outcome, nil
}

func (e *listEngine) Apply(ctx context.Context) (engine.Outcome, error) {
	e.applies++
	e.resources = append(e.resources, "new")
	outcome, _ := e.ReadState(ctx)
	outcome.Outputs = snapshot.Outputs{"url": {Value: []byte(`"u"`), Shown: []byte(`"u"`)}}
	return outcome, e.applyErr
}

// do runs a job, and returns its result as the worker reads it. An edit of the state is given no source.
func (e *listEngine) do(t *testing.T, job runnerapi.Job) runnerapi.Result {
	archive, err := tarball.PackFiles(map[string][]byte{"file": nil})
	require.NoError(t, err)
	job.Inputs, job.Paths, job.PlanKey = &snapshot.Inputs{Engine: "list"}, layout.Beneath(t.TempDir()), snapshot.Key("key")
	job.Run.Target.Identity, job.Settings.MaxSourceBytes = inCloud("Acme/dev", ""), 1<<20
	if job.Run.EditsOnlyState() {
		job.Retained = &snapshot.Retained{Archive: archive}
	} else {
		job.Source = &snapshot.Source{}
		job.Source.Location.Archive = archive
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(job.Paths.Workspace()), 0o700))
	engines := map[string]engine.Factory{"list": func(job *engine.Job) (engine.Engine, error) {
		e.job = job
		return e, nil
	}}
	var out bytes.Buffer
	run := newTask(&job, engines, report.New(&out, mask.New("hunter2")), "")
	run.conclude(t.Context(), run.run(t.Context()))
	require.NoError(t, run.reporter.Finish(run.result))
	var last runnerapi.Message
	for lines := json.NewDecoder(&out); last.Result == nil; {
		require.NoError(t, lines.Decode(&last))
	}
	return *last.Result
}

func planning(action contract.Action) *contract.RunRequest {
	return &contract.RunRequest{
		Operation: contract.PlanOperation, StackOperation: &contract.StackOperation{UID: "first", Action: action, Addresses: []string{"a"}},
	}
}

// planAndOperate plans a job's operation, and then carries that plan out.
func (e *listEngine) planAndOperate(t *testing.T, job runnerapi.Job) (planned, operated runnerapi.Result) {
	planned = e.do(t, job)
	require.Equal(t, contract.Succeeded, planned.Outcome, planned.Message)
	job.Run.Operation, job.Run.Reviewed = contract.Operate, *planned.Planned
	return planned, e.do(t, job)
}

func TestAnEditOfTheStateIsPlannedWithItsBackupAndThenDone(t *testing.T) {
	e := &listEngine{resources: []string{"user-hunter2"}}
	planned, operated := e.planAndOperate(t, runnerapi.Job{Run: planning(contract.ActionMove)})
	backup, err := snapshot.Decompress(planned.StateBackup, 1<<20)
	require.NoError(t, err)
	assert.JSONEq(t, `["user-hunter2"]`, string(backup), "a backup is not masked")

	require.Equal(t, contract.Succeeded, operated.Outcome, operated.Message)
	assert.Equal(t, contract.ActionMove, e.job.StackOperation.Action)
	assert.True(t, operated.ReachedResources)
	assert.Equal(t, []string{"user-[secret]", "new"}, operated.Managed.Addresses)
	assert.Contains(t, operated.OutputValues, "url")
	assert.Nil(t, operated.StateBackup)
}

func TestAnOperationsPlanFitsNothingElse(t *testing.T) {
	e := &listEngine{resources: []string{"a"}}
	reviewed := *e.do(t, runnerapi.Job{Run: planning(contract.ActionForget)}).Planned
	for name, change := range map[string]func(*contract.RunRequest){
		"a later operation": func(r *contract.RunRequest) { r.StackOperation.UID = "second" },
		"another address":   func(r *contract.RunRequest) { r.StackOperation.Addresses = []string{"b"} },
		"the stack's apply": func(r *contract.RunRequest) { r.Operation, r.StackOperation = contract.Apply, nil },
	} {
		request := planning(contract.ActionForget)
		request.Operation, request.Reviewed = contract.Operate, reviewed
		change(request)
		assert.Equal(t, contract.ReasonPlanChanged, e.do(t, runnerapi.Job{Run: request}).Reason, name)
	}
	unplanned := planning(contract.ActionForget)
	unplanned.Operation = contract.Operate
	assert.Equal(t, contract.Failed, e.do(t, runnerapi.Job{Run: unplanned}).Outcome)
	assert.Zero(t, e.applies)
}

func TestAnOperationNeverGoesOnToAFurtherPlan(t *testing.T) {
	e, request := &listEngine{applyErr: engine.ErrBeyondPlan}, planning(contract.ActionTargets)
	request.Unreviewed = true
	_, operated := e.planAndOperate(t, runnerapi.Job{Run: request})
	assert.Equal(t, contract.Failed, operated.Outcome)
	assert.Equal(t, 1, e.applies)
}

func TestInterruptedCreatesHoldOnlyWhatChangesResources(t *testing.T) {
	for action, want := range map[contract.Action]contract.Outcome{
		contract.ActionForget: contract.Succeeded, contract.ActionReplace: contract.Blocked,
	} {
		e, request := &listEngine{interrupted: []contract.InterruptedCreate{{Resource: "db"}}}, planning(action)
		request.HoldOnInterruptedCreate = true
		_, operated := e.planAndOperate(t, runnerapi.Job{Run: request})
		assert.Equal(t, want, operated.Outcome, action)
	}
}

func TestAnOperationDoesNotHideThatTheStateHasLostResources(t *testing.T) {
	expecting := func(action contract.Action) runnerapi.Job {
		request := planning(action)
		request.ResourcesExpected = true
		return runnerapi.Job{Run: request, Expected: snapshot.NewManaged([]string{"a", "new"}, nil)}
	}
	emptied := &listEngine{}
	assert.Equal(t, contract.ReasonStateMissing, emptied.do(t, expecting(contract.ActionTargets)).Reason)
	planned, operated := emptied.planAndOperate(t, expecting(contract.ActionImport))
	assert.Nil(t, planned.State, "the workflow would stop expecting resources")
	assert.Empty(t, planned.Planned.ApprovalCause)
	require.Equal(t, contract.Succeeded, operated.Outcome, operated.Message)

	next := emptied.do(t, runnerapi.Job{Run: &contract.RunRequest{Operation: contract.Plan}, Expected: operated.Managed})
	assert.Equal(t, contract.ReasonNeedsApproval, next.Reason)
	assert.Contains(t, next.Message, "1 of the 2 resources")
	assert.Contains(t, emptied.do(t, expecting(contract.ActionTargets)).Planned.ApprovalCause, "1 of the 2 resources")
}
