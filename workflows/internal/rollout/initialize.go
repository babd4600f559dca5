package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

const (
	// initializeRetry is the wait for a strategy or a worker that is not there yet.
	initializeRetry = 5 * time.Second
	// surveyGap is the first wait between two surveys of a batch of targets. Each later wait is longer, up to maxSurveyGap.
	surveyGap    = 250 * time.Millisecond
	maxSurveyGap = 10 * time.Second
	// A rollout that waits for its sources asks their repositories again after a quarter of the time that it has waited,
	// within these bounds.
	minLookupGap = 30 * time.Second
	maxLookupGap = 10 * time.Minute
	// maxLookupTime is how long an answer to one such question is waited for. It leaves time to hear why none comes.
	maxLookupTime = 2 * contract.LookupPatience
)

// initialize settles on the revisions, pins each target's change, and retains the sources that their origin would not keep.
func (r *rollout) initialize(ctx workflow.Context) error {
	switch {
	case r.Problem != nil && r.Problem.Absent:
		return r.initializeLater(ctx, r.initializing(r.Problem.Message))
	case r.Problem != nil:
		return r.refuse(ctx, r.Problem.Message)
	case r.Phase != "" && r.Phase != contract.RolloutInitializing:
		return r.refresh(ctx)
	}
	// All changes are pinned before any source is fetched, so that they are of one moment.
	if !r.Pinned {
		if err := r.pinAll(ctx); err != nil || r.Phase.Ended() {
			return err
		}
	}
	for batch := range slices.Chunk(r.inPhase(0, len(r.Targets), contract.TargetSelected), maxBatch) {
		if err := r.completePins(ctx, batch); err != nil || r.Phase.Ended() {
			return err
		}
	}
	if err := r.refresh(ctx); err != nil {
		return err
	}
	return r.advance(ctx, r.initialized())
}

func (r *rollout) initializing(message string) rolloutDecision {
	return r.withStatus(contract.RolloutInitializing, "%s", message)
}

func (r *rollout) awaitingSource(why string) rolloutDecision {
	return r.initializing("Waiting for the sources: " + why).because(contract.ReasonAwaitingSource)
}

// show records a decision, unless the status has it already. Either way, it finds out about requests and a deletion.
func (r *rollout) show(ctx workflow.Context, next rolloutDecision) error {
	if next.status == r.RolloutStatus && next.pins == nil {
		return r.refresh(ctx)
	}
	return r.advance(ctx, next)
}

func (r *rollout) initializeLater(ctx workflow.Context, next rolloutDecision) error {
	if err := r.show(ctx, next); err != nil {
		return err
	}
	return cmp.Or(r.pause(ctx, initializeRetry), errContinueAsNew)
}

// pause waits, unless the rollout is cancelled.
func (r *rollout) pause(ctx workflow.Context, d time.Duration) error {
	_, err := workflow.AwaitWithTimeout(ctx, d, r.cancelAsked)
	return err
}

// startOver has all targets surveyed and pinned again, after a while or at a person's request.
func (r *rollout) startOver(ctx workflow.Context, why string) error {
	next := r.awaitingSource(why)
	next.pins = &contract.PinsUpdate{}
	if err := r.show(ctx, next); err != nil {
		return err
	}
	now := workflow.Now(ctx)
	for until := now.Add(max(initializeRetry, min(now.Sub(r.Since)/4, maxLookupGap))); workflow.Now(ctx).Before(until); {
		if err := r.await(ctx, until); err != nil {
			return err
		}
	}
	return errContinueAsNew
}

func (r *rollout) refuse(ctx workflow.Context, why string) error {
	failed := contract.RolloutStatus{Phase: contract.RolloutInitializationFailed, Message: why, Failure: why}
	return r.advance(ctx, rolloutDecision{status: failed})
}

// refuseTargets ends a rollout in which some targets have no change to pin. An automatic one waits for them instead, as
// nobody would start another once they are mended.
func (r *rollout) refuseTargets(ctx workflow.Context, refusals []string) error {
	why := "These have no change that can be pinned: " + contract.List(refusals) + "."
	if r.Automatic {
		return r.startOver(ctx, why+" Goes on when they have, or are skipped.")
	}
	return r.refuse(ctx, why)
}

