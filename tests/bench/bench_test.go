// Package bench measures Holdfast on the local environment. docs/performance.md has the figures.
package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// start starts an environment with the settings that Holdfast ships.
func start(b *testing.B, workerArgs ...string) *harness.World {
	return harness.Start(b, devenv.Options{
		ControllerArgs: []string{"--sweep-interval=" + sweep.String()},
		WorkerArgs:     append([]string{"--log-level=info", "--log-runs=false"}, workerArgs...),
	}).World(b)
}

// series holds samples, in seconds.
type series []float64

func (s series) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s series) median() float64 { return s.quantile(0.5) }

func timed(act func()) float64 {
	began := time.Now()
	act()
	return time.Since(began).Seconds()
}

// table prints rows whose cells are separated by tabs.
func table(rows ...string) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintf(out, "\n%s\n", strings.Join(rows, "\n"))
	_ = out.Flush()
}

// inParallel calls act for each of n, a number of them at once.
func inParallel(n, atOnce int, act func(i int)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error {
			act(i)
			return nil
		})
	}
	_ = group.Wait()
}

// watcher tells, with no polling, when Stacks are ready.
type watcher struct {
	mu sync.Mutex
	// ready holds, by name, the revision at which each is.
	ready   map[string]string
	changed *sync.Cond
}

func watch(b *testing.B, w *harness.World) *watcher {
	watching := &watcher{ready: map[string]string{}}
	watching.changed = sync.NewCond(&watching.mu)
	note := func(object any) {
		stack := object.(*pulumiv1.Stack)
		watching.mu.Lock()
		defer watching.mu.Unlock()
		delete(watching.ready, stack.Name)
		if meta.IsStatusConditionTrue(stack.Status.Conditions, "Ready") && stack.Status.Identity != nil {
			watching.ready[stack.Name] = stack.Status.LastUpdate.LastSuccessfulCommit
		}
		watching.changed.Broadcast()
	}

	objects, err := cache.New(w.Config, cache.Options{Scheme: w.Client.Scheme()})
	require.NoError(b, err)
	informer, err := objects.GetInformer(b.Context(), &pulumiv1.Stack{})
	require.NoError(b, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, object any) { note(object) }})
	require.NoError(b, err)
	go func() { _ = objects.Start(b.Context()) }() // It ends with the benchmark.
	require.True(b, objects.WaitForCacheSync(b.Context()))
	return watching
}

func (w *watcher) await(revision string, names ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range names {
		for w.ready[name] != revision {
			w.changed.Wait()
		}
	}
}

func numbered(prefix string, from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// ended is a worker's log of a run.
type ended struct {
	Message string             `json:"msg"`
	Object  string             `json:"object"`
	Seconds map[string]float64 `json:"seconds"`
}

// runs lists the runs that a worker has ended.
func runs(b *testing.B, w *harness.World, worker string) (all []ended) {
	log, err := os.ReadFile(w.LogPath(worker))
	require.NoError(b, err)
	for line := range bytes.Lines(log) {
		var entry ended
		if json.Unmarshal(line, &entry) == nil && entry.Message == "Run ended" {
			all = append(all, entry)
		}
	}
	return all
}

// used returns the CPU seconds of a process and of its children that have ended, and its resident bytes. It needs Linux.
func used(pid int) (own, children, memory float64) {
	const ticksPerSecond = 100
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := append(strings.Fields(string(stat)), make([]string, 24)...)
	number := func(i int) float64 {
		n, _ := strconv.ParseFloat(fields[i], 64)
		return n
	}
	return (number(13) + number(14)) / ticksPerSecond, (number(15) + number(16)) / ticksPerSecond, number(23) * float64(os.Getpagesize())
}
