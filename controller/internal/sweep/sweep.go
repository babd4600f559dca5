// Package sweep repeats the clean-ups that watches alone cannot ensure, as after a crash or a finalizer that was
// removed by hand.
package sweep

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/controller/internal/queue"
)

// Task is one clean-up. It must be safe to repeat, and to stop after any write.
type Task func(context.Context) error

// Sweeper runs its tasks in order, at an interval and whenever Trigger fires. A task that fails does not stop the
// others.
type Sweeper struct {
	Tasks    []Task
	Interval time.Duration
	Trigger  queue.Trigger
	Log      logr.Logger
}

// Start implements manager.Runnable.
func (s *Sweeper) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.Trigger:
		case <-time.After(s.Interval):
		}
		var err error
		for _, task := range s.Tasks {
			err = errors.Join(err, task(ctx))
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Error(err, "The sweep is incomplete")
		}
	}
}
