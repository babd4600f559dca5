package rollout

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// rolloutDecision says what to record, or else until when to wait.
type rolloutDecision struct {
	status  contract.RolloutStatus
	stage   *contract.StageUpdate
	targets []contract.TargetUpdate
	pins    *contract.PinsUpdate
	// onProof says that the decision rests on the proof in the view.
	onProof bool
	until   time.Time
	// done says that this part of the rollout is over.
	done bool
}

// withStatus is a decision that only sets the rollout's phase and message. A failure keeps its reason.
func (r *rollout) withStatus(phase contract.RolloutPhase, format string, args ...any) rolloutDecision {
	status := contract.RolloutStatus{Phase: phase, Message: fmt.Sprintf(format, args...), Failure: r.Failure}
	if r.Failure != "" {
		status.Reason = r.Reason
	}
	return rolloutDecision{status: status}
}

// because gives a decision the reason, unless it has that of a failure.
func (d rolloutDecision) because(reason contract.Reason) rolloutDecision {
	if d.status.Failure == "" {
		d.status.Reason = reason
	}
	return d
}

// withStage adds the stage's new state to a decision, if the change makes any difference.
func (r *rollout) withStage(next rolloutDecision, i int, change func(*contract.StageState)) rolloutDecision {
	old := r.Stages[i].StageState
	state := old
	state.Gates = slices.Clone(old.Gates)
	change(&state)
	if state.Phase != old.Phase || !state.StartedAt.Equal(old.StartedAt) || !slices.Equal(state.Gates, old.Gates) {
		next.stage = &contract.StageUpdate{Index: i, StageState: state}
	}
	return next
}

// inPhase returns the positions, within a range of the targets, of those in any of the phases.
func (r *rollout) inPhase(first, count int, phases ...contract.TargetPhase) (positions []int) {
	for i := first; i < first+count; i++ {
		if slices.Contains(phases, r.Targets[i].Phase) {
			positions = append(positions, i)
		}
	}
	return positions
}

func (r *rollout) names(positions []int) string {
	var names []string
	for _, i := range positions {
		names = append(names, r.Targets[i].Object.String())
	}
	return contract.List(names)
}

// decideStage is the way through one stage: gates, the proof of the stage before, updates, gates, and its own proof.
func (r *rollout) decideStage(i int, now time.Time) rolloutDecision {
	stage := r.Stages[i]
	switch {
	case !stage.EndedAt.IsZero() || r.Failure != "":
		return rolloutDecision{done: true}
	case r.view.Ended != nil:
		return rolloutDecision{status: r.RolloutStatus, targets: r.view.Ended}
	}
	if next, failed := r.decideFailure(i, now); failed {
		return next
	}
	switch {
	case r.view.SupersededBy != "":
		return r.supersede(i, now)
	case !r.view.Running:
		return r.notRunning(stage)
	}
	if next, waiting := r.decideGates(i, false, now); waiting {
		return next
	}
	if stage.StartedAt.IsZero() && stage.Count > 0 {
		next := r.withStatus(contract.RolloutProgressing, "Updating the stage %s.", stage.Name)
		return r.onProof(i, r.withStage(next, i, func(s *contract.StageState) { s.Phase, s.StartedAt = contract.StageUpdating, now }))
	}
	if r.unfinished(stage) {
		return r.decideUpdates(i, now)
	}
	if next, waiting := r.decideGates(i, true, now); waiting {
		return next
	}
	phase := contract.StageSucceeded
	if r.inPhase(stage.First, stage.Count, contract.TargetSucceeded) == nil {
		phase = contract.StageSkipped
	}
	return r.onProof(i, r.endStage(i, phase, now))
}

func (r *rollout) unfinished(stage contract.Stage) bool {
	return r.inPhase(stage.First, stage.Count, contract.TargetPending, contract.TargetUpdating) != nil
}

// supersede ends the rollout in favour of a newer one. Updates in flight finish by themselves.
func (r *rollout) supersede(i int, now time.Time) rolloutDecision {
	next := r.endStage(i, contract.StageSuperseded, now)
	next.status = r.withStatus(contract.RolloutSuperseded,
		"The newer rollout %s has taken its place, in the stage %s.", r.view.SupersededBy, r.Stages[i].Name).status
	for _, position := range r.inPhase(0, len(r.Targets), contract.TargetUpdating) {
		update := contract.TargetUpdate{Index: position, Phase: contract.TargetSuperseded, StartedAt: r.Targets[position].StartedAt}
		update.Message = "The rollout ended during its update."
		next.targets = append(next.targets, update)
	}
	return next
}