// pinAll waits until the sources agree, and pins every target's change.
func (r *rollout) pinAll(ctx workflow.Context) error {
	targets, refusals, err := r.awaitSources(ctx)
	if err != nil {
		return err
	} else if refusals != nil {
		return r.refuseTargets(ctx, refusals)
	}

	now := workflow.Now(ctx)
	for batch := range slices.Chunk(targets, maxBatch) {
		request := contract.PinRequest{Rollout: r.Object, At: now}
		for _, t := range batch {
			request.Targets = append(request.Targets, contract.PinTarget{Index: t.position, Commit: t.Head.Commit})
		}
		pinned, err := r.pin(ctx, request)
		if err != nil {
			return err
		}
		for n, answer := range pinned {
			if object := r.Targets[batch[n].position].Object; answer.Pending {
				return r.startOver(ctx, fmt.Sprintf("the source of %s has just moved.", object))
			} else if answer.Refusal != "" {
				refusals = append(refusals, fmt.Sprintf("%s (%s)", object, answer.Refusal))
			}
		}
	}
	if refusals != nil {
		return r.refuseTargets(ctx, refusals)
	}

	next := r.initializing("Pinning the changes.")
	next.pins = &contract.PinsUpdate{At: now, Revisions: revisionsOf(targets)}
	for _, position := range r.inPhase(0, len(r.Targets), contract.TargetPending) { // Their pins have been replaced.
		next.targets = append(next.targets, contract.TargetUpdate{Index: position, Phase: contract.TargetSelected})
	}
	return r.advance(ctx, next)
}

func (r *rollout) pin(ctx workflow.Context, request contract.PinRequest) (pinned []contract.Pinned, err error) {
	err = dispatch.Controller(ctx, contract.PinTargetsActivity, "Pin changes", request).Get(ctx, &pinned)
	return pinned, err
}

// awaitSources surveys the targets until their sources agree, and returns them with the commits to pin. Each workflow
// execution asks the repositories once, and then waits for sources that lag.
func (r *rollout) awaitSources(ctx workflow.Context) (targets []surveyed, refusals []string, err error) {
	began := workflow.Now(ctx)
	askAgain := began.Add(min(max(began.Sub(r.Since)/4, minLookupGap), maxLookupGap))
	batches := len(r.Targets)/maxBatch + 1
	for gap := surveyGap; ; gap = min(2*gap, maxSurveyGap) {
		if targets, err = r.survey(ctx); err != nil {
			return nil, nil, err
		}
		for _, t := range targets {
			if t.Refusal != "" {
				refusals = append(refusals, fmt.Sprintf("%s (%s)", r.Targets[t.position].Object, t.Refusal))
			}
		}
		var next rolloutDecision
		until := askAgain
		if i := slices.IndexFunc(targets, func(t surveyed) bool { return t.Pending }); refusals != nil {
			return nil, refusals, nil
		} else if i >= 0 {
			next = r.initializing(fmt.Sprintf("Looking up the revision of %s.", r.Targets[targets[i].position].Object))
			until = began.Add(maxLookupTime)
		} else if awaited := r.agree(targets); awaited != "" {
			next = r.awaitingSource(awaited)
		} else {
			return targets, nil, nil
		}

		// A rollout that already waits keeps saying why while it asks again.
		if next.status.Reason == "" && r.Reason == contract.ReasonAwaitingSource && gap < maxSurveyGap {
			next.status = r.RolloutStatus
		}
		if err := cmp.Or(r.show(ctx, next), r.pause(ctx, min(gap*time.Duration(batches), minLookupGap))); err != nil {
			return nil, nil, err
		}
		if workflow.Now(ctx).After(until) {
			return nil, nil, errContinueAsNew
		}
	}
}

