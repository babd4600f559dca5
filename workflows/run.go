package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	// lockProbeTime is how long an attempt at a locked stack is taken to be
	// still knocking, so that the status does not flicker with each.
	lockProbeTime = 15 * time.Second

	maxRunName = 240
)

// run makes one attempt at an operation: ask leave, run it, take in the result.
func (l *lifecycle) run(ctx workflow.Context, next step) {
	before, asked, now := l.Record, l.Desired, workflow.Now(ctx)
	knocking := l.setback() != nil && l.setback().Outcome == contract.Blocked && !replans(l.setback().Reason) && len(l.Override) == 0
	resumed := l.startRun(next, now)
	request := l.runRequest(next)

	gate := contract.BeginRequest{Ticket: request.Ticket}
	if next.operation.Locks() || next.operation == contract.ReadState {
		gate.Claim = next.target.Identity
	}
	if next.operation == contract.Apply {
		l.spendApproval()
		// A move to another stack is not taken back: it may be a return to one that was left, whose orphan record the grant drops.
		if gate.Leaves, gate.Abandon = l.deploy(next.target, true); gate.Abandon == nil && !gate.Leaves.Resolved() {
			current := *l.Record.Current
			current.Fallback = &contract.Fallback{Deployed: before.Deployed}
			l.Record.Current = &current
		} else if gate.Abandon == nil {
			message := fmt.Sprintf("The state has moved from %s to %s, and nothing is left behind.", gate.Leaves, next.target.Identity)
			gate.Events = append(gate.Events, contract.Event{Reason: contract.ReasonStateMoved, Message: message})
		}
	}
	if !knocking {
		l.setStatus(next, now)
	}
	if !resumed {
		message := fmt.Sprintf("Starting %s%s: %s.", next.operation, atRevision(next.target.Change.Revision), next.cause)
		gate.Events = append(gate.Events, contract.Event{Reason: contract.ReasonRunStarted, Message: message})
	}
	if !l.begin(ctx, before, gate) {
		return
	}
	l.Override, l.NeededSince = nil, time.Time{}

	result, ended := l.overtaken(asked)
	if !ended {
		result, ended = l.execute(ctx, request, asked, knocking)
	}
	l.worked = true
	if !ended {
		return
	}
	if request.Renewed {
		l.judgeRenewal(request.CurrentInputs, result)
	}
	l.concludeRun(result, asked.Requests, workflow.Now(ctx))
}

// overtaken ends an attempt before it starts, if what arrived while leave was being
// asked, or between two hops, rules it out.
func (m *memory) overtaken(asked contract.Desired) (result contract.Result, ended bool) {
	switch {
	case m.Desired.Gone, m.forced(), m.Desired.Deletion != nil && asked.Deletion == nil:
		return contract.Result{Outcome: contract.Interrupted, Message: "The object's deletion came before the run could start.", ReachedNoResource: true}, true
	case m.takeCancel():
		return contract.Result{Outcome: contract.Cancelled, ReachedNoResource: true}, true
	}
	return contract.Result{}, false
}

