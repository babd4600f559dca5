package rollout

import (
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

const skipAdvice = "`holdfast rollout skip` goes on without it."

// onProof returns a decision that begins or ends the stage, if the change is proven, and else the wait for that.
func (r *rollout) onProof(i int, proven rolloutDecision) rolloutDecision {
	missing, needsPerson := r.missingProof(i)
	if missing == "" {
		proven.onProof = true
		return proven
	}
	phase := contract.RolloutWaiting
	if needsPerson {
		phase = contract.RolloutStuck
	}
	return r.withStatus(phase, "%s", missing).because(contract.ReasonAwaitingProof)
}

// missingProof says why the last stage that has begun, up to stage i, does not prove the change just now. It is empty if
// it does.
func (r *rollout) missingProof(i int) (missing string, needsPerson bool) {
	for _, s := range r.provingStages(i) {
		if overtaken, proven := r.provers(s); !proven {
			return fmt.Sprintf("The stage %s has proven nothing, as a newer rollout has taken over %s. %s",
				r.Stages[s].Name, r.names(overtaken), skipAdvice), true
		}
	}
	switch {
	case r.view.Unproven == "":
		return "", false
	case r.view.NeedsPerson:
		return fmt.Sprintf("The change is not proven, as %s. %s", r.view.Unproven, skipAdvice), true
	}
	return fmt.Sprintf("The change is not yet proven, as %s. Goes on when it is.", r.view.Unproven), false
}

// provingStages returns the stages, up to i, whose updates are over and whose proof no later stage has yet relied on.
func (r *rollout) provingStages(i int) (stages []int) {
	for s := i; s >= 0; s-- {
		if !r.unfinished(r.Stages[s]) {
			stages = append(stages, s)
		}
		if !r.Stages[s].StartedAt.IsZero() {
			break
		}
	}
	return stages
}

// provers reports whether a stage has a target left that proves the change: one at all, and one for each commit that it
// shares with a later stage. People may do without one, by skipping them all by name. If it has not, it returns those
// that should have.
func (r *rollout) provers(s int) (lacking []int, proven bool) {
	stage := r.Stages[s]
	end := stage.First + stage.Count
	later := map[string]bool{}
	for _, position := range r.inPhase(end, len(r.Targets)-end, contract.TargetPending) {
		later[r.Targets[position].Commit] = true
	}
	all, byCommit := make([]int, stage.Count), map[string][]int{}
	for n := range all {
		all[n] = stage.First + n
		commit := r.Targets[all[n]].Commit
		byCommit[commit] = append(byCommit[commit], all[n])
	}
	some := func(positions []int, phase contract.TargetPhase) bool {
		return slices.ContainsFunc(positions, func(p int) bool { return r.Targets[p].Phase == phase })
	}
	unproven := func(positions []int) []int {
		if some(positions, contract.TargetSucceeded) {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(positions), func(p int) bool { return r.Targets[p].SkippedByName })
	}

	mayLack := !some(all, contract.TargetFailed) && (len(later) == 0 || stage.Optional && !some(all, contract.TargetSuperseded))
	switch lacking = unproven(all); {
	case mayLack && !some(all, contract.TargetSucceeded):
		return nil, true
	case len(lacking) > 0 || stage.Count == 0:
		return lacking, false
	}
	for _, position := range all {
		if commit := r.Targets[position].Commit; commit != "" && later[commit] {
			if lacking = unproven(byCommit[commit]); len(lacking) > 0 {
				return lacking, false
			}
			delete(later, commit)
		}
	}
	return nil, true
}

// decideFailure fails the rollout, which is in stage i, if that or an earlier stage has too many failed targets, or can no
// longer prove the change. A stage that a newer rollout has overtaken waits for a person instead.
func (r *rollout) decideFailure(i int, now time.Time) (next rolloutDecision, failed bool) {
	failIn := func(s int, reason contract.Reason, failure string) rolloutDecision {
		if s < i && r.Stages[s].Phase != contract.StageFailed {
			return r.endStage(s, contract.StageFailed, now)
		}
		next := r.fail(i, now, reason, failure)
		if s < i && r.Stages[i].StartedAt.IsZero() {
			next.stage.Phase = contract.StageSkipped
		}
		return next
	}
	for s, stage := range r.Stages[:i+1] {
		if failures := r.inPhase(stage.First, stage.Count, contract.TargetFailed); len(failures) > stage.Tolerated {
			return failIn(s, contract.ReasonTargetsFailed, fmt.Sprintf("The stage %s tolerates %d failures, and these have failed: %s. (%s)",
				stage.Name, stage.Tolerated, r.names(failures), r.view.Failures[s])), true
		}
	}
	for _, s := range r.provingStages(i) {
		lacking, proven := r.provers(s)
		overtaken := slices.ContainsFunc(lacking, func(p int) bool { return r.Targets[p].Phase == contract.TargetSuperseded })
		switch {
		case proven || overtaken:
		case len(lacking) == 0:
			return failIn(s, contract.ReasonUnproven, fmt.Sprintf("The stage %s has no target, and so proves nothing.", r.Stages[s].Name)), true
		default:
			return failIn(s, contract.ReasonUnproven, fmt.Sprintf("The stage %s has not proven the change, as these have failed or gone: %s.",
				r.Stages[s].Name, r.names(lacking))), true
		}
	}
	return rolloutDecision{}, false
}
