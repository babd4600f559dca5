package bench

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/harness"
)

// backlog counts the tasks that wait for a sandbox. The pool's other queues hold none for longer than a redirect takes.
func backlog(b *testing.B, w *harness.World) int64 {
	described, err := w.Workflows.WorkflowService().DescribeTaskQueue(b.Context(), &workflowservice.DescribeTaskQueueRequest{
		Namespace: "default", TaskQueue: &taskqueuepb.TaskQueue{Name: contract.PoolQueue("")}, TaskQueueType: enumspb.TASK_QUEUE_TYPE_ACTIVITY, ReportStats: true,
	})
	require.NoError(b, err)
	return described.GetStats().GetApproximateBacklogCount()
}

// BenchmarkQueueing measures who goes first when a worker's slots are all taken.
func BenchmarkQueueing(b *testing.B) {
	const slots, checks = 2, 500
	w := start(b, fmt.Sprint("--concurrency=", slots))
	ready := watch(b, w)
	revision := 1
	commit := func(tenant *harness.World, name string) string {
		revision++
		took := timed(func() {
			tenant.Program(name, harness.Things{"thing": fmt.Sprint(revision)})
			ready.await(fmt.Sprint(revision), name)
		})
		return fmt.Sprintf("%.1f", took)
	}
	quiet := w.World(b)
	quiet.Deploy("probe", harness.Things{"thing": "1"})
	rows := []string{"A commit, to Ready\tseconds\ttasks queued before\tand after", "On an idle worker\t" + commit(quiet, "probe")}
	behind := func(what string, queued int64) {
		w.Await("a queue", func() error { return harness.Unless(backlog(b, w) >= queued, "%d wait", backlog(b, w)) })
		before, took := backlog(b, w), commit(quiet, "probe")
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%d", what, took, before, backlog(b, w)))
	}

	crowd := numbered("crowd", 0, burst)
	inParallel(burst, engines, func(i int) {
		w.Program(crowd[i], harness.Things{"thing": "1"})
		w.Stack(crowd[i])
	})
	w.Await("the first of the burst", func() error { return harness.Unless(len(w.Cloud.Things()) > 0, "there is none") })
	behind("Behind another namespace's 40 new Stacks", burst/2)
	ready.await("1", crowd...)

	// These have no state, but a check needs an engine to find that out. Most are still queued at the end.
	w.Kill(w.Controller)
	idle := numbered("idle", 0, checks+100)
	inherit(b, w, idle)
	w.Revive(w.Controller)
	ready.await("1", idle...)
	inParallel(len(idle), engines, func(i int) {
		w.Edit(idle[i], func(s *pulumiv1.StackSpec) { s.DriftDetection = &holdfastv1.DriftDetection{Interval: "1s"} })
	})
	awaitQuiet(w, len(idle))
	w.Await("every check to be queued or done", func() error {
		waiting := backlog(b, w)
		time.Sleep(5 * time.Second) // The queue shrinks only once nothing more is being added.
		return harness.Unless(backlog(b, w) < waiting, "%d wait", waiting)
	})
	behind("Behind 500 drift checks", checks)
	table(rows...)
}

// BenchmarkTwoWorkers counts who runs what of a burst.
func BenchmarkTwoWorkers(b *testing.B) {
	w := start(b, "--concurrency=2")
	second, err := w.AddWorker(b.Context())
	require.NoError(b, err)
	ready, names := watch(b, w), numbered("stack", 0, burst)
	inParallel(burst, engines, func(i int) {
		w.Program(names[i], harness.Things{names[i]: "1"})
		w.Stack(names[i])
	})
	ready.await("1", names...)
	table(fmt.Sprintf("Runs of %d Stacks on the first worker\t%d", burst, len(runs(b, w, "worker"))),
		fmt.Sprintf("  on the second\t%d", len(runs(b, w, second.Name()))), fmt.Sprintf("Writes to the cloud\t%d", len(w.Writes())))
}

// BenchmarkLarge deploys and destroys a stack of many resources, and one of a large source.
func BenchmarkLarge(b *testing.B) {
	const resources, sourceBytes = 1000, 200 << 20
	w := start(b)
	ready := watch(b, w)
	many := harness.Things{}
	for _, name := range numbered("thing", 0, resources) {
		many[name] = "1"
	}
	noise := make([]byte, sourceBytes)
	_, _ = rand.Read(noise) // It never fails.
	revision := w.Source("large", map[string]string{"Pulumi.yaml": harness.Things{"thing": "1"}.ProjectFile("large"), "noise": string(noise)}).Revision

	w.Program("many", many)
	bare := floor{b, w, b.TempDir()}
	bare.write("many", many)
	bare.pulumi("many", "stack", "init")
	rows := []string{"seconds\tto Ready\tto gone", fmt.Sprintf("1,000 resources, the bare CLI\t%.1f\t%.1f",
		timed(func() { bare.pulumi("many", "up", "--yes", "--skip-preview") }), timed(func() { bare.pulumi("many", "destroy", "--yes", "--skip-preview") }))}
	for _, c := range []struct {
		what, name, revision string
		edit                 func(*pulumiv1.StackSpec)
	}{
		{"1,000 resources", "many", "1", func(*pulumiv1.StackSpec) {}},
		{"A 200 MiB source", "large", revision, func(s *pulumiv1.StackSpec) {
			s.ProgramRef, s.FluxSource = nil, &pulumiv1.FluxSource{}
			s.FluxSource.SourceRef.APIVersion, s.FluxSource.SourceRef.Kind, s.FluxSource.SourceRef.Name = harness.FluxAPIVersion, "GitRepository", "large"
		}},
	} {
		deployed := timed(func() {
			w.Stack(c.name, c.edit)
			ready.await(c.revision, c.name)
		})
		rows = append(rows, fmt.Sprintf("%s\t%.1f\t%.1f", c.what, deployed, timed(func() { w.Run("kubectl", "delete", "stack", c.name) })))
		assert.Empty(b, w.Names())
	}
	table(append(rows, fmt.Sprintf("The worker's memory afterwards, MiB\t%.0f", measure(w).memory[1]/(1<<20)))...)
}
