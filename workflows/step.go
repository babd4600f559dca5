package workflows

import (
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// action is what the main loop does for a step.
type action int

const (
	// wait blocks until a signal, or until the step's time if it has one.
	wait action = iota
	// fetch gets the desired change's source, and works out its identity.
	fetch
	// adopt takes what was fetched as deployed, without a run.
	adopt
	// run makes one attempt at the step's operation.
	run
	// refuse ends the active StackOperation, for the step's cause.
	refuse
	// readOldState reads the state of the deployed stack, when the spec names another.
	readOldState
	// findAccount completes a stored identity that lacks its account.
	findAccount
	// checkDrift and checkHealth check a stack that is up to date.
	checkDrift
	checkHealth
	// digestHeld digests the trigger paths of a change that is not promoted, and planHeld plans such a change.
	digestHeld
	planHeld
	// finalize has the controller remove a deleted object's finalizer.
	finalize
)

// step is a decision.
type step struct {
	action action
	// status is shown while the step lasts. If zero, the status stays as it is.
	status contract.Status
	// readiness is what others may rely on while the step lasts. A status that is Stalled overrides it: see setReadiness.
	readiness contract.Readiness
	// needsNoRun says that the stack is up to date, and that nothing else calls for a run.
	needsNoRun bool
	// endsSoon says that the controller will soon end the wait.
	endsSoon bool
	// onPrerequisites says that the wait is for prerequisites.
	onPrerequisites bool

	// until ends a wait. If it is zero, only a signal does.
	until time.Time
	// runAgain lists the stale prerequisites to ask for a run.
	runAgain []contract.RunAgain

	operation contract.Operation
	target    contract.Fetched
	// cause says why the operation runs or is refused, or why an object is finalized with its stack left to another owner.
	cause string

	// orphan is what a finalize leaves behind, if anything.
	orphan *contract.Orphan
}

// asksController reports whether the step begins with a Begin or a Finalize request.
func (s step) asksController() bool {
	return s.action == adopt || s.action == run || s.action == finalize
}

// waiting is a step that waits. The message says what for, and next says what will end the wait.
func waiting(phase contract.Phase, reason contract.Reason, message, next string, blockers ...contract.ObjectRef) step {
	status := contract.Status{Phase: phase, Reason: reason, Message: message, Next: next, Blockers: blockers}
	return step{readiness: contract.Waiting, status: status}
}

// idle is the wait of a stack that dependents and rollouts may rely on.
func idle(phase contract.Phase, reason contract.Reason, message, next string, blockers ...contract.ObjectRef) step {
	idleStep := waiting(phase, reason, message, next, blockers...)
	idleStep.readiness = contract.Idle
	return idleStep
}

func stalledBy(problem *contract.Problem) step {
	return waiting(contract.PhaseStalled, problem.Reason, problem.Message, "Goes on by itself once that is fixed.")
}

func (m *memory) attemptStep(operation contract.Operation, target contract.Fetched, cause string) step {
	reason, doing := contract.ReasonApplying, "Updating"
	switch operation {
	case contract.Preview:
		reason, doing = contract.ReasonPreviewing, "Previewing"
	case contract.Plan:
		reason, doing = contract.ReasonPlanning, "Planning an update of"
	case contract.Destroy:
		reason, doing = contract.ReasonDestroying, "Destroying"
	case contract.Resolve:
		reason, doing = contract.ReasonResolving, "Settling the interrupted creates of"
	case contract.ReadState:
		reason, doing = contract.ReasonReadingState, "Reading the state of"
	case contract.PlanOperation, contract.Operate:
		return m.operationStep(operation, target)
	case contract.Apply, contract.CheckDrift, contract.PlanHeld:
	}
	message := fmt.Sprintf("%s the stack%s: %s.", doing, atRevision(target.Change.Revision), cause)
	return step{action: run, status: m.busyStatus(reason, message), operation: operation, target: target, cause: cause}
}
