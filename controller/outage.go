package controller

import (
	"context"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// probeEvery is how soon the start and the end of an outage are noticed.
const probeEvery = 2 * time.Second

// watchTemporal has every object looked at when Temporal goes, so that those with
// work to do say so, and when it comes back, perhaps with an empty database.
func (c *controller) watchTemporal(ctx context.Context) error {
	answered := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := c.link.probe(ctx)
		if err == nil && !answered {
			c.link.signaller.register(ctx)
		}
		answered = err == nil
		if ctx.Err() != nil || !c.link.noteOutage(err) {
			return
		}
		if err != nil {
			c.log.Error(err, "Temporal does not answer")
		} else {
			c.log.Info("Temporal is back")
			c.sweepSoon()
		}
		c.queue.addAll(ctx)
		c.rollouts.addAll()
	}, probeEvery)
	return nil
}

func (l *link) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := l.temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: l.temporal.Namespace})
	return err
}

// noteOutage reports whether an outage has just begun or ended. It keeps the first
// error, so that conditions are not rewritten for each new wording.
func (l *link) noteOutage(err error) (changed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if (err == nil) == (l.outage == nil) {
		return false
	}
	l.outage, l.available = err, time.Now()
	for ref, state := range l.sent {
		state.checkedAt = time.Time{}
		l.sent[ref] = state
	}
	return true
}
