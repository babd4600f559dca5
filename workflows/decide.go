package workflows

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

type action int

const (
	// wait rests until a signal, or until the step's time if it has one.
	wait action = iota
	// fetch looks into the desired change.
	fetch
	// adopt takes what was fetched as deployed, without a run.
	adopt
	// run makes one attempt at the step's operation.
	run
	// readLeft reads the state of a stack that the object is about to leave.
	readLeft
	// checkDrift and checkHealth look at a stack that is up to date.
	checkDrift
	checkHealth
	// release lets a deleted object go.
	release
)

// step is a decision.
type step struct {
	action action
	// status is shown while the step lasts. If zero, the status stays as it is.
	status     contract.Status
	standing   contract.Readiness
	needsNoRun bool
	// brief says that the controller will soon end the wait.
	brief bool
	// onPrerequisites says that the wait is for them.
	onPrerequisites bool

	until    time.Time
	runAgain []contract.RunAgain

	operation contract.Operation
	target    contract.Fetched
	// cause says why the operation runs, or why a release leaves the stack to another.
	cause string

	orphan *contract.Orphan
}

// needsLeave reports whether the step begins with a request to the controller.
func (s step) needsLeave() bool { return s.action == adopt || s.action == run || s.action == release }

// decide says what to do next. It changes nothing.
func (m *memory) decide(now time.Time) step {
	if m.Desired.Deletion != nil {
		return m.decideDeletion(now)
	}
	d, r := m.Desired, m.Record

	switch {
	case m.isHeir():
		return step{action: adopt}
	case d.Policy.Suspend:
		return m.suspended()
	case m.resolveAsked() && d.Problem == nil && m.needsFetch() && !m.fetchFailed():
		return m.fetching() // The spec may have been corrected so that the import can work.
	case m.resolveAsked():
		return m.resolving()
	case d.Problem != nil:
		return m.stalled()
	case m.backingOff(now):
		return m.afterSetback()
	case m.needsFetch():
		return m.fetching()
	}

	if owner := m.peer(r.Fetched.Identity, contract.ClaimOwns); owner != nil && !d.Policy.Preview && !m.Record.Owns(r.Fetched.Identity) {
		return ownedBy(owner.Object, r.Fetched.Identity)
	}
	if former := m.peer(r.Fetched.Identity, contract.ClaimLeft); former != nil && !d.Policy.Preview && !m.Record.Owns(r.Fetched.Identity) {
		return leftBy(*former, d.Object)
	}
	if m.canAdopt() {
		return step{action: adopt}
	}
	cause := m.causeToRun(now)
	if cause == "" {
		return m.watchOver(now)
	}
	if d.Promotion.None {
		return m.held()
	}
	if blocked, ok := m.awaitPrerequisites(now); ok {
		return blocked
	}
	if d.Policy.Preview {
		return m.attempt(contract.Preview, *r.Fetched, cause)
	}
	if m.approval() != "" {
		return m.throughApproval(now, cause)
	}
	return m.attempt(contract.Apply, *r.Fetched, cause)
}

func (m *memory) needsFetch() bool {
	fetched := m.Record.Fetched
	return m.Refetch || fetched == nil || fetched.Change != m.Desired.Change || m.lost(fetched.DestroyFiles, fetched.ArtifactSnapshot)
}

// stalled is the wait for a problem with the inputs. A Secret that is missing may
// be one that a prerequisite is about to write, which is no cause for alarm.
func (m *memory) stalled() step {
	problem := m.Desired.Problem
	if blocked, ok := m.awaitPrerequisites(time.Time{}); ok && problem.Absent {
		blocked.status.Message += " Also: " + problem.Message
		return blocked
	}
	return stalledBy(problem)
}

func stalledBy(problem *contract.Problem) step {
	return waiting(contract.PhaseStalled, problem.Reason, problem.Message, "Goes on by itself once that is fixed.")
}

func (m *memory) held() step {
	return resting(contract.PhaseWaiting, contract.ReasonHeldForRollout, "Holding "+m.Desired.Promotion.Held+" for a rollout.", "Goes on when a StackRollout releases it; see `holdfast rollout start`.")
}

// upToDate reports whether what was fetched needs no run.
func (m *memory) upToDate() bool {
	settled, fetched := m.Record.Reconciled, m.Record.Fetched
	if settled == nil || fetched == nil {
		return false
	}
	if deployed := m.Record.Deployed; !m.Desired.Policy.Preview && (deployed == nil || !deployed.Identity.CouldBe(fetched.Identity)) {
		return false
	}
	return settled.Change.Equivalent(fetched.Change) ||
		settled.Change.SameInputs(fetched.Change) && fetched.TriggerPathsDigest != "" && fetched.TriggerPathsDigest == settled.TriggerPathsDigest
}

// canAdopt reports whether the record lags behind a change that needs no run, or
// lacks the snapshots of what another operator deployed.
func (m *memory) canAdopt() bool {
	r := m.Record
	if m.upToDate() && r.Reconciled.Change != r.Fetched.Change {
		return true
	}
	if m.Desired.Policy.Preview || r.Deployed == nil || !r.Deployed.Identity.CouldBe(r.Fetched.Identity) {
		return false
	}
	lacksSnapshots := r.Deployed.Change.Inputs == ""
	hasLostSome := m.lost(r.Deployed.Snapshots()...) && r.Deployed.Fetched != *r.Fetched
	return lacksSnapshots || m.upToDate() && (hasLostSome || !slices.Equal(r.Deployed.Prerequisites, m.prerequisites()))
}

