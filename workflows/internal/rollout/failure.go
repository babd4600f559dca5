package rollout

import (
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
		touched = r.inPhase(stage.First, stage.Count,
			contract.TargetPending, contract.TargetUpdating, contract.TargetSucceeded, contract.TargetFailed, contract.TargetSkipped)
		touched = slices.DeleteFunc(touched, func(position int) bool { return r.Targets[position].StartedAt.IsZero() })
	}
	switch {
	case len(inFlight)+len(touched) == 0:
		return r.awaitInFlight(stage, now)
	case !r.view.Running:
		return r.notRunning(stage)
	}

	unfinished := slices.Concat(inFlight, touched)
	slices.Reverse(touched)
	return r.rollBack(stage, now, false, slices.DeleteFunc(touched, func(position int) bool {
		return slices.ContainsFunc(unfinished, func(other int) bool { return slices.Contains(r.Targets[other].Needs, position) })
	}))
}

// decideRereads ends the rollback of one stage. A target goes back before those whose outputs it reads, so once they have
// gone back too, it is given the outputs that they then have.
func (r *rollout) decideRereads(i int, now time.Time) rolloutDecision {
	stage := r.Stages[i]
	if r.Failure != "" && r.view.Ended != nil {
		return rolloutDecision{status: r.RolloutStatus, targets: r.view.Ended}
	}
	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetRollingBack)
	readers := slices.DeleteFunc(r.inPhase(stage.First, stage.Count, contract.TargetRolledBack, contract.TargetRollbackFailed),
		func(position int) bool { return len(r.Targets[position].Reads) == 0 || r.Targets[position].Reread })
	unfinished := slices.Concat(inFlight, readers)
	switch {
	case len(unfinished) == 0:
		return rolloutDecision{done: true}
	case !r.view.Running:
		return r.notRunning(stage)
	}
	return r.rollBack(stage, now, true, slices.DeleteFunc(readers, func(position int) bool {
		return slices.ContainsFunc(r.Targets[position].Reads, func(producer int) bool { return slices.Contains(unfinished, producer) })
	}))
}

// rollBack starts as many of the targets that are free to go back as the stage has room for.
func (r *rollout) rollBack(stage contract.Stage, now time.Time, reread bool, free []int) rolloutDecision {
	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetRollingBack)
	next := r.withStatus(contract.RolloutRollingBack, "%s Rolling the stage %s back.", r.Failure, stage.Name)
	next = r.withStuckTargets(stage, inFlight, now, next)
	room := max(min(stage.Concurrency-len(inFlight), maxBatch, len(free)), 0)
	for _, position := range free[:room] {
		update := contract.TargetUpdate{Index: position, Phase: contract.TargetRollingBack, StartedAt: now, Reread: reread}
		next.targets = append(next.targets, update)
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
