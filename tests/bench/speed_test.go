package bench

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	historypb "go.temporal.io/api/history/v1"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

var (
	rounds = flag.Int("rounds", 20, "How often one stack is created and edited.")
	bursts = flag.Int("bursts", 5, "How often forty are created at once.")
)

const (
	burst = 40
	// engines is a worker's default concurrency, which the bare CLI gets too.
	engines = 8
)

// floor is the bare CLI, on a file backend of its own.
type floor struct {
	b   *testing.B
	w   *harness.World
	dir string
}

func (f floor) pulumi(project string, args ...string) {
	cmd := f.w.Command("pulumi", append(args, "--non-interactive", "--stack", "dev")...)
	cmd.Dir = filepath.Join(f.dir, project)
	cmd.Env = append(cmd.Env, "PULUMI_BACKEND_URL=file://"+f.dir, "PULUMI_CONFIG_PASSPHRASE=", "LOCALCLOUD_ENDPOINT="+f.w.Cloud.URL)
	output, err := cmd.CombinedOutput()
	assert.NoError(f.b, err, string(output))
}

func (f floor) write(project string, things harness.Things) {
	assert.NoError(f.b, os.MkdirAll(filepath.Join(f.dir, project), 0o700))
	assert.NoError(f.b, os.WriteFile(filepath.Join(f.dir, project, "Pulumi.yaml"), []byte(things.ProjectFile(project)), 0o600))
}

func (f floor) create(project string) {
	f.write(project, harness.Things{"thing": "1"})
	f.pulumi(project, "stack", "init")
	f.pulumi(project, "up", "--yes", "--skip-preview")
}

func (f floor) edit(project string) {
	f.write(project, harness.Things{"thing": "2"})
	f.pulumi(project, "up", "--yes", "--skip-preview")
}

// BenchmarkSpeed measures Holdfast and the bare CLI in turn, on one program.
func BenchmarkSpeed(b *testing.B) {
	w := start(b)
	bare, ready := floor{b, w, b.TempDir()}, watch(b, w)
	create := func(names ...string) float64 {
		for _, name := range names {
			w.Program(name, harness.Things{"thing": "1"})
		}
		return timed(func() {
			inParallel(len(names), engines, func(i int) { w.Stack(names[i]) })
			ready.await("1", names...)
		})
	}
	bare.create("warm")
	create("warm")

	var ours, theirs [3]series
	steps, cpu := [2]breakdown{{}, {}}, breakdown{}
	for _, name := range numbered("one", 0, *rounds) {
		theirs[0] = append(theirs[0], timed(func() { bare.create(name) }))
		ours[0] = append(ours[0], create(name))
		steps[0].add(b, w, name, ours[0][len(ours[0])-1])

		theirs[1] = append(theirs[1], timed(func() { bare.edit(name) }))
		ours[1] = append(ours[1], timed(func() {
			w.Program(name, harness.Things{"thing": "2"})
			ready.await("2", name)
		}))
		steps[1].add(b, w, name, ours[1][len(ours[1])-1])
	}
	for round := range *bursts {
		names := numbered("many", round*burst, (round+1)*burst)
		_, before, _ := used(os.Getpid())
		theirs[2] = append(theirs[2], timed(func() { inParallel(burst, engines, func(i int) { bare.create(names[i]) }) }))
		_, after, _ := used(os.Getpid())
		cpu["The bare CLI"] = append(cpu["The bare CLI"], after-before)

		earlier := cpuOf(w)
		ours[2] = append(ours[2], create(names...))
		for name, seconds := range cpuOf(w) {
			cpu[name] = append(cpu[name], seconds-earlier[name])
		}
	}

	rows := []string{comparisonHeading}
	for i, what := range []string{"New Stack", "Program edited", "40 new Stacks"} {
		if len(ours[i]) > 0 {
			rows = append(rows, comparison(what, theirs[i], ours[i]))
		}
	}
	table(rows...)
	rows = []string{"median milliseconds\tNew Stack\tProgram edited"}
	for _, step := range slices.Sorted(maps.Keys(steps[0])) {
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.0f", step, 1000*steps[0][step].median(), 1000*append(steps[1][step], 0).median()))
	}
	table(rows...)
	rows = []string{"median CPU seconds\t40 new Stacks"}
	for _, name := range slices.Sorted(maps.Keys(cpu)) {
		rows = append(rows, fmt.Sprintf("%s\t%.1f", name, cpu[name].median()))
	}
	table(rows...)
}

const comparisonHeading = "seconds\tn\tbare median\tp95\tHoldfast median\tp95\tratio of medians"

func comparison(what string, bare, ours series) string {
	return fmt.Sprintf("%s\t%d\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f",
		what, len(ours), bare.median(), bare.quantile(0.95), ours.median(), ours.quantile(0.95), ours.median()/bare.median())
}

func cpuOf(w *harness.World) map[string]float64 {
	seconds := map[string]float64{}
	for _, p := range []*devenv.Process{w.APIServer, w.Temporal, w.Controller, w.Worker} {
		seconds[p.Name()], seconds["runners and their engines"], _ = used(p.PID())
	}
	return seconds
}

// breakdown holds the time of each step of many runs.
type breakdown map[string]series

// add takes apart a stack's last run, by its workflow's history and its worker's log.
func (steps breakdown) add(b *testing.B, w *harness.World, name string, total float64) {
	scheduled, took := map[int64]*historypb.HistoryEvent{}, map[string]float64{}
	for _, history := range w.Histories(name) {
		for _, event := range history.GetEvents() {
			scheduled[event.GetEventId()] = event
			if completed := event.GetActivityTaskCompletedEventAttributes(); completed != nil {
				began := scheduled[completed.GetScheduledEventId()]
				took[began.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()] = event.GetEventTime().AsTime().Sub(began.GetEventTime().AsTime()).Seconds()
			}
		}
	}
	for i, activity := range []string{"Fetch", "Begin", "Apply", "Report"} {
		step := fmt.Sprint(i+1, " ", activity)
		steps[step], total = append(steps[step], took[activity]), total-took[activity]
	}
	const rest = "5 Watches, snapshots and workflow tasks"
	steps[rest] = append(steps[rest], total)

	all := runs(b, w, "worker")
	for stage, seconds := range all[len(all)-1].Seconds {
		steps["3 Apply: "+stage] = append(steps["3 Apply: "+stage], seconds)
	}
}
