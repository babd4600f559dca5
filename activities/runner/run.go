package runner

import (
	"context"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/secrets"
	"holdfast.dev/holdfast/internal/contract"
)

// run carries out an operation.
func (t *task) run(ctx context.Context) error {
	request := t.Run
	eng, err := t.openForRun(ctx)
	if err != nil {
		return err
	}
	if closer, ok := eng.(engine.Closer); ok {
		defer closer.Close(ctx)
	}
	project, err := eng.Inspect(ctx)
	if err != nil {
		return err
	}
	if err := t.requireLasting(project.Identity.Backend); err != nil {
		return err
	}
	if !project.Identity.MayBeSame(request.Target.Identity) {
		reason := contract.ReasonWorkspaceFailed
		if request.Renewed {
			reason = contract.ReasonStateMissing
		}
		return contract.Problemf(reason,
			"This worker takes the stack to be %s, but it was found to be %s.", project.Identity, request.Target.Identity)
	}
	if request.Target.Identity.LacksAccount() {
		if request.Renewed && (request.Operation == contract.Destroy || request.ForOrphanRecord) {
			return contract.Problemf(contract.ReasonCredentialsChanged,
				"Its credentials have changed since it was deployed, and its organization or storage account is not on record.")
		}
		t.result.Account = project.Identity.AccountName()
	}

	if request.Operation == contract.PlanOperation || request.Operation == contract.Operate {
		return t.runOperation(ctx, eng)
	}
	if err := t.requireExpected(ctx, eng); err != nil {
		return err
	}
	if request.Operation == contract.Apply || request.Operation == contract.Destroy {
		if err := t.settleHarmless(ctx, eng); err != nil {
			return err
		}
	}
	switch request.Operation {
	case contract.Apply:
		if err := t.checkPlan(ctx, eng); err != nil {
			return err
		}
		return t.apply(ctx, eng)
	case contract.Plan:
		return t.plan(ctx, eng)
	case contract.CheckDrift:
		return t.checkDrift(ctx, eng)
	case contract.Preview, contract.PlanHeld:
		return t.addOutcome(eng.Plan(ctx))
	case contract.Destroy:
		return t.addOutcome(eng.Destroy(ctx))
	case contract.ReadState:
		return t.addOutcome(eng.ReadState(ctx))
	case contract.Resolve:
		return t.settleRequested(ctx, eng)
	case contract.PlanOperation, contract.Operate:
	}
	return fmt.Errorf("this worker does not know the operation %q", request.Operation)
}

// openForRun lays out the files that the operation needs, and makes its engine.
func (t *task) openForRun(ctx context.Context) (engine.Engine, error) {
	request, job := t.Run, t.engineJob(ctx)
	job.Run = request.Run
	job.Cause = request.Cause
	job.Account = request.Target.Identity.AccountName()
	job.StateExpected = request.StateExpected
	job.ResourcesExpected = request.ResourcesExpected && !t.mayFindStateEmptied()
	job.Inherited = request.Inherited
	job.InDoubt = request.InDoubt
	job.Refresh = request.Refresh
	job.ApplyInterrupted = request.ApplyInterrupted
	job.HoldOnInterruptedCreate = request.HoldOnInterruptedCreate
	job.Approved = request.Approved
	job.Renewed = request.Renewed
	job.InputsChanged = request.Renewed || request.CurrentInputs != "" && request.CurrentInputs != request.Target.Change.Inputs
	job.Tool = request.Tool
	job.Memo = request.Memo
	job.ReadOnly = request.Operation == contract.PlanHeld
	job.SavePlan = request.Operation.MakesPlan()
	job.PlanToApply = job.SavePlan || request.Operation == contract.PlanHeld || request.Reviewed.ID != ""
	job.StackOperation = request.StackOperation
	if t.Import != nil {
		job.StackOperation.ImportID = t.Import.ID
	}
	job.MaxSavedBytes = t.Settings.MaxRetainedBytes
	job.Reviewed = t.Reviewed
	job.Reselect = request.Reselect
	job.Journal = t.Journal

	err := t.layOutStates(job)
	if err != nil {
		return nil, err
	}
	if t.Retained != nil {
		job.Backend = t.Retained.Backend
		err = t.workspace.Restore(ctx, job)
	} else {
		err = t.workspace.Download(ctx, job)
	}
	if err != nil {
		return nil, err
	}
	return t.newEngine(job)
}

// addOutcome adds what an engine's operation returned to the result, and passes the operation's error on.
func (t *task) addOutcome(outcome engine.Outcome, err error) error {
	r, operation := &t.result, t.Run.Operation
	r.Verb = outcome.Verb
	r.Changes = outcome.Changes
	r.Permalink = outcome.Permalink
	r.MayHaveNoState = outcome.MayHaveNoState
	r.Leftovers = outcome.Leftovers
	r.Memo = outcome.Memo
	r.Events = append(r.Events, outcome.Events...)
	t.addState(outcome)
	secrets.MaskOutputs(t.reporter.Masker(), outcome.Outputs)
	if err == nil && (operation.Applies() || operation == contract.Preview) {
		r.OutputValues, r.Resources = outcome.Outputs, outcome.Inventory
	}
	if outcome.Document != nil && t.PlanKey != nil {
		t.describePlan(outcome)
	}
	return err
}

// addState replaces what the result says of the state, or marks that as stale if the operation did not read the state.
func (t *task) addState(outcome engine.Outcome) {
	t.stateIsStale = outcome.State == nil
	if outcome.State != nil {
		t.result.State, t.result.Managed, t.result.Tool = outcome.State, outcome.Managed, outcome.Tool
	}
}
