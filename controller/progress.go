package controller

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/converter"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

const (
	// progressEvery is also how long a run must last to cost any write for its progress.
	progressEvery = 2 * time.Second
	// progressRound is how many runs are looked at each time. More take turns, so that a burst costs no more.
	progressRound = 4
	runningIndex  = "holdfast.running"
)

// followProgress copies runs' heartbeats into their objects' status, so that
// tenants, who cannot reach Temporal, can watch.
func (c *controller) followProgress(ctx context.Context, mgr manager.Manager) error {
	for _, k := range c.kinds {
		err := mgr.GetFieldIndexer().IndexField(ctx, k.New(), runningIndex, func(object client.Object) []string {
			if newSubject(k, object).record.AttemptInFlight() {
				return []string{"true"}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		last := ""
		wait.UntilWithContext(ctx, func(ctx context.Context) { last = c.copyProgress(ctx, last) }, progressEvery)
		return nil
	}))
}

// copyProgress looks at the runs that come after the last, and returns the new last. It ignores
// errors: the next round has newer progress anyway.
func (c *controller) copyProgress(ctx context.Context, last string) string {
	if c.link.down() {
		return last
	}
	running, _ := c.list(ctx, client.MatchingFields{runningIndex: "true"})
	// One that waits for a worker has no progress, however many there are.
	running = slices.DeleteFunc(running, func(s *subject) bool {
		state, _ := c.link.state(s.ref)
		return state.trouble != nil && state.trouble.Reason != contract.ReasonReplacingWorkflow || time.Since(s.record.Current.StartedAt) < progressEvery
	})
	slices.SortFunc(running, func(a, b *subject) int { return strings.Compare(a.ref.UID, b.ref.UID) })
	next := max(0, slices.IndexFunc(running, func(s *subject) bool { return s.ref.UID > last }))

	var copying sync.WaitGroup
	for _, s := range slices.Concat(running[next:], running[:next])[:min(len(running), progressRound)] {
		last = s.ref.UID
		copying.Go(func() {
			if progress := c.heartbeatOf(ctx, s.ref); progress != nil && !equality.Semantic.DeepEqual(progress, s.Lifecycle().Progress) {
				s.Lifecycle().Progress = progress
				_ = c.writeStatus(ctx, s)
			}
		})
	}
	copying.Wait()
	return last
}

func (c *controller) heartbeatOf(ctx context.Context, ref contract.ObjectRef) *holdfastv1.Progress {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, _ := c.Temporal.Describe(ctx, ref.WorkflowID())
	for _, activity := range described.GetPendingActivities() {
		var progress contract.Progress
		if converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &progress) == nil && progress.Stage != "" {
			return &holdfastv1.Progress{Stage: progress.Stage, Done: progress.Done, Active: progress.Active}
		}
	}
	return nil
}
