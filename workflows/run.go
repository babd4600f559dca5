package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

const (
	// lockProbeTime is how long an attempt at a locked stack keeps the waiting status, so that the status does not flicker
	// with each retry.
	lockProbeTime = 15 * time.Second

	maxRunName = 240
)

// run makes one attempt at an operation: it asks the controller to record the attempt (Begin), runs the activity, and
// updates the record with the result.
func (l *lifecycle) run(ctx workflow.Context, next step) {
	now := workflow.Now(ctx)
	// The request for the attempt takes this end to the archive, so it stands even if the attempt is refused.
	if !l.resumes(next) {
		l.giveUpRun(contract.Cancelled, "Another run took its place.", now)
	}
	before, asked := l.Record, l.Desired
	last := l.setback()
	if next.operation.OfStackOperation() {
		last = l.Record.Operation.Setback
	}
	retryingLock := last != nil && last.Outcome == contract.Blocked && !needsNewPlan(last.Reason) && len(l.LocksToBreak) == 0
	resumed := l.startRun(next, now)
	request := l.runRequest(next)

	begin := contract.BeginRequest{Ticket: request.Ticket}
	if next.operation.Locks() || next.operation == contract.ReadState || next.operation == contract.PlanOperation {
		begin.Claim = next.target.Identity
	}
	if next.operation.OfStackOperation() {
		l.startOperationRun(next)
	}
	if next.operation == contract.Apply {
		l.spendApproval()
		begin.OldIdentity, begin.Abandon = l.recordDeployment(next.target, true)
		// A change of identity gets no fallback. After an edit from stack A to B and back to A, Begin deletes A's orphan
		// record. So A must stay deployed even if this attempt reaches no resource, or nothing would remember A.
		if begin.Abandon == nil && !begin.OldIdentity.Resolved() {
			current := *l.Record.Current
			current.Fallback = &contract.Fallback{Deployed: before.Deployed}
			l.Record.Current = &current
		} else if begin.Abandon == nil {
			message := fmt.Sprintf("The state has moved from %s to %s, and nothing is left behind.", begin.OldIdentity, next.target.Identity)
			begin.Events = append(begin.Events, contract.Event{Reason: contract.ReasonStateMoved, Message: message})
		}
	}
	if !retryingLock {
		l.recordStep(next, now)
	}
	if !resumed {
		message := fmt.Sprintf("Starting %s%s: %s.", next.operation, atRevision(next.target.Change.Revision), next.cause)
		begin.Events = append(begin.Events, contract.Event{Reason: contract.ReasonRunStarted, Message: message})
	}
	if !l.begin(ctx, before, begin) {
		return
	}
	l.LocksToBreak = nil
	l.PrerequisitesSince = time.Time{}

	result, ended := l.preempted(asked)
	if !ended {
		result, ended = l.execute(ctx, request, asked, retryingLock)
	}
	l.wantsNewHistory = true
	if !ended {
		return
	}
	if request.Renewed {
		l.recordRenewal(request.CurrentInputs, result)
	}
	l.concludeAttempt(result, asked.Requests, workflow.Now(ctx))
}

// preempted ends an attempt before a worker starts it, if a signal that arrived during Begin or between two hops rules
// it out.
func (m *memory) preempted(asked contract.Desired) (result contract.Result, ended bool) {
	switch {
	case m.Desired.Gone, m.forced(), m.Desired.Deletion != nil && asked.Deletion == nil:
		const message = "The object's deletion came before the run could start."
		return contract.Result{Outcome: contract.Interrupted, Message: message, ReachedNoResource: true}, true
	case m.operationIsCurrent() && !m.operationAsked():
		const message = "The StackOperation was deleted before the run could start."
		return contract.Result{Outcome: contract.Interrupted, Message: message, ReachedNoResource: true}, true
	case m.takeCancel():
		return contract.Result{Outcome: contract.Cancelled, ReachedNoResource: true}, true
	}
	return contract.Result{}, false
}

