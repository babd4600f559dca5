package rollout

import (
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// decideEnd ends the rollout. One that has passed first has each target remember that, since a rollback must know it even
// if this rollout is deleted at once.
func (r *rollout) decideEnd(time.Time) rolloutDecision {
	if r.Failure == "" && r.view.Due {
		return rolloutDecision{status: r.RolloutStatus}
	}
	return rolloutDecision{status: r.finalStatus()}
}

// finalStatus is the status of a rollout that has ended.
func (r *rollout) finalStatus() contract.RolloutStatus {
	status := contract.RolloutStatus{Phase: contract.RolloutFailed, Reason: r.Reason, Message: r.Failure, Failure: r.Failure}
	tell := func(phase contract.TargetPhase, label string) {
		if positions := r.inPhase(0, len(r.Targets), phase); positions != nil {
			status.Message += fmt.Sprintf(" %s: %s.", label, r.names(positions))
		}
	}
	succeeded := r.inPhase(0, len(r.Targets), contract.TargetSucceeded)
	switch {
	case r.Reason == contract.ReasonUndone:
		status.Phase = contract.RolloutUndone
	case r.Failure == "":
		status.Phase, status.Reason = contract.RolloutSucceeded, ""
		if succeeded == nil && r.inPhase(0, len(r.Targets), contract.TargetSuperseded) != nil {
			status.Phase = contract.RolloutSuperseded
		}
		status.Message = fmt.Sprintf("%d of %d stacks have their change.", len(succeeded), len(r.Targets))
		tell(contract.TargetFailed, "Failed, and tolerated")
	}
	tell(contract.TargetRolledBack, "Rolled back")
	tell(contract.TargetRollbackFailed, "Could not be rolled back")
	tell(contract.TargetLeftInPlace, "Left as they are")
	tell(contract.TargetSuperseded, "Left to a newer rollout")
	tell(contract.TargetSkipped, "Skipped")
	return status
}
