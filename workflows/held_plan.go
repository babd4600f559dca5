package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// heldPlanRun is the run's name of every plan of a held change, by which one finds what a killed one has left.
const heldPlanRun = "held"

// applyPlanRequest drops the answer to a request for a plan that has gone, and refuses a request while the object could
// not deploy any change.
func (m *memory) applyPlanRequest() {
	d := m.Desired
	if plan := m.Record.HeldPlan; plan != nil && plan.Token != d.Promotion.Plan.Token {
		m.Record.HeldPlan = nil
	}
	switch {
	case !m.planAsked():
	case d.Policy.Suspend:
		m.answerPlanRequest(d.Promotion.Plan, contract.Planned{}, "The object is suspended.")
	case d.Problem != nil:
		m.answerPlanRequest(d.Promotion.Plan, contract.Planned{}, d.Problem.Message)
	}
}

func (m *memory) planAsked() bool {
	return m.Desired.Promotion.Plan.Token != "" && m.Record.HeldPlan == nil
}

// heldPlanDue is when a held change is to be planned. It is zero if there is no need, or if a run is half done.
func (m *memory) heldPlanDue() time.Time {
	if !m.planAsked() || m.Record.RunUnderWay() {
		return time.Time{}
	}
	return m.PlanRetry.due(m.Desired.Promotion.Plan.Token)
}

// planHeld answers Promotion.Plan.
func (l *lifecycle) planHeld(ctx workflow.Context, next step) {
	request := l.Desired.Promotion.Plan
	run := l.newRun(contract.PlanHeld, request.Change.Revision, "planning a held change", workflow.Now(ctx))
	result, ended := l.whileWaiting(ctx, next, func(ctx workflow.Context) *dispatch.Pending {
		pending := &dispatch.Pending{}
		workflow.Go(ctx, func(ctx workflow.Context) {
			pending.Result, pending.Ended = l.makeHeldPlan(ctx, run, request.Change), true
		})
		return pending
	})
	switch {
	case !ended:
	case result.Outcome == contract.Succeeded:
		l.recordOtherRun(run.Ended(result, workflow.Now(ctx)))
		l.answerPlanRequest(request, *result.Planned, "")
	case result.Outcome == contract.Interrupted, result.Reason == contract.ReasonNoWorker:
		l.PlanRetry.putOff(request.Token, firstResume, workflow.Now(ctx))
	default:
		result.Outcome = contract.Failed
		l.recordOtherRun(run.Ended(result, workflow.Now(ctx)))
		l.answerPlanRequest(request, contract.Planned{}, cmp.Or(result.Message, "The plan failed."))
	}
}

// makeHeldPlan finds out which stack a change names, and plans the change if the object could deploy it there.
func (m *memory) makeHeldPlan(ctx workflow.Context, run contract.Run, change contract.Change) contract.Result {
	d, r := m.Desired, m.Record
	identify := contract.FetchRequest{Object: d.Object, Change: change, IdentityOnly: true}
	if r.Deployed != nil {
		identify.Known = &r.Deployed.Identity
	}
	fetched := awaitUnhurried(ctx, dispatch.FetchTask(d.Policy.Pool, identify, "The held source"+atRevision(change.Revision)), &m.WarmWorker)
	if fetched.Outcome != contract.Succeeded {
		return fetched
	}

	stack := fetched.Fetched.Identity
	if refusal := m.refuseForeignStack(ctx, stack); refusal != nil {
		return *refusal
	}
	request := contract.RunRequest{
		Object: d.Object, Operation: contract.PlanHeld, Run: heldPlanRun, RecordAs: run.Name, Cause: run.Cause, Target: *fetched.Fetched,
		ApprovalCount: r.Approvals, Timeout: d.Policy.RunTimeout,
	}
	expectState(&request, r)
	request.ApplyInterrupted = r.ApplyInterrupted && r.Owns(stack)
	planned := awaitUnhurried(ctx, dispatch.RunTask(d.Policy.Pool, request, "Plan the held change"+atRevision(change.Revision)), &m.WarmWorker)
	// Nothing has kept the stack from being claimed meanwhile.
	if refusal := m.refuseForeignStack(ctx, stack); refusal != nil {
		return *refusal
	}
	return planned
}

// awaitUnhurried runs a task behind all real changes. Once the context is cancelled, the result is that of an interruption.
func awaitUnhurried[Request any](ctx workflow.Context, t dispatch.Task[Request], warm *dispatch.Affinity) contract.Result {
	t.Options.Priority.PriorityKey = driftPriority
	result, err := dispatch.Start(ctx, t, warm).Await(ctx)
	if err != nil {
		return contract.Result{Outcome: contract.Interrupted}
	}
	return result
}

// refuseForeignStack returns a failure unless the object owns the stack, or could claim it now. It asks the controller, as
// Desired.Peers covers only the stacks in the record.
func (m *memory) refuseForeignStack(ctx workflow.Context, stack contract.Identity) *contract.Result {
	var reply contract.Reply
	if ctx.Err() == nil {
		if m.Record.Owns(stack) {
			return nil
		}
		request := contract.AdmitPlanRequest{Object: m.Desired.Object, Stack: stack}
		// The activity is retried until it answers, so only a cancelled context leaves the reply empty.
		_ = dispatch.Controller(ctx, contract.AdmitPlanActivity, "Check that the stack is free", request).Get(ctx, &reply)
	}
	switch {
	case reply.Granted:
		return nil
	case reply.Owner != nil:
		return &contract.Result{Outcome: contract.Failed, Message: ownedBy(*reply.Owner, stack).status.Message}
	case reply.Left != nil:
		return &contract.Result{Outcome: contract.Failed, Message: leftBy(*reply.Left, m.Desired.Object).status.Message}
	}
	return &contract.Result{Outcome: contract.Interrupted}
}

func (m *memory) answerPlanRequest(request contract.HeldPlanRequest, plan contract.Planned, failure string) {
	m.Record.HeldPlan = &contract.HeldPlan{
		Planned: plan, Token: request.Token, Revision: request.Change.Revision, Error: contract.Clip(failure, contract.MaxRunMessage),
	}
	m.markStored(plan.Document)
}