// movedOn reports whether the object now asks for something else than it did, so that a run which has yet to get its pod
// should be decided on again.
func (m *memory) movedOn(asked contract.Desired) bool {
	d := m.Desired
	return d.Generation != asked.Generation || d.Change != asked.Change || d.Policy != asked.Policy ||
		d.Promotion.Token != asked.Promotion.Token || (d.Deletion == nil) != (asked.Deletion == nil) ||
		m.operationIsCurrent() && !m.operationAsked()
}

// resumes reports whether the step is another attempt at the current run. An operation's plan holds whatever the object
// asks for by now.
func (m *memory) resumes(next step) bool {
	last := m.Record.Current
	return last != nil && last.Operation == next.operation && (last.Change.Equivalent(m.Desired.Change) || next.operation == contract.Operate)
}

// startRun makes the step's run current. A run that is resumed keeps its name, under which the worker finds in the
// ledger a result that Temporal never received.
func (m *memory) startRun(next step, now time.Time) (resumed bool) {
	change := m.Desired.Change
	current := m.newRun(next.operation, next.target.Change.Revision, next.cause, now)
	if resumed = m.resumes(next); resumed {
		current = *m.Record.Current
	}
	if plan := m.Record.Plan; plan != nil && next.operation == contract.Apply {
		current.PlanID, current.Approver = plan.ID, plan.Approver
	}
	current.Operation, current.Outcome, current.Change = next.operation, "", change
	current.Revision, current.Generation, current.Request = next.target.Change.Revision, m.Desired.Generation, change.Request
	current.Ticket = fmt.Sprintf("%s/%d", current.Name, m.Record.Sequence+1)
	m.Record.Current = &current
	if next.operation == contract.Apply || next.operation == contract.Preview || next.operation == contract.Destroy {
		m.Record.Reconciled = nil
	}
	return resumed
}

// runRequest describes the attempt at the current run to a worker.
func (m *memory) runRequest(next step) contract.RunRequest {
	d, deployed := m.Desired, m.Record.Deployed
	request := contract.RunRequest{
		Object:                  d.Object,
		Operation:               next.operation,
		Run:                     m.Record.Current.Name,
		Ticket:                  m.Record.Current.Ticket,
		Cause:                   next.cause,
		Target:                  next.target,
		HoldOnInterruptedCreate: m.heldByInterruptedCreates(next.operation),
		LocksToBreak:            m.LocksToBreak,
		Timeout:                 d.Policy.RunTimeout,
	}
	expectState(&request, m.Record)
	request.InDoubt = next.operation == contract.Destroy && deployed.InDoubt()
	m.renewInputs(&request)
	if next.operation == contract.Apply || next.operation == contract.Plan {
		request.Refresh, request.ApprovalCount = m.correctingDrift(), m.Record.Approvals
		request.ApplyInterrupted = m.Record.ApplyInterrupted
	}
	if next.operation == contract.Plan || next.operation == contract.Apply && m.Record.Plan == nil {
		request.ExpectedManaged = m.expectedManaged(request)
	}
	if next.operation == contract.Plan {
		request.OldManaged = m.oldManaged()
		if plan := m.Record.Plan; plan != nil && plan.NeedsApproval && !plan.Begun {
			request.Reviewed, request.Reselect = plan.Planned, plan.Covers.Request != d.Change.Request
		}
	}
	if plan := m.Record.Plan; plan != nil && next.operation == contract.Apply {
		request.Reviewed, request.ApprovalCount, request.Approved = plan.Planned, plan.ApprovalCount, plan.Approved
		request.Unreviewed = !m.approval().RequiredFor(contract.Counts{Create: 1}) && !plan.NeedsApproval
	}
	if next.operation == contract.Resolve {
		request.Resolutions = d.Requests.Resolutions
	}
	if next.operation.OfStackOperation() {
		m.describeOperation(&request)
	}
	return request
}

