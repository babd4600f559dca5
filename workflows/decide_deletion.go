package workflows

import (
	"cmp"
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// handOverTimeout is how long an object with nothing to destroy waits for another object to take its stack over.
const handOverTimeout = time.Minute

// decideDeletion is the deletion table of docs/deletion.md: the first match wins.
func (m *memory) decideDeletion(now time.Time) step {
	d, r := m.Desired, m.Record
	finalizeWithOrphan := func(reason contract.Reason, message string) step {
		return step{action: finalize, orphan: m.orphan(reason, message)}
	}
	owner := cmp.Or(m.peer(m.deployedStack(), contract.ClaimOwns), m.peer(m.deployedStack(), contract.ClaimLeft))

	recipient := m.handOverRecipient()
	canHandOver := r.Deployed != nil && recipient != nil && owner == nil && !m.forced() && d.Deletion.Obstacle == nil

	switch {
	case m.peersPredateAccount() && !m.forced():
		return waiting(contract.PhaseWaiting, contract.ReasonReadingState,
			"Checking whether another object has the stack, now that its account is known.", "Goes on in a moment.")
	case !d.Policy.DestroyOnDelete && canHandOver && now.Before(d.Deletion.Since.Add(handOverTimeout)):
		// No destroy is at stake. The wait only lets the recipient record that it owns the stack.
		next := handingOver(*recipient)
		next.until = d.Deletion.Since.Add(handOverTimeout)
		return next
	case !d.Policy.DestroyOnDelete && owner != nil:
		return step{action: finalize}
	case !d.Policy.DestroyOnDelete && m.needsFinalRead():
		return m.attemptStep(contract.ReadState, r.Deployed.Fetched, "a run that was cut short may have left creates")
	case !d.Policy.DestroyOnDelete || r.Deployed == nil || r.Destroyed:
		return finalizeWithOrphan("", "")
	case owner != nil && owner.PerhapsOther && !r.IsHandingOver():
		return finalizeWithOrphan(contract.ReasonOwnedByAnother,
			fmt.Sprintf("It may be the stack of %s, as the organization or storage account of one of them is not on record.", owner.Object))
	case owner != nil && owner.LeavesToo && !r.IsHandingOver():
		return finalizeWithOrphan(contract.ReasonOwnedByAnother,
			fmt.Sprintf("It shared the stack with %s, which was deleted at the same time.", owner.Object))
	case owner != nil:
		return step{action: finalize, cause: fmt.Sprintf("The stack %s is not destroyed: it belongs to %s.", owner.Identity, owner.Object)}
	case d.Deletion.Obstacle != nil:
		return finalizeWithOrphan(d.Deletion.Obstacle.Reason, d.Deletion.Obstacle.Message)
	case d.Policy.Suspend:
		return finalizeWithOrphan(contract.ReasonSuspended, "It was deleted while suspended.")
	case d.Policy.Preview:
		return finalizeWithOrphan(contract.ReasonPreviewOnly, "It was deleted while set to preview only.")
	case m.forced():
		return finalizeWithOrphan(contract.ReasonForceFinalized, "It was finalized by the force-finalize signal.")
	case r.Setback != nil && r.Setback.Reason == contract.ReasonMayNeverHaveDeployed:
		return finalizeWithOrphan(r.Setback.Reason, "In doubt, nothing is destroyed.")
	case m.credentialsDoubt() != "" && r.Setback != nil && r.Setback.Operation == contract.Destroy && r.Setback.Failures >= stallAfter:
		return finalizeWithOrphan(contract.ReasonCredentialsChanged, m.credentialsDoubt()+" The deployed ones were tried instead.")
	}

	next := m.decideDestroy(now)
	deadline := d.Deletion.Deadline
	if recipient == nil && !m.pastDeadline(now) {
		next = m.withOperationInDeletion(next, now)
	}
	switch {
	case deadline.IsZero(), next.endsSoon && !m.triedDestroy(now):
		return next
	case now.Before(deadline):
		if next.action == wait {
			next.status.Next += " At " + display.Time(deadline) + " the object is finalized with an orphan record."
			if next.until.IsZero() || deadline.Before(next.until) {
				next.until = deadline
			}
		}
		return next
	case !m.triedDestroy(now) && (next.action != wait || !next.until.IsZero()):
		return next // An attempt, or the short wait for one.
	case next.action == wait && (m.setback() == nil || r.DestroyHold != nil):
		return finalizeWithOrphan(contract.ReasonFinalizeTimeout, "Its finalizeTimeout passed. "+next.status.Message)
	}
	return finalizeWithOrphan(contract.ReasonFinalizeTimeout, "Its finalizeTimeout passed.")
}

// needsFinalRead reports whether the state is worth one more read before the object is finalized without a destroy.
func (m *memory) needsFinalRead() bool {
	d, r := m.Desired, m.Record
	canRun := r.Deployed != nil && !m.anyLost(r.Deployed.Snapshots()...) && !d.Policy.Suspend && d.Deletion.Obstacle == nil
	return r.StateUnread && !m.TriedFinalRead && canRun && !m.forced()
}

// orphan describes what finalizing the object now would leave behind. It is nil if no orphan record is needed.
func (m *memory) orphan(reason contract.Reason, message string) *contract.Orphan {
	d, fetched := m.Desired, m.Record.Fetched
	// Until a named revision is fetched, the last fetch may be of an edit that was never approved.
	useFetched := d.Deletion.FromSpec && (d.Deletion.DeployedInputs == "" || fetched != nil && fetched.Change == d.Change)
	orphan := m.Record.Orphan(d.Policy, useFetched, reason, message)
	if orphan != nil && useFetched && d.Deletion.DeployedInputs != "" {
		orphan.Deployment.Change.Inputs = d.Deletion.DeployedInputs // The fetch had the inputs with renewed credentials.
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

// decideDestroy is the next step to a destroy, without regard to the deadline.
func (m *memory) decideDestroy(now time.Time) step {
	d, r := m.Desired, m.Record
	if recipient := m.handOverRecipient(); recipient != nil {
		return handingOver(*recipient)
	}

	switch {
	case len(d.Deletion.Dependents) > 0:
		return awaitDependents(d.Deletion.Dependents)
	case m.resolveAsked():
		return m.resolving()
	case r.DestroyHold != nil:
		return destroyHeldBy(*r.DestroyHold)
	case m.backingOff(now):
		return m.afterSetback()
	case !d.Deletion.FromSpec:
		return m.attemptStep(contract.Destroy, r.Deployed.Fetched, "the object is being deleted")
	case d.Problem != nil:
		return waiting(contract.PhaseStalled, d.Problem.Reason, d.Problem.Message, "Destroys once that is fixed.")
	case m.needsFetch():
		return m.fetching()
	case !m.Record.FetchedDeployedStack():
		return waiting(contract.PhaseStalled, contract.ReasonSpecInvalid,
			fmt.Sprintf("The spec now names the stack %s, but %s was deployed.", r.Fetched.Identity, r.Deployed.Identity),
			"Destroys once the spec is put back.")
	}
	return m.attemptStep(contract.Destroy, *r.Fetched, "the object is being deleted")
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
		// Finalizing would stop the earlier attempt, so that attempt gets as long as a run may take.
		return now.Sub(current.StartedAt) > m.Desired.Policy.RunTimeout
	case s.Reason == contract.ReasonCredentialsChanged:
		return false // The deployed credentials are yet to be tried.
	case s.Outcome == contract.Interrupted, s.Reason == contract.ReasonNoWorker, s.Reason.AwaitsPod():
		return s.Repeats >= stallAfter
	}
	return true
}

// concernsDeletion tells a setback of the destroy, or of its fetch, from a setback of an earlier run.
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
		names = append(names, name)
		blockers = append(blockers, dependent.Object)
	}
	return waiting(contract.PhaseWaiting, contract.ReasonDependents,
		"Waiting for its dependents to be destroyed: "+contract.List(names)+".",
		"Destroys when they are gone or drop the dependency.", blockers...)
}
