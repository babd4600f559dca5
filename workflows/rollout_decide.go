package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// rolloutDecision says what to record, or else until when to wait.
type rolloutDecision struct {
	status  contract.RolloutStatus
	stage   *contract.StageUpdate
	targets []contract.TargetUpdate
	until   time.Time
	// done says that this part of the rollout is over.
	done bool
}

// withStatus is a decision that only sets the rollout's phase and message.
func (r *rollout) withStatus(phase contract.RolloutPhase, format string, args ...any) rolloutDecision {
	return rolloutDecision{status: contract.RolloutStatus{Phase: phase, Message: fmt.Sprintf(format, args...), Failure: r.Failure}}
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

// decideStage is the way through one stage: gates, updates, gates.
func (r *rollout) decideStage(i int, now time.Time) rolloutDecision {
	stage := r.Stages[i]
	if !stage.EndedAt.IsZero() || r.Failure != "" {
		return rolloutDecision{done: true}
	}
	if r.view.Ended != nil {
		return rolloutDecision{status: r.RolloutStatus, targets: r.view.Ended}
	}
	// A stack of an earlier stage may have failed since that stage ended.
	for earlier, s := range r.Stages[:i+1] {
		failed := r.inPhase(s.First, s.Count, contract.TargetFailed)
		if len(failed) <= s.Tolerated {
			continue
		}
		if earlier < i && s.Phase != contract.StageFailed {
			return r.endStage(earlier, contract.StageFailed, now)
		}
		next := r.fail(i, now, "The stage %s tolerates %d failures, and these have failed: %s.", s.Name, s.Tolerated, r.names(failed))
		if earlier < i && stage.StartedAt.IsZero() {
			next.stage.Phase = contract.StageSkipped
		}
		return next
	}
	if !r.view.Running {
		return r.notRunning(stage)
	}
	if stage.Count == 0 {
		return r.endStage(i, contract.StageSkipped, now)
	}

	if next, waiting := r.decideGates(i, false, now); waiting {
		return next
	}
	unhealthy := r.withStatus(contract.RolloutWaiting, "%s has begun to fail its health checks. Goes on if it recovers.", r.view.Unhealthy)
	if r.view.Unhealthy != "" && stage.StartedAt.IsZero() {
		return unhealthy
	}
	if len(r.inPhase(stage.First, stage.Count, contract.TargetPending, contract.TargetUpdating)) > 0 {
		return r.decideUpdates(i, now)
	}
	if next, waiting := r.decideGates(i, true, now); waiting {
		return next
	}
	if r.view.Unhealthy != "" {
		return unhealthy
	}
	return r.endStage(i, contract.StageSucceeded, now)
}

func (r *rollout) endStage(i int, phase contract.StagePhase, now time.Time) rolloutDecision {
	next := r.withStatus(contract.RolloutProgressing, "The stage %s is over.", r.Stages[i].Name)
	return r.withStage(next, i, func(s *contract.StageState) { s.Phase, s.EndedAt = phase, now })
}

func (r *rollout) fail(i int, now time.Time, format string, args ...any) rolloutDecision {
	next := r.endStage(i, contract.StageFailed, now)
	next.status.Failure = fmt.Sprintf(format, args...)
	next.status.Message = next.status.Failure
	return next
}

func (r *rollout) initialized() rolloutDecision {
	return r.withStatus(contract.RolloutInitialized,
		"The changes of %d stacks are pinned. Nothing is promoted until spec.state is Run.", len(r.Targets))
}

// notRunning is the decision while spec.state is not Run.
func (r *rollout) notRunning(stage contract.Stage) rolloutDecision {
	inFlight := r.inPhase(stage.First, stage.Count, contract.TargetUpdating, contract.TargetRollingBack)
	switch {
	case !r.view.Stopped:
		return r.initialized()
	case inFlight != nil:
		return r.withStatus(contract.RolloutStopping, "Stopping in the stage %s, once these have finished: %s.", stage.Name, r.names(inFlight))
	}
	return r.withStatus(contract.RolloutStopped, "Stopped in the stage %s. Goes on when spec.state is Run.", stage.Name)
}

// decideGates opens the gates on one side of a stage together, and waits until all have passed.
func (r *rollout) decideGates(i int, after bool, now time.Time) (next rolloutDecision, waiting bool) {
	stage, approval := r.Stages[i], r.view.Approval
	side := map[bool]string{false: "Before", true: "After"}[after]
	gates, awaited := slices.Clone(stage.Gates), []string{}
	var until time.Time
	for g := range gates {
		gate := &gates[g]
		if gate.After != after || !gate.PassedAt.IsZero() {
			continue
		}
		waiting = true
		switch end := gate.OpenedAt.Add(gate.Wait); {
		case gate.OpenedAt.IsZero():
			// The status holds whole seconds, and a wait must not come out shorter for that.
			gate.OpenedAt = now.Truncate(time.Second).Add(time.Second)
		case gate.Wait > 0 && now.Before(end):
			until = end
			awaited = append(awaited, "the time to be "+formatTime(end))
		case gate.Wait > 0, approval != nil && approval.Approved:
			gate.PassedAt = now
		case approval != nil && approval.Rejected:
			why := fmt.Sprintf("The StageApproval %s was rejected. %s", approval.Name, approval.Comment)
			return r.fail(i, now, "%s", strings.TrimSpace(why)), true
		case approval != nil:
			awaited = append(awaited, "a decision on the StageApproval "+approval.Name)
		}
	}
	next = r.withStatus(contract.RolloutWaiting, "%s the stage %s, waiting for %s.", side, stage.Name, strings.Join(awaited, " and for "))
	if len(awaited) == 0 {
		next.status = r.RolloutStatus
	}
	next.until = until
	return r.withStage(next, i, func(s *contract.StageState) { s.Phase, s.Gates = contract.StageWaiting, gates }), waiting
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
	return r.withStage(next, i, func(s *contract.StageState) { s.Phase, s.StartedAt = contract.StageUpdating, cmp.Or(s.StartedAt, now) })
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
			stage.Name, stage.StuckAfter, r.names(stuck))
	}
	next.until = due
	return next
}