func (r *rollout) endStage(i int, phase contract.StagePhase, now time.Time) rolloutDecision {
	next := r.withStatus(contract.RolloutProgressing, "The stage %s is over.", r.Stages[i].Name)
	return r.withStage(next, i, func(s *contract.StageState) { s.Phase, s.EndedAt = phase, now })
}

func (r *rollout) fail(i int, now time.Time, reason contract.Reason, failure string) rolloutDecision {
	next := r.endStage(i, contract.StageFailed, now)
	next.status.Reason, next.status.Failure, next.status.Message = reason, failure, failure
	return next
}

func (r *rollout) initialized() rolloutDecision {
	next := r.withStatus(contract.RolloutInitialized, "The changes of %d stacks are pinned.", len(r.Targets))
	if !r.view.Running {
		next.status.Message += describePlans(r.view.Plans) + " Nothing is promoted until spec.state is Run."
	}
	return next
}

// notRunning is the decision while the rollout is not told to run.
func (r *rollout) notRunning(stage contract.Stage) rolloutDecision {
	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetUpdating, contract.TargetRollingBack)
	switch {
	case !r.view.Stopped && r.Failure == "" && r.Stages[0].Phase == contract.StagePending:
		return r.initialized()
	case inFlight != nil:
		return r.withStatus(contract.RolloutStopping, "Stopping in the stage %s, once these have finished: %s.", stage.Name, r.names(inFlight))
	}
	return r.withStatus(contract.RolloutStopped, "Stopped in the stage %s. Goes on with `holdfast rollout resume`.", stage.Name)
}

// decideUpdates keeps up to Concurrency targets of the stage updating. A target starts when its prerequisites are done.
func (r *rollout) decideUpdates(i int, now time.Time) rolloutDecision {
	stage := r.Stages[i]
	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetUpdating)
	next := r.withStuckTargets(stage, inFlight, now, r.withStatus(contract.RolloutProgressing, "Updating the stage %s.", stage.Name))
	room := min(stage.Concurrency-len(inFlight), maxBatch)
	for _, position := range r.inPhase(stage.First, stage.Count, contract.TargetPending) {
		needs := func(phases ...contract.TargetPhase) []int {
			inOtherPhase := func(n int) bool { return !slices.Contains(phases, r.Targets[n].Phase) }
			return slices.DeleteFunc(slices.Clone(r.Targets[position].Needs), inOtherPhase)
		}
		if failed := needs(contract.TargetFailed); len(failed) > 0 {
			// This update is sent alone, since it may be one failure too many for any other target to start.
			message := "Not promoted, as its prerequisites have failed: " + r.names(failed)
			next.targets = []contract.TargetUpdate{{Index: position, Phase: contract.TargetFailed, Message: message}}
			break
		}
		if len(next.targets) < room && len(needs(contract.TargetPending, contract.TargetUpdating)) == 0 {
			next.targets = append(next.targets, contract.TargetUpdate{Index: position, Phase: contract.TargetUpdating, StartedAt: now})
		}
	}
	return r.withStage(next, i, func(s *contract.StageState) { s.Phase = contract.StageUpdating })
}

// overdue returns the targets in flight that are stuck, and when the next will be.
func (r *rollout) overdue(stage contract.Stage, inFlight []int, now time.Time) (stuck []int, next time.Time) {
	for _, i := range inFlight {
		if due := r.Targets[i].StartedAt.Add(stage.StuckAfter); !now.Before(due) {
			stuck = append(stuck, i)
		} else if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return stuck, next
}

// withStuckTargets makes a decision's status name the targets that are stuck, if any. A stuck target fails nothing, and
// the status clears by itself.
func (r *rollout) withStuckTargets(stage contract.Stage, inFlight []int, now time.Time, next rolloutDecision) rolloutDecision {
	stuck, due := r.overdue(stage, inFlight, now)
	if stuck != nil {
		next = r.withStatus(contract.RolloutStuck, "In the stage %s, these have taken over %s: %s. `holdfast why` says what each waits for.",
			stage.Name, stage.StuckAfter, r.names(stuck)).because(contract.ReasonTargetsOverdue)
	}
	next.until = due
	return next
}
