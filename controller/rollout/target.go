package rollout

import (
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// TargetState is how one rollout stands with one stack.
type TargetState struct {
	// Phase is the one that the target should now have.
	Phase   contract.TargetPhase
	Message string
	// Due says that Promote or RollBack has yet to be called, and may be.
	Due bool
	// Unhealthy says that a target which has succeeded is failing its health checks, though not yet for long.
	Unhealthy bool
}

// TargetState says what has become of a target that its rollout has in this phase.
// mayPromote is false of a rollout that is stopped or has failed.
func (p Promotions) TargetState(by contract.ObjectRef, phase contract.TargetPhase, mayPromote bool, record contract.Record) TargetState {
	own := p.PinOf(by)
	superseded := TargetState{
		Phase: contract.TargetSkipped, Message: fmt.Sprintf("The rollout %s/%s has since promoted a change to it.", p.By.Namespace, p.By.Name),
	}
	switch {
	case phase == contract.TargetSucceeded:
		// A success can still fail, since a soak is there to find what only shows after a while.
		if p.Token == by.UID && unhealthy(record) {
			return TargetState{Phase: contract.TargetFailed, Message: record.Health.Failure}
		}
		return TargetState{Phase: phase, Unhealthy: p.Token == by.UID && record.Health != nil && record.Health.Failure != ""}
	case own == nil:
		return TargetState{Phase: contract.TargetSkipped, Message: "Its status no longer has the pinned change."}

	case phase == contract.TargetRollingBack && p.Token == rollbackToken(by):
		return p.progress(record, phase, contract.TargetRolledBack, contract.TargetRollbackFailed)
	case phase == contract.TargetRollingBack && p.Token != by.UID:
		return superseded
	case phase == contract.TargetRollingBack && p.LastGood == nil:
		return TargetState{Phase: contract.TargetLeftInPlace, Message: "It has no earlier success to go back to, and is not destroyed."}
	case phase == contract.TargetRollingBack:
		return TargetState{Phase: phase, Due: true}

	case p.Token == by.UID:
		return p.updateProgress(record)
	case own.Ended != "":
		superseded.Phase = own.Ended
		return superseded
	case !mayPromote:
		return TargetState{Phase: contract.TargetPending}
	case p.PinOf(p.By) != nil && p.updateProgress(record).Phase == contract.TargetUpdating:
		return TargetState{Phase: phase, Message: fmt.Sprintf("Waiting for the rollout %s/%s to finish with it.", p.By.Namespace, p.By.Name)}
	}
	return TargetState{Phase: phase, Due: true}
}

// progress says how far the stack has got with the current promotion, in the three phases given.
func (p Promotions) progress(record contract.Record, working, done, failed contract.TargetPhase) TargetState {
	switch {
	case record.LastHealthyPromotion == p.Token:
		return TargetState{Phase: done}
	case record.PromotionToken != p.Token:
		return TargetState{Phase: working, Message: "Promoted."}
	case record.IsStuck():
		return TargetState{Phase: failed, Message: record.Status.Message}
	}
	return TargetState{Phase: working, Message: fmt.Sprintf("%s (%s).", record.Status.Phase, record.Status.Reason)}
}

func (p Promotions) updateProgress(record contract.Record) TargetState {
	return p.progress(record, contract.TargetUpdating, contract.TargetSucceeded, contract.TargetFailed)
}
