package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// initializeRetry is the wait for a strategy, a revision or a worker that is not there yet.
const initializeRetry = 5 * time.Second

// initialize pins each target's change, and retains the sources that their origin would not keep.
func (r *rollout) initialize(ctx workflow.Context) error {
	switch {
	case r.Problem != nil && r.Problem.Absent:
		return r.initializeLater(ctx, r.Problem.Message)
	case r.Problem != nil:
		return r.refuse(ctx, r.Problem.Message)
	case r.Phase != "" && r.Phase != contract.RolloutInitializing:
		return r.send(ctx, contract.RolloutUpdate{Object: r.Object, After: r.Step})
	}

	// All changes are pinned before any source is retained, so that they are of one moment.
	pinned, err := r.pin(ctx)
	if err != nil {
		return err
	}
	if refusal := r.refusal(pinned); refusal != "" {
		return r.refuse(ctx, refusal)
	}
	if i := slices.IndexFunc(pinned, func(f contract.Pinned) bool { return f.Pending }); i >= 0 {
		return r.initializeLater(ctx, fmt.Sprintf("Looking up the revision of %s.", r.Targets[i].Object))
	}
	for batch := range slices.Chunk(r.inPhase(0, len(r.Targets), contract.TargetSelected), maxBatch) {
		if err := r.retain(ctx, batch, pinned); err != nil || r.Phase.Ended() {
			return err
		}
	}
	return r.advance(ctx, r.initialized())
}

func (r *rollout) initializing(message string) rolloutDecision {
	return r.withStatus(contract.RolloutInitializing, "%s", message)
}

func (r *rollout) initializeLater(ctx workflow.Context, why string) error {
	if next := r.initializing(why); next.status != r.RolloutStatus {
		if err := r.advance(ctx, next); err != nil {
			return err
		}
	}
	return cmp.Or(workflow.Sleep(ctx, initializeRetry), errContinueAsNew)
}

func (r *rollout) refuse(ctx workflow.Context, why string) error {
	failed := contract.RolloutStatus{Phase: contract.RolloutInitializationFailed, Message: why, Failure: why}
	return r.advance(ctx, rolloutDecision{status: failed})
}

// pin has the controller pin every target's change, and returns the answers by position.
func (r *rollout) pin(ctx workflow.Context) (all []contract.Pinned, err error) {
	for batch := range slices.Chunk(r.Targets, maxBatch) {
		request := contract.PinRequest{Rollout: r.Object}
		for _, t := range batch {
			request.Targets = append(request.Targets, t.Object)
		}
		var pinned []contract.Pinned
		if err := askController(ctx, contract.PinTargetsActivity, "Pin changes", request).Get(ctx, &pinned); err != nil {
			return nil, err
		}
		all = append(all, pinned...)
	}
	return all, nil
}

// refusal says why the rollout cannot start: a target has no change to pin, or a new commit came between the pins of
// two targets that follow one source. It is empty if the rollout can start.
func (r *rollout) refusal(pinned []contract.Pinned) string {
	var refusals []string
	first := map[string]int{}
	for i, f := range pinned {
		switch other, seen := first[f.Stream]; {
		case f.Refusal != "":
			refusals = append(refusals, fmt.Sprintf("%s (%s)", r.Targets[i].Object, f.Refusal))
		case f.Stream == "":
		case !seen:
			first[f.Stream] = i
		case pinned[other].Revision != f.Revision:
			return fmt.Sprintf("%s has revision %s and %s has %s, as their source has just moved. Start another rollout.",
				r.Targets[other].Object, pinned[other].Revision, r.Targets[i].Object, f.Revision)
		}
	}
	if refusals == nil {
		return ""
	}
	return "These have no change that can be pinned: " + contract.List(refusals) + "."
}

// retain makes a batch of targets Pending, once the workers have kept their sources.
func (r *rollout) retain(ctx workflow.Context, batch []int, pinned []contract.Pinned) error {
	fetches := map[int]*dispatched{}
	for _, i := range batch {
		if f := pinned[i]; f.RetainSource != nil {
			fetches[i] = dispatch(ctx, fetchTask(f.Pool, *f.RetainSource, "Retain the source of "+f.RetainSource.Object.String()), &affinity{})
			r.calls++
		}
	}

	next := r.initializing("Pinning the changes.")
	for _, i := range batch {
		update := contract.TargetUpdate{Index: i, Phase: contract.TargetPending, Revision: pinned[i].Revision, Message: pinned[i].Summary}
		if pinned[i].Gone {
			update.Phase = contract.TargetSkipped
		}
		if pending, fetching := fetches[i]; fetching {
			result, err := pending.await(ctx)
			about := fmt.Sprintf("Cannot retain the source of %s. ", r.Targets[i].Object)
			switch {
			case err != nil:
				return err
			case result.Outcome == contract.Failed && result.Reason != contract.ReasonWriteRefused:
				return r.refuse(ctx, about+result.Message)
			case result.Outcome != contract.Succeeded:
				return r.initializeLater(ctx, about+result.Message+" Trying again.")
			case result.OverBudget:
				return r.refuse(ctx, about+"The operator's snapshots have used up --snapshot-budget-bytes, "+
					"and Flux would collect it during the rollout.")
			case result.Fetched.ArtifactSnapshot == "":
				return r.refuse(ctx, about+"It is over --max-snapshot-bytes, and Flux would collect it during the rollout.")
			}
			update.ArtifactSnapshot = result.Fetched.ArtifactSnapshot
		}
		next.targets = append(next.targets, update)
	}
	return r.advance(ctx, next)
}
