package workflows

import (
	"cmp"
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// handOverPatience is how long an object with nothing to destroy waits for an heir.
const handOverPatience = time.Minute

// decideDeletion is the deletion table of docs/deletion.md: the first match wins.
func (m *memory) decideDeletion(now time.Time) step {
	d, r := m.Desired, m.Record
	leave := func(reason contract.Reason, message string) step {
		return step{action: release, orphan: m.orphan(reason, message)}
	}
	owner := cmp.Or(m.peer(m.deployedStack(), contract.ClaimOwns), m.peer(m.deployedStack(), contract.ClaimLeft))

	switch heir := m.heir(); {
	case !d.Policy.DestroyOnDelete && r.Deployed != nil && heir != nil && owner == nil && !m.forced() && d.Deletion.Obstacle == nil && now.Before(d.Deletion.Since.Add(handOverPatience)):
		// Nothing is at stake but that the heir should know the stack for its own.
		next := handingOver(*heir)
		next.until = d.Deletion.Since.Add(handOverPatience)
		return next
	case !d.Policy.DestroyOnDelete && owner != nil:
		return step{action: release}
	case !d.Policy.DestroyOnDelete && m.canSurvey():
		return m.attempt(contract.ReadState, r.Deployed.Fetched, "a run that was cut short may have left creates")
	case !d.Policy.DestroyOnDelete || r.Deployed == nil || r.Destroyed:
		return leave("", "")
	case owner != nil:
		return step{action: release, cause: fmt.Sprintf("The stack %s is not destroyed: it belongs to %s.", owner.Identity, owner.Object)}
	case d.Deletion.Obstacle != nil:
		return leave(d.Deletion.Obstacle.Reason, d.Deletion.Obstacle.Message)
	case d.Policy.Suspend:
		return leave(contract.ReasonSuspended, "It was deleted while suspended.")
	case d.Policy.Preview:
		return leave(contract.ReasonPreviewOnly, "It was deleted while set to preview only.")
	case m.forced():
		return leave(contract.ReasonForceFinalized, "It was released by the force-finalize signal.")
	case r.Setback != nil && r.Setback.Reason == contract.ReasonMayNeverHaveDeployed:
		return leave(r.Setback.Reason, "In doubt, nothing is destroyed.")
	case m.doubt() != "" && r.Setback != nil && r.Setback.Operation == contract.Destroy && r.Setback.Failures >= stallAfter:
		return leave(contract.ReasonCredentialsChanged, m.doubt()+" The deployed ones were tried instead.")
	}

	next := m.towardsDestroy(now)
	deadline := d.Deletion.Deadline
	switch {
	case deadline.IsZero(), next.brief && !m.triedDestroy(now):
		return next
	case now.Before(deadline):
		if next.action == wait {
			next.status.Next += " At " + clock(deadline) + " the object is released with an orphan record."
			if next.until.IsZero() || deadline.Before(next.until) {
				next.until = deadline
			}
		}
		return next
	case !m.triedDestroy(now) && (next.action != wait || !next.until.IsZero()):
		return next // An attempt, or the short wait for one.
	case next.action == wait && m.setback() == nil:
		return leave(contract.ReasonFinalizeTimeout, "Its finalizeTimeout passed. "+next.status.Message)
	}
	return leave(contract.ReasonFinalizeTimeout, "Its finalizeTimeout passed.")
}

// canSurvey reports whether the state is worth one more read before the object goes without a destroy.
func (m *memory) canSurvey() bool {
	d, r := m.Desired, m.Record
	return r.StateUnread && !m.Surveyed && r.Deployed != nil && !m.lost(r.Deployed.Snapshots()...) && !d.Policy.Suspend && !m.forced() && d.Deletion.Obstacle == nil
}

// orphan describes what a release would leave.
func (m *memory) orphan(reason contract.Reason, message string) *contract.Orphan {
	d, fetched := m.Desired, m.Record.Fetched
	// Until a named revision is fetched, the last fetch may be of an edit that was never approved.
	useFetched := d.Deletion.FromSpec && (d.Deletion.DeployedInputs == "" || fetched != nil && fetched.Change == d.Change)
	orphan := m.Record.Orphan(d.Policy, useFetched, reason, message)
	if orphan != nil && useFetched && d.Deletion.DeployedInputs != "" {
		orphan.Deployment.Change.Inputs = d.Deletion.DeployedInputs // The fetch had the renewed ones.
	}
	return orphan
}

// deployedStack is the stack that a destroy would act on, as far as it is known.
func (m *memory) deployedStack() contract.Identity {
	switch {
	case m.Record.FetchedDeployedStack():
		return m.Record.Fetched.Identity
	case m.Record.Deployed != nil:
		return m.Record.Deployed.Identity
	}
	return contract.Identity{}
}

// towardsDestroy is the next step to a destroy, were there no deadline.
func (m *memory) towardsDestroy(now time.Time) step {
	d, r := m.Desired, m.Record
	if heir := m.heir(); heir != nil {
		return handingOver(*heir)
	}

	switch {
	case len(d.Deletion.Dependents) > 0:
		return awaitDependents(d.Deletion.Dependents)
	case m.resolveAsked():
		return m.resolving()
	case m.backingOff(now):
		return m.afterSetback()
	case !d.Deletion.FromSpec:
		return m.attempt(contract.Destroy, r.Deployed.Fetched, "the object is being deleted")
	case d.Problem != nil:
		return waiting(contract.PhaseStalled, d.Problem.Reason, d.Problem.Message, "Destroys once that is fixed.")
	case m.needsFetch():
		return m.fetching()
	case !m.Record.FetchedDeployedStack():
		return waiting(contract.PhaseStalled, contract.ReasonSpecInvalid,
			fmt.Sprintf("The spec now names the stack %s, but %s was deployed.", r.Fetched.Identity, r.Deployed.Identity),
			"Destroys once the spec is put back.")
	}
	return m.attempt(contract.Destroy, *r.Fetched, "the object is being deleted")
}

func handingOver(heir contract.Peer) step {
	doubt, then := "%s may name the same stack.", "If it does, it takes the stack over and nothing is destroyed."
	if heir.Claim == contract.ClaimUnknown && heir.Identity.Resolved() {
		doubt, then = "%s has yet to read its state, which may be a copy of this one.", "If it has the same resources, nothing is destroyed."
	}
	next := waiting(contract.PhaseWaiting, contract.ReasonHandingOver, fmt.Sprintf(doubt, heir.Object), then, heir.Object)
	if next.standing, next.brief = contract.HandingOver, !heir.Until.IsZero(); next.brief {
		next.status.Next += " It is waited for until about " + clock(heir.Until) + "."
	}
	return next
}

// heir finds an object in the same namespace that wants the stack, or has yet to say.
func (m *memory) heir() *contract.Peer {
	for _, p := range m.Desired.Peers {
		if p.Object.Namespace == m.Desired.Object.Namespace &&
			(p.Claim == contract.ClaimUnknown || p.Claim == contract.ClaimWants && p.Identity == m.deployedStack()) {
			return &p
		}
	}
	return nil
}

// triedDestroy reports whether a destroy has had its chance, and is not still under way.
func (m *memory) triedDestroy(now time.Time) bool {
	s, current := m.Record.Setback, m.Record.Current
	destroying := current != nil && current.Operation == contract.Destroy
	switch {
	case s == nil || !m.concernsDeletion(s):
		return false
	case destroying && s.Operation == contract.Destroy && current.Outcome != s.Outcome:
		return false // A later attempt was in flight when the workflow was lost.
	case destroying && s.Reason == contract.ReasonPredecessorRunning:
		// A release would stop the earlier attempt, which is given the time of a run.
		return now.Sub(current.StartedAt) > m.Desired.Policy.RunTimeout
	case s.Reason == contract.ReasonCredentialsChanged:
		return false // The deployed ones are yet to be tried.
	case s.Outcome == contract.Interrupted, s.Reason == contract.ReasonNoWorker:
		return s.Repeats >= stallAfter
	}
	return true
}

// concernsDeletion tells a setback of the destroy from one left by an earlier run.
func (m *memory) concernsDeletion(s *contract.Setback) bool {
	return s.Operation == contract.Destroy || s.Operation == "" && m.Desired.Deletion.FromSpec && s.Change.Generation == m.Desired.Generation
}

func awaitDependents(dependents []contract.Dependent) step {
	var names []string
	var blockers []contract.ObjectRef
	for _, dependent := range dependents {
		name := dependent.Object.String()
		if dependent.OrphanRecord != "" {
			name += " (gone, but its resources are not: see OrphanRecord " + dependent.OrphanRecord + ")"
		}
		names, blockers = append(names, name), append(blockers, dependent.Object)
	}
	return waiting(contract.PhaseWaiting, contract.ReasonDependents,
		"Waiting for its dependents to be destroyed: "+contract.List(names)+".",
		"Destroys when they are gone or drop the dependency.", blockers...)
}
