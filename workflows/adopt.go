package workflows

import (
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// adopt takes what was fetched as deployed: because it needs no run, because
// another operator deployed it, or because its owner hands it over.
func (l *lifecycle) adopt(ctx workflow.Context) {
	before, fetched := l.Record, *l.Record.Fetched
	if l.upToDate() {
		l.Record.Reconciled = &contract.Reconciled{Change: fetched.Change, TriggerPathsDigest: fetched.TriggerPathsDigest, RanAt: before.Reconciled.RanAt}
		l.Record.SucceededRevision = fetched.Change.Revision
	}
	if l.Desired.Policy.Preview {
		return
	}

	owned, yielder := l.Record.Owns(fetched.Identity), l.peer(fetched.Identity, contract.ClaimHandsOver)
	left, abandoned := l.deploy(fetched, false)
	if owned {
		return
	}
	if yielder != nil {
		deployment := *l.Record.Deployed
		deployment.Confirmed, deployment.InheritedDoubt, deployment.Populated = !yielder.Unconfirmed, yielder.Unconfirmed, yielder.Populated
		l.Record.Deployed, l.Record.Interrupted, l.Record.ApplyInterrupted = &deployment, yielder.Interrupted, yielder.ApplyInterrupted
	}
	if !l.upToDate() {
		// The request stores the generation, which the old status does not describe.
		l.setStatus(step{status: l.busy(contract.ReasonFetching, "Taking the stack over.")}, workflow.Now(ctx))
	}
	if l.begin(ctx, before, contract.BeginRequest{Claim: fetched.Identity, Leaves: left, Abandon: abandoned}) {
		l.note(contract.ReasonAdopted, "Took over the stack %s.", fetched.Identity)
	}
}