// expectedManaged is the request's ExpectedManaged. It is empty if the state's resources are not known, or a loss is.
func (m *memory) expectedManaged(request contract.RunRequest) string {
	if request.ResourcesExpected && m.knowsManaged() && m.Record.ApprovalCause == "" {
		return m.Record.Managed
	}
	return ""
}

// expectState tells a request what the record knows of the state of its target.
func expectState(request *contract.RunRequest, r contract.Record) {
	if r.Deployed != nil && r.Deployed.Confirmed && r.Deployed.Identity.CouldBe(request.Target.Identity) {
		request.StateExpected, request.ResourcesExpected, request.Inherited = true, r.Deployed.Populated, r.SucceededRevision == ""
		request.Tool, request.Memo = r.Tool, r.Memo
	}
}

// heldByInterruptedCreates reports whether an operation must wait for the interrupted creates to be settled. A destroy
// cannot create anything twice, so it has a setting of its own.
func (m *memory) heldByInterruptedCreates(operation contract.Operation) bool {
	policy := m.Desired.Policy
	return policy.HoldOnInterruptedCreate && m.Record.Deploys(operation) || policy.HoldDestroy && operation == contract.Destroy
}

// execute runs the activity to its end. A cancel asks the engine to stop, and waits for it. There is no result only if
// the object is gone or force-finalized.
func (l *lifecycle) execute(
	ctx workflow.Context, request contract.RunRequest, asked contract.Desired, retryingLock bool,
) (result contract.Result, ended bool) {
	runCtx, stop := workflow.WithCancel(ctx)
	defer stop()
	attempt := dispatch.RunTask(l.Desired.Policy.Pool, request, "Because "+request.Cause)
	attempt.Options.WaitForCancellation = true
	attempt.Preempted = func() (contract.Result, bool) { return l.preempted(asked) }
	attempt.Outdated = func() bool { return l.movedOn(asked) }
	pending := dispatch.Start(runCtx, attempt, &l.WarmWorker)

	if retryingLock {
		l.awaitUntil(ctx, workflow.Now(ctx).Add(lockProbeTime), "Checking the lock", func() bool {
			return pending.Ended || l.signalled || pending.PodWait != dispatch.PodWait{}
		})
	}
	cancelled := false
	for !pending.Ended {
		l.signalled = false
		if l.Desired.Gone || l.forced() {
			return contract.Result{}, false
		}
		if l.takeCancel() {
			cancelled = true
			stop()
		}
		busy := step{status: l.inFlightStatus(request, cancelled)}
		l.showTask(ctx, pending, busy)
		l.awaitTask(ctx, pending, busy)
	}

	result = pending.Result
	if cancelled && result.Outcome != contract.Succeeded {
		result.Outcome = contract.Cancelled
	}
	return result, true
}

// inFlightStatus is the status of a running attempt, and of what waits behind it. It is worked out afresh, so that a
// new spec is not shown as stalled by the old spec's failures.
func (m *memory) inFlightStatus(request contract.RunRequest, cancelled bool) contract.Status {
	status := m.attemptStep(request.Operation, request.Target, request.Cause).status
	switch {
	case cancelled:
		status.Next = "Cancelled: stops when the resource operations in flight have ended."
	case request.Operation == contract.Destroy:
	case m.Desired.Deletion != nil:
		status.Next = "The deletion goes on when this run has ended."
	case m.Desired.Operations.Next != nil && !m.operationIsCurrent() && m.Record.EndOf(m.Desired.Operations.Next.Key()) == nil:
		status.Next = "The StackOperation " + m.Desired.Operations.Next.Name + " is taken up when this run has ended."
	case !m.Record.Current.Change.Equivalent(m.Desired.Change):
		status.Next = "What has changed since is taken up when this run has ended."
	}
	return status
}