// startRun makes the step's run current. One that was cut short keeps its name,
// under which a result that Temporal never heard of is found again.
func (m *memory) startRun(next step, now time.Time) (resumed bool) {
	change := m.Desired.Change
	current := contract.Run{
		Name:      fmt.Sprintf("%s-%x", contract.Shorten(m.Desired.Object.Name, maxRunName), now.UnixMilli()),
		StartedAt: now,
	}
	if last := m.Record.Current; last != nil && last.Operation == next.operation && last.Change.Equivalent(change) {
		current, resumed = *last, true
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

func (m *memory) runRequest(next step) contract.RunRequest {
	d, deployed := m.Desired, m.Record.Deployed
	request := contract.RunRequest{
		Object:                  d.Object,
		Operation:               next.operation,
		Run:                     m.Record.Current.Name,
		Ticket:                  m.Record.Current.Ticket,
		Cause:                   next.cause,
		Target:                  next.target,
		StateExpected:           deployed != nil && deployed.Confirmed && deployed.Identity.CouldBe(next.target.Identity),
		HoldOnInterruptedCreate: m.holds(next.operation),
		Override:                m.Override,
		Timeout:                 d.Policy.RunTimeout,
	}
	request.ResourcesExpected = request.StateExpected && deployed.Populated
	request.InDoubt = next.operation == contract.Destroy && deployed.InDoubt()
	request.Inherited = request.StateExpected && m.Record.SucceededRevision == ""
	if request.StateExpected {
		request.Tool = m.Record.Tool
	}
	m.renewInputs(&request)
	if next.operation == contract.Apply || next.operation == contract.Plan {
		request.Refresh, request.ApprovalCount = m.correcting(), m.Record.Approvals
		request.ApplyInterrupted = m.Record.ApplyInterrupted
	}
	if request.ResourcesExpected && m.knowsManaged() && m.Record.ApprovalCause == "" && (next.operation == contract.Plan || next.operation == contract.Apply && m.Record.Plan == nil) {
		request.Expected = m.Record.Managed
	}
	if next.operation == contract.Plan {
		request.Left = m.leftManaged()
	}
	if plan := m.Record.Plan; plan != nil && next.operation == contract.Apply {
		request.PlanID, request.ApprovalCount, request.Approved = plan.ID, plan.ApprovalCount, plan.Approved
		request.Unreviewed = !m.approval().RequiredFor(contract.Counts{Create: 1}) && !plan.NeedsApproval
	}
	if next.operation == contract.Resolve {
		request.Resolutions = d.Requests.Resolutions
	}
	return request
}

// holds reports whether an operation must wait for the interrupted creates to be settled. A destroy makes nothing twice.
func (m *memory) holds(operation contract.Operation) bool {
	policy := m.Desired.Policy
	return policy.HoldOnInterruptedCreate && operation == contract.Apply || policy.HoldDestroy && operation == contract.Destroy
}

// execute runs the activity to its end. A cancel asks the engine to stop and
// waits for it. Only the release of the object walks away without a result.
func (l *lifecycle) execute(ctx workflow.Context, request contract.RunRequest, asked contract.Desired, knocking bool) (result contract.Result, ended bool) {
	runCtx, stop := workflow.WithCancel(ctx)
	defer stop()
	attempt := runTask(l.Desired.Policy.Pool, request, "Because "+request.Cause)
	attempt.options.WaitForCancellation = true
	attempt.overtaken = func() (contract.Result, bool) { return l.overtaken(asked) }
	pending := dispatch(runCtx, attempt, &l.Warm)

	if knocking {
		l.rest(ctx, workflow.Now(ctx).Add(lockProbeTime), "Checking the lock", func() bool { return pending.ended || l.news })
	}
	cancelled := false
	for !pending.ended {
		l.news = false
		if l.Desired.Gone || l.forced() {
			return contract.Result{}, false
		}
		if l.takeCancel() {
			cancelled = true
			stop()
		}
		l.show(ctx, step{status: l.inFlight(request, cancelled)})
		l.rest(ctx, time.Time{}, "", func() bool { return pending.ended || l.news })
	}

	result = pending.result
	if cancelled && result.Outcome != contract.Succeeded {
		result.Outcome = contract.Cancelled
	}
	return result, true
}

// inFlight is the status of a running attempt, and of what waits behind it. It is
// worked out afresh, so that a new spec is not shown as stalled by the old one's failures.
func (m *memory) inFlight(request contract.RunRequest, cancelled bool) contract.Status {
	status := m.attempt(request.Operation, request.Target, request.Cause).status
	switch {
	case cancelled:
		status.Next = "Cancelled: stops when the resource operations in flight have ended."
	case request.Operation == contract.Destroy:
	case m.Desired.Deletion != nil:
		status.Next = "The deletion goes on when this run has ended."
	case !m.Record.Current.Change.Equivalent(m.Desired.Change):
		status.Next = "What has changed since is taken up when this run has ended."
	}
	return status
}
