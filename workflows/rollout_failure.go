package workflows

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// decideAfterFailure is what a failure means for one stage: its rollback, or else the end of its updates in flight.
func (r *rollout) decideAfterFailure(i int, now time.Time) rolloutDecision {
	stage := r.Stages[i]
	if r.Failure == "" {
		return rolloutDecision{done: true}
	}
	if r.view.Ended != nil {
		return rolloutDecision{status: r.RolloutStatus, targets: r.view.Ended}
	}

	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetRollingBack)
	var touched []int
	if r.view.RollBack {
		touched = r.inPhase(stage.First, stage.Count, contract.TargetUpdating, contract.TargetSucceeded, contract.TargetFailed)
		touched = slices.DeleteFunc(touched, func(position int) bool { return r.Targets[position].StartedAt.IsZero() })
	}
	switch {
	case len(inFlight)+len(touched) == 0:
		return r.awaitInFlight(stage, now)
	case !r.view.Running:
		return r.notRunning(stage)
	}

	next := r.withStatus(contract.RolloutRollingBack, "%s Rolling the stage %s back.", r.Failure, stage.Name)
	next = r.withStuckTargets(stage, inFlight, now, next)
	room := min(stage.Concurrency-len(inFlight), maxBatch)
	unfinished := slices.Concat(inFlight, touched)
	for _, position := range slices.Backward(touched) {
		dependsOnIt := func(other int) bool { return slices.Contains(r.Targets[other].Needs, position) }
		if len(next.targets) < room && !slices.ContainsFunc(unfinished, dependsOnIt) {
			next.targets = append(next.targets, contract.TargetUpdate{Index: position, Phase: contract.TargetRollingBack, StartedAt: now})
		}
	}
	return next
}

// awaitInFlight waits for the updates in flight, so that the status tells how they ended. It does not wait for a stuck
// update.
func (r *rollout) awaitInFlight(stage contract.Stage, now time.Time) rolloutDecision {
	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetUpdating)
	next := r.withStatus(contract.RolloutStopping, "%s Waiting for: %s.", r.Failure, r.names(inFlight))
	_, next.until = r.overdue(stage, inFlight, now)
	next.done = next.until.IsZero()
	return next
}

// finalStatus is the status of a rollout that has ended.
func (r *rollout) finalStatus() contract.RolloutStatus {
	status := contract.RolloutStatus{Phase: contract.RolloutFailed, Message: r.Failure, Failure: r.Failure}
	tell := func(phase contract.TargetPhase, label string) {
		if positions := r.inPhase(0, len(r.Targets), phase); positions != nil {
			status.Message += fmt.Sprintf(" %s: %s.", label, r.names(positions))
		}
	}
	if r.Failure == "" {
		status.Phase = contract.RolloutSucceeded
		succeeded := r.inPhase(0, len(r.Targets), contract.TargetSucceeded)
		status.Message = fmt.Sprintf("%d of %d stacks have their change.", len(succeeded), len(r.Targets))
		tell(contract.TargetFailed, "Failed, and tolerated")
	}
	tell(contract.TargetRolledBack, "Rolled back")
	tell(contract.TargetRollbackFailed, "Could not be rolled back")
	tell(contract.TargetLeftInPlace, "Left as they are, having no earlier success")
	tell(contract.TargetSkipped, "Skipped")
	return status
}