// causeToRun says why a run is needed, or nothing if none is.
func (m *memory) causeToRun(now time.Time) string {
	r, change := m.Record, m.Desired.Change
	switch {
	case m.upToDate() && m.correcting():
		return "drift was found"
	case m.upToDate() && m.Desired.Policy.NeedsOutputs && !m.Desired.Policy.Preview && (r.Outputs == "" && !r.OutputsLost || m.lost(r.Outputs)):
		return "its outputs are needed, and none are on record"
	case m.upToDate():
		if due := m.resyncAt(); due.IsZero() || now.Before(due) {
			return ""
		}
		return "the resync period has passed"
	case m.setback() != nil:
		return "the last attempt did not succeed"
	case r.Reconciled == nil && len(r.History) == 0:
		return "it has not run before"
	case r.Reconciled != nil && r.Reconciled.Change.Request != change.Request:
		return "a run was requested"
	case r.Reconciled != nil && r.Reconciled.Change.Revision != change.Revision:
		return "the source has a new revision"
	}
	if len(r.History) > 0 && r.History[0].Request != change.Request {
		return "a run was requested"
	}
	if r.Reconciled == nil && len(r.History) > 0 && r.History[0].Outcome == contract.Succeeded && r.Current == nil {
		return "a check found that it is no longer as deployed"
	}
	return "its inputs have changed"
}

func (m *memory) resyncAt() time.Time {
	if m.Desired.Policy.Resync == 0 {
		return time.Time{}
	}
	return m.Record.Reconciled.RanAt.Add(m.Desired.Policy.Resync)
}

// suspended leaves a healthy stack Ready for as long as nothing is held back.
func (m *memory) suspended() step {
	const next = "Goes on when spec.suspend is cleared."
	if s := m.Record.Reconciled; s == nil || m.Desired.Problem != nil || !s.Change.Equivalent(m.Desired.Change) {
		return waiting(contract.PhaseWaiting, contract.ReasonSuspended, "The stack is suspended, so its changes are held back.", next)
	}
	switch verdict := m.verdict(); verdict.status.Reason {
	case contract.ReasonUpToDate:
		return resting(contract.PhaseReady, contract.ReasonSuspended, "The stack is up to date, and suspended.", next)
	case contract.ReasonCheckingHealth, contract.ReasonUnhealthy:
		return waiting(contract.PhaseWaiting, contract.ReasonSuspended, "The stack is suspended, and has yet to pass its health checks.", next)
	default:
		return verdict
	}
}

// fetching leaves the status alone where the fetch may well end in no run, so
// that Ready does not flicker.
func (m *memory) fetching() step {
	d, settled := m.Desired, m.Record.Reconciled
	if d.Deletion == nil && settled != nil && m.setback() == nil &&
		(settled.Change.Equivalent(d.Change) || settled.Change.SameInputs(d.Change) && d.Policy.HasTriggerPaths) {
		return step{action: fetch}
	}
	return step{action: fetch, status: m.busy(contract.ReasonFetching, "Fetching the source"+atRevision(d.Change.Revision)+".")}
}

func (m *memory) fetchFailed() bool {
	s := m.setback()
	return s != nil && s.Operation == ""
}

// resolving settles interrupted creates, with the present spec if that names the deployed stack, and else with the
// deployed one. A first apply can be held by creates that it found in the state, and then nothing is deployed yet.
func (m *memory) resolving() step {
	target, deployed := m.Record.Fetched, m.Record.Deployed
	present := m.Desired.Deletion == nil && !m.needsFetch()
	if deployed != nil && (!m.Record.FetchedDeployedStack() || !present && !m.lost(deployed.Snapshots()...)) {
		target = &deployed.Fetched
	}
	return m.attempt(contract.Resolve, *target, "asked to settle interrupted creates")
}

func (m *memory) attempt(operation contract.Operation, target contract.Fetched, cause string) step {
	reason, doing := contract.ReasonApplying, "Updating"
	switch operation {
	case contract.Preview:
		reason, doing = contract.ReasonPreviewing, "Previewing"
	case contract.Plan:
		reason, doing = contract.ReasonPlanning, "Planning an update of"
	case contract.Destroy:
		reason, doing = contract.ReasonDestroying, "Destroying"
	case contract.Resolve:
		reason, doing = contract.ReasonResolving, "Repairing"
	case contract.ReadState:
		reason, doing = contract.ReasonReadingState, "Reading the state of"
	case contract.Apply, contract.CheckDrift:
	}
	message := fmt.Sprintf("%s the stack%s: %s.", doing, atRevision(target.Change.Revision), cause)
	return step{action: run, status: m.busy(reason, message), operation: operation, target: target, cause: cause}
}

func waiting(phase contract.Phase, reason contract.Reason, message, next string, blockers ...contract.ObjectRef) step {
	return step{standing: contract.Waiting, status: contract.Status{Phase: phase, Reason: reason, Message: message, Next: next, Blockers: blockers}}
}

// resting is the wait of a stack that others may rely on.
func resting(phase contract.Phase, reason contract.Reason, message, next string) step {
	rest := waiting(phase, reason, message, next)
	rest.standing = contract.Idle
	return rest
}

func atRevision(revision string) string {
	if revision == "" {
		return ""
	}
	return " at revision " + revision
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }
