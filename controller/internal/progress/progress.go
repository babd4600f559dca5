// Package progress copies the heartbeats of runs into their objects' status, so that tenants, who cannot reach
// Temporal, can watch.
package progress

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
)

const (
	// interval is the time between rounds, and also how long a run must last to cost any write for its progress.
	interval = 2 * time.Second
	// runsPerRound bounds a round. More runs than that take turns, so that a burst costs no more.
	runsPerRound = 4
)

// Copier copies progress. It ignores errors, since the next round has newer progress anyway.
type Copier struct {
	Objects   *object.Store
	Workflows *workflow.Client
	Status    *status.Writer

	// lastUID is that of the object with which the last round ended.
	lastUID string
}

// Start implements manager.Runnable.
func (c *Copier) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, c.round, interval)
	return nil
}

func (c *Copier) round(ctx context.Context) {
	if c.Workflows.Outage() != nil {
		return
	}
	running, _ := c.Objects.List(ctx, object.Running())
	running = slices.DeleteFunc(running, func(o *object.Object) bool {
		// A run that waits for a worker has no progress, and many such runs would starve the others.
		trouble := c.Workflows.State(o.Ref).Trouble
		waiting := trouble != nil && trouble.Reason != contract.ReasonReplacingWorkflow
		return waiting || time.Since(o.Record.Current.StartedAt) < interval
	})
	slices.SortFunc(running, func(a, b *object.Object) int { return strings.Compare(a.Ref.UID, b.Ref.UID) })
	next := max(0, slices.IndexFunc(running, func(o *object.Object) bool { return o.Ref.UID > c.lastUID }))

	var copying sync.WaitGroup
	for _, o := range slices.Concat(running[next:], running[:next])[:min(len(running), runsPerRound)] {
		c.lastUID = o.Ref.UID
		copying.Go(func() { c.copy(ctx, o) })
	}
	copying.Wait()
}

func (c *Copier) copy(ctx context.Context, o *object.Object) {
	heartbeat := c.Workflows.Progress(ctx, o.Ref)
	if heartbeat == nil {
		return
	}
	latest := &holdfastv1.Progress{Stage: heartbeat.Stage, Done: heartbeat.Done, Active: heartbeat.Active}
	if !equality.Semantic.DeepEqual(latest, o.Status().Progress) {
		_ = c.Status.WriteProgress(ctx, o, latest)
	}
}
