// Package heartbeat tells Temporal that an activity is alive, and how far it has got.
package heartbeat

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// The range of the interval between the heartbeats that reach Temporal. The interval bounds how long a cancel takes to reach
// a run, since a cancel arrives in the answer to a heartbeat.
const (
	// MinInterval is also how often a Sender offers a heartbeat. The SDK holds back all but one in each interval, so the
	// one that it sends is recent, and one that fails is soon repeated.
	MinInterval = time.Second
	// MaxInterval leaves a heartbeat as long again to arrive.
	MaxInterval = contract.HeartbeatTimeout / 2
)

const (
	// maxActive is how many of the steps in flight a heartbeat names.
	maxActive = 8
	// maxTracked and maxText bound what a runner can make the worker keep.
	maxTracked, maxText = 1000, 512
)

// Sender sends one activity's heartbeats. It has a goroutine of its own, because a heartbeat blocks while Temporal is away.
type Sender struct {
	stop context.CancelFunc

	mu    sync.Mutex
	stage string
	done  int
	// active describes the steps in flight, by their resources.
	active map[string]string
	// unreachable hides the runner's stage while that is out of date.
	unreachable string
}

// Start sends heartbeats until Stop. They go on after the activity is cancelled, since stopping a run can take minutes.
func Start(activityCtx context.Context) *Sender {
	uncancelled := context.WithoutCancel(activityCtx)
	ctx, stop := context.WithCancel(uncancelled)
	s := &Sender{stop: stop, active: map[string]string{}}
	go func() {
		_ = wait.PollUntilContextCancel(ctx, MinInterval, false, func(context.Context) (done bool, _ error) {
			activity.RecordHeartbeat(uncancelled, s.Progress())
			return false, nil
		})
	}()
	return s
}

// Stop ends the heartbeats.
func (s *Sender) Stop() { s.stop() }

// Observe adds a runner's message to the progress.
func (s *Sender) Observe(message runnerapi.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch step := message.Step; {
	case message.Stage != nil:
		s.stage, s.done = contract.Clip(message.Stage.Description, maxText), 0
		clear(s.active)
	case step == nil:
	case step.Done:
		s.done++
		delete(s.active, contract.Clip(step.Resource, maxText))
	case len(s.active) < maxTracked:
		s.active[contract.Clip(step.Resource, maxText)] = contract.Clip(step.Action+" "+step.Resource, maxText)
	}
}

// Unreachable says why the runner is not heard, in the place of its stage. No description ends that.
func (s *Sender) Unreachable(description string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreachable = description
}

// Progress returns what the next heartbeat would carry.
func (s *Sender) Progress() contract.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	active := slices.Sorted(maps.Values(s.active))
	return contract.Progress{Stage: cmp.Or(s.unreachable, s.stage), Done: s.done, Active: active[:min(len(active), maxActive)]}
}
