package queues

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"holdfast.dev/holdfast/activities/internal/heartbeat"
	"holdfast.dev/holdfast/internal/contract"
)

// frontend answers the calls of the SDK's own worker in virtual time. It hands out one task.
type frontend struct {
	handOut sync.Once

	mu             sync.Mutex
	heartbeats     []time.Time
	refuse, cancel bool
}

func (f *frontend) answer(ctx context.Context, _ string, _, reply any, _ *grpc.ClientConn, _ grpc.UnaryInvoker, _ ...grpc.CallOption) error {
	switch reply := reply.(type) {
	case *workflowservice.PollActivityTaskQueueResponse:
		f.handOut.Do(func() {
			reply.TaskToken, reply.ActivityType = []byte("token"), &commonpb.ActivityType{Name: "run"}
			reply.WorkflowExecution, reply.WorkflowType = &commonpb.WorkflowExecution{}, &commonpb.WorkflowType{}
			reply.ScheduledTime, reply.StartedTime = timestamppb.Now(), timestamppb.Now()
			reply.StartToCloseTimeout, reply.HeartbeatTimeout = durationpb.New(time.Hour), durationpb.New(contract.HeartbeatTimeout)
		})
		if reply.TaskToken == nil {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
		}
	case *workflowservice.RecordActivityTaskHeartbeatResponse:
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.refuse {
			return status.Error(codes.PermissionDenied, "the key has been replaced")
		}
		f.heartbeats, reply.CancelRequested = append(f.heartbeats, time.Now()), f.cancel
	}
	return nil
}

// during lets time pass with the given answers, and returns the times of the heartbeats that were taken meanwhile.
func (f *frontend) during(d time.Duration, refuse, cancel bool) []time.Time {
	f.mu.Lock()
	f.heartbeats, f.refuse, f.cancel = nil, refuse, cancel
	f.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.heartbeats
}

// startActivity has a worker with the options start an activity that heartbeats until the test ends.
func startActivity(t *testing.T, options worker.Options) (*frontend, context.Context) {
	t.Helper()
	f, started := &frontend{}, make(chan context.Context)
	temporal, err := client.NewLazyClient(client.Options{
		HostPort: "passthrough:///never-dialled", Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)), WorkerHeartbeatInterval: -1,
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(f.answer)}},
	})
	require.NoError(t, err)
	t.Cleanup(temporal.Close)
	w := worker.New(temporal, "queue", options)
	w.RegisterActivityWithOptions(func(ctx context.Context) error {
		defer heartbeat.Start(ctx).Stop()
		started <- ctx
		<-t.Context().Done()
		return nil
	}, activity.RegisterOptions{Name: "run"})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return f, <-started
}

func TestEveryQueueKeepsToTheHeartbeatInterval(t *testing.T) {
	for _, interval := range []time.Duration{heartbeat.MinInterval, 2 * time.Second, 7500 * time.Millisecond, heartbeat.MaxInterval} {
		for _, queue := range []string{contract.PoolQueue("p"), contract.LightQueue("p"), contract.WorkerQueue("p", "w")} {
			t.Run(interval.String()+" on "+queue, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					options, err := New("p", "w", 1, 1).Options(time.Hour, interval)
					require.NoError(t, err)
					f, ctx := startActivity(t, options[queue])

					require.Len(t, f.during(time.Second, false, false), 1, "the first shows the run at once")
					taken := f.during(10*interval, false, false)
					require.Len(t, taken, 10)

					assert.Empty(t, f.during(interval+5*time.Second, true, false))
					again := f.during(time.Second, false, false)
					require.NotEmpty(t, again, "one that was refused is repeated without waiting for the interval")
					assert.Less(t, again[0].Sub(taken[9]), contract.HeartbeatTimeout)
					require.NoError(t, ctx.Err())

					f.during(interval, false, true)
					assert.Error(t, ctx.Err(), "a cancel arrives within the interval")
					assert.Len(t, f.during(10*interval, false, true), 10, "they go on while the run stops")
				})
			})
		}
	}
}