// survey returns what the source of each target has, without the targets that are gone or skipped.
func (r *rollout) survey(ctx workflow.Context) (targets []surveyed, err error) {
	for s, stage := range r.Stages {
		for batch := range slices.Chunk(r.inPhase(stage.First, stage.Count, contract.TargetSelected, contract.TargetPending), maxBatch) {
			request := contract.SurveyRequest{Rollout: r.Object, Afresh: workflow.GetInfo(ctx).WorkflowExecution.RunID, Targets: batch}
			var answers []contract.Surveyed
			if err := dispatch.Controller(ctx, contract.SurveyTargetsActivity, "Look up revisions", request).Get(ctx, &answers); err != nil {
				return nil, err
			}
			for n, answer := range answers {
				if !answer.Gone {
					targets = append(targets, surveyed{Surveyed: answer, position: batch[n], stage: s})
				}
			}
		}
	}
	return targets, nil
}

// completePins makes a batch of targets Pending, once the workers have fetched the sources that need it.
func (r *rollout) completePins(ctx workflow.Context, batch []int) error {
	request := contract.PinRequest{Rollout: r.Object}
	for _, position := range batch {
		request.Targets = append(request.Targets, contract.PinTarget{Index: position})
	}
	pinned, err := r.pin(ctx, request)
	if err != nil {
		return err
	}
	fetches := make([]*dispatch.Pending, len(batch))
	for n, answer := range pinned {
		if answer.Fetch != nil {
			task := dispatch.FetchTask(answer.Pool, *answer.Fetch, "Fetch the source of "+answer.Fetch.Object.String())
			fetches[n] = dispatch.Start(ctx, task, &dispatch.Affinity{})
			r.calls++
		}
	}

	next := r.initializing("Pinning the changes.")
	for n, answer := range pinned {
		object := r.Targets[batch[n]].Object
		update := contract.TargetUpdate{
			Index: batch[n], Phase: contract.TargetPending, Revision: answer.Revision, Message: answer.Summary, Pinned: &answer.Change,
		}
		switch {
		case answer.Gone:
			update = contract.TargetUpdate{Index: batch[n], Phase: contract.TargetSkipped, Message: contract.NoLongerTarget}
		case answer.Unpinnable != contract.Unpinnable{}:
			return r.startOver(ctx, fmt.Sprintf("%s has lost its pin.", object))
		case fetches[n] != nil:
			result, err := fetches[n].Await(ctx)
			if err != nil {
				return err
			}
			if usable, err := r.checkFetch(ctx, object, answer, result); !usable {
				return err
			}
			update.Pinned.Fetched = true
			update.Pinned.ArtifactSnapshot, update.Pinned.TriggerPathsDigest = result.Fetched.ArtifactSnapshot, result.Fetched.TriggerPathsDigest
		}
		next.targets = append(next.targets, update)
	}
	return r.advance(ctx, next)
}

// checkFetch reports whether a pin's fetch has brought what it needs. If not, it refuses the rollout or tries later.
func (r *rollout) checkFetch(ctx workflow.Context, object contract.ObjectRef, pin contract.Pinned, result contract.Result) (bool, error) {
	about := fmt.Sprintf("Cannot fetch the source of %s. ", object)
	if pin.Fetch.KeepArtifact {
		about = fmt.Sprintf("Cannot retain the source of %s. ", object)
	}
	switch {
	case result.Outcome == contract.Failed && result.Reason == contract.ReasonSourceUnavailable:
		// The commit may have yet to be pushed, or Flux may have collected the artifact for a newer one.
		return false, r.startOver(ctx, about+result.Message)
	case result.Outcome == contract.Failed && result.Reason != contract.ReasonWriteRefused:
		return false, r.refuse(ctx, about+result.Message)
	case result.Outcome != contract.Succeeded:
		return false, r.initializeLater(ctx, r.initializing(about+result.Message+" Trying again."))
	case result.OverBudget:
		return false, r.refuse(ctx, about+"The operator's snapshots have used up --snapshot-budget-bytes, "+
			"and Flux would collect it during the rollout.")
	case pin.Fetch.KeepArtifact && result.Fetched.ArtifactSnapshot == "":
		return false, r.refuse(ctx, about+"It is over --max-snapshot-bytes, and Flux would collect it during the rollout.")
	}
	return true, nil
}
