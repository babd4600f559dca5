package pulumi

import (
	"context"
	"encoding/json"
	"errors"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// forStackOperation drops the spec's options that choose what an update does, or expect it to do nothing.
func forStackOperation(o pulumiopts.Options, action contract.Action) pulumiopts.Options {
	o.Targets, o.TargetDependents, o.Replace = nil, false, nil
	o.ExpectNoChanges, o.ExpectNoRefreshChanges = false, false
	if action.StateOnly() && action != contract.ActionImport { // No program runs, and a stack with no state has nothing to edit.
		o.Stack.Create, o.Others = false, nil
	}
	return o
}

// stateEdit is the plan of an action that changes only the state.
type stateEdit struct {
	// verb is the CLI's command.
	verb string
	// document is not yet complete, and has no engine.
	document plandoc.Document
	// config is whatever else decides what the edit does, apart from the state.
	config any
	// approvalCause says why the plan needs approval whatever the spec says.
	approvalCause string
	// isDone says that an earlier attempt has made the edit.
	isDone bool
	// write makes the edit, or what is left of it.
	write func(ctx context.Context, outcome *engine.Outcome) error
}

// planStackOperation is Plan for a job with a StackOperation.
func (e *pulumiEngine) planStackOperation(ctx context.Context) (engine.Outcome, error) {
	outcome, op := engine.Outcome{Verb: pulumiopts.Preview}, *e.job.StackOperation
	if err := e.open(ctx); err != nil {
		return outcome, err
	}
	e.job.Observer.Stage("Reading the state")
	exported, s, err := e.exportEncrypted(ctx)
	if err != nil {
		return outcome, err
	}
	if s.IsEmpty() {
		exported = nil
	}
	if !op.Action.StateOnly() {
		outcome, err = e.planTargeted(ctx, op, s)
		outcome.StateBackup = exported
		return outcome, err
	}

	edit, err := e.planStateEdit(ctx, op, s)
	if err != nil {
		return outcome, err
	}
	outcome.StateBackup, outcome.ApprovalCause = exported, edit.approvalCause
	edit.document.Engine = pulumiopts.Engine
	e.edit, outcome.Rejoined, outcome.Document = &edit, edit.isDone, plandoc.New(edit.document)
	outcome.Changes = outcome.Document.Counts()
	outcome.Config, err = json.Marshal([]any{s.Digest(), edit.config})
	return outcome, err
}

// exportEncrypted returns the state as the CLI exports it, and parsed. A stack that need not exist yet has an empty one.
func (e *pulumiEngine) exportEncrypted(ctx context.Context) (exported []byte, s stackop.State, err error) {
	exported, err = e.peekAnew(ctx)
	switch {
	case errors.Is(err, errNoStack) && e.job.StateExpected:
		return nil, s, e.stateMissing()
	case errors.Is(err, errNoStack):
		return nil, s, nil
	case err == nil:
		s, err = stackop.Parse(exported)
	}
	return exported, s, setupFailed("Cannot read the state", err)
}

func (e *pulumiEngine) planStateEdit(ctx context.Context, op contract.StackOperation, s stackop.State) (stateEdit, error) {
	// This comes first, as an earlier attempt may have forgotten the last resource.
	if op.Action == contract.ActionForget && e.appliesNext() && s.HasForgotten(op.Addresses) {
		return alreadyDone(verbForget), nil
	}
	if err := e.requireResources(ctx); err != nil {
		return stateEdit{}, err
	}
	if (op.Action == contract.ActionMove || op.Action == contract.ActionImport) && len(op.Addresses) != 1 {
		return stateEdit{}, engine.Refused("The action %s takes one address.", op.Action)
	}
	switch op.Action {
	case contract.ActionForget:
		return e.planForget(s, op.Addresses)
	case contract.ActionMove:
		return e.planMove(s, op.Addresses[0], op.To)
	case contract.ActionImport:
		return e.planImport(ctx, s, stackop.Import{Address: op.Addresses[0], Type: op.ImportType, ID: op.ImportID})
	case contract.ActionRefresh:
		return e.planRefresh(ctx, s)
	case contract.ActionReplace, contract.ActionTargets:
	}
	return stateEdit{}, engine.Refused("This worker does not know the action %q.", op.Action)
}

// appliesNext reports whether the job's plan is made to check a reviewed one, and is then applied. For a StackOperation, an
// earlier job has then found the addresses right.
func (e *pulumiEngine) appliesNext() bool { return e.job.PlanToApply && !e.job.SavePlan }

func alreadyDone(verb string) stateEdit {
	return stateEdit{verb: verb, isDone: true, write: func(context.Context, *engine.Outcome) error { return nil }}
}

// applyStateEdit is Apply for an action that changes only the state.
func (e *pulumiEngine) applyStateEdit(ctx context.Context) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: e.edit.verb}
	err := e.edit.write(ctx, &outcome)
	err = e.readStateAfter(ctx, &outcome, err)
	return outcome, err
}

// withSteps runs a command that reports no step of its own as it goes, and reports the changes in its place.
func (e *pulumiEngine) withSteps(ctx context.Context, outcome *engine.Outcome, changes []plandoc.Change, op operation) error {
	report := func(step engine.Step) {
		for _, c := range changes {
			step.Resource, step.Action = c.Label(), string(c.Action)
			e.job.Observer.Step(step)
		}
	}
	report(engine.Step{})
	_, err := e.operate(ctx, outcome, op)
	report(engine.Step{Done: true, Failed: err != nil})
	if err == nil {
		outcome.Changes = (&plandoc.Document{Changes: changes}).Counts()
	}
	return err
}
