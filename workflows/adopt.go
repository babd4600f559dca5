package workflows

import (
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// adopt takes what was fetched as deployed: because it needs no run, because
// another operator deployed it, or because its owner hands it over.
func (l *lifecycle) adopt(ctx workflow.Context) {
	before, fetched := l.Record, *l.Record.Fetched
	if l.fetchedNeedsNoRun() {
		l.Record.Reconciled = &contract.Reconciled{
			Change: fetched.Change, TriggerPathsDigest: fetched.TriggerPathsDigest, RanAt: before.Reconciled.RanAt,
		}
		l.Record.SucceededRevision = fetched.Change.Revision
	}
	if l.Desired.Policy.Preview {
		return
	}

	owned := l.Record.Owns(fetched.Identity)
	owner := l.peer(fetched.Identity, contract.ClaimHandsOver)
	left, abandoned := l.recordDeployment(fetched, false)
	if owned {
		return
	}
	if owner != nil {
		deployment := *l.Record.Deployed
		deployment.Confirmed, deployment.InheritedDoubt = !owner.Unconfirmed, owner.Unconfirmed
		deployment.Populated = owner.Populated
		l.Record.Deployed = &deployment
		l.Record.Interrupted, l.Record.ApplyInterrupted = owner.Interrupted, owner.ApplyInterrupted
	}
	if !l.fetchedNeedsNoRun() {
		// Begin stores the new generation, which the old status does not describe.
		l.recordStep(step{status: l.busyStatus(contract.ReasonFetching, "Taking the stack over.")}, workflow.Now(ctx))
	}
	if l.begin(ctx, before, contract.BeginRequest{Claim: fetched.Identity, OldIdentity: left, Abandon: abandoned}) {
		l.inform(contract.ReasonAdopted, "Took over the stack %s.", fetched.Identity)
	}
}
