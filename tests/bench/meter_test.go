package bench

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"holdfast.dev/holdfast/tests/harness"
)

// cost is what one change took.
type cost struct {
	// work is the CPU seconds of the CLI and its providers, and for Holdfast of the controller, worker and runners too.
	work float64
	// operator is the part of work that the controller and the worker spent themselves.
	operator, temporal, apiServer float64
	wall                          float64
	commands                      []string
}

// meter holds the costs of each kind of change.
type meter struct {
	w     *harness.World
	cli   *countedCLI
	costs map[string][]cost
}

// byHand measures the commands that act runs, which are this process's only children to end meanwhile.
func (m *meter) byHand(name string, act func()) {
	m.measure(name, act, func() (work, operator float64) {
		_, children, _ := used(os.Getpid())
		return children, 0
	})
}

func (m *meter) byHoldfast(name string, act func()) {
	m.measure(name, act, func() (work, operator float64) {
		// A runner's time, with that of its CLIs and providers, is added to the worker's only once it has ended.
		m.w.Await("the worker to be idle", func() error {
			runners := m.w.Runners(m.w.Worker)
			return harness.Unless(len(runners) == 0, "it has the runners %v", runners)
		})
		controller, itsChildren, _ := used(m.w.Controller.PID())
		worker, runners, _ := used(m.w.Worker.PID())
		return controller + itsChildren + worker + runners, controller + worker
	})
}

func (m *meter) measure(name string, act func(), read func() (work, operator float64)) {
	sample := func() (c cost) {
		c.work, c.operator = read()
		c.temporal, _, _ = used(m.w.Temporal.PID())
		c.apiServer, _, _ = used(m.w.APIServer.PID())
		c.commands = m.cli.take()
		return c
	}
	before := sample()
	wall := timed(act)
	after := sample()
	m.costs[name] = append(m.costs[name], cost{
		work: after.work - before.work, operator: after.operator - before.operator, temporal: after.temporal - before.temporal,
		apiServer: after.apiServer - before.apiServer, wall: wall, commands: after.commands,
	})
}

func (m *meter) median(name string, of func(cost) float64) float64 {
	var samples series
	for _, c := range m.costs[name] {
		samples = append(samples, of(c))
	}
	return samples.median()
}

func (m *meter) report() {
	work := func(c cost) float64 { return c.work }
	withServers := func(c cost) float64 { return c.work + c.temporal + c.apiServer }
	count := func(command string) func(cost) float64 {
		return func(c cost) float64 {
			return float64(len(slices.DeleteFunc(slices.Clone(c.commands), func(other string) bool { return other != command })))
		}
	}

	ratios := []string{fmt.Sprintf("%s, median CPU seconds of %d\tby hand\tHoldfast\tratio\twith the servers\tto a bare apply\tplans\tshows",
		*terraformCLI, *terraformRounds)}
	for _, name := range []string{"automatic", "approved", "unchanged"} {
		ours, byHand := m.median(name, work), name+" by hand"
		ratios = append(ratios, fmt.Sprintf("%s\t%.1f\t%.1f\t%.2f\t%.2f\t%.2f\t%.0f\t%.0f", name, m.median(byHand, work), ours,
			ours/m.median(byHand, work), m.median(name, withServers)/m.median(byHand, withServers), ours/m.median("bare", work),
			m.median(name, count("plan")), m.median(name, count("show"))))
	}
	table(ratios...)

	parts := []string{"median seconds\tCPU\tof it controller and worker\tTemporal\tAPI server\twall\tcommands of the last round"}
	for _, name := range slices.Sorted(maps.Keys(m.costs)) {
		parts = append(parts, fmt.Sprintf("%s\t%.1f\t%.2f\t%.2f\t%.2f\t%.1f\t%s", name, m.median(name, work),
			m.median(name, func(c cost) float64 { return c.operator }), m.median(name, func(c cost) float64 { return c.temporal }),
			m.median(name, func(c cost) float64 { return c.apiServer }), m.median(name, func(c cost) float64 { return c.wall }),
			strings.Join(m.costs[name][*terraformRounds-1].commands, " ")))
	}
	table(parts...)
}
