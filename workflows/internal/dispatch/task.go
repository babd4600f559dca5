package dispatch

import (
	"math"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

const (
	// PickupTimeout takes a task back from a pool that has no worker. Without it, the task would block every edit and
	// deletion of its object for ever.
	PickupTimeout = 10 * time.Minute
	// stopAllowance is the time, past the run's own limit, for a worker to stop it.
	stopAllowance = time.Hour
	// fetchTimeout is a backstop. The worker gives up on a fetch well before it.
	fetchTimeout = time.Hour
)

// Task is an activity for a pool's workers. Start chooses its task queue.
type Task[Request any] struct {
	pool     string
	activity string
	request  Request
	Options  workflow.ActivityOptions
	// light says that the task never needs a sandbox or a cache.
	light bool
	// Preempted, if set, is asked before each hop whether a signal has since ruled the task out.
	Preempted func() (result contract.Result, ended bool)
	// Outdated, if set, ends a wait for the task's pod as soon as it is true.
	Outdated func() bool
}

// FetchTask downloads a source.
func FetchTask(pool string, request contract.FetchRequest, summary string) Task[contract.FetchRequest] {
	options := taskOptions(request.Object, fetchTimeout, summary)
	return Task[contract.FetchRequest]{pool: pool, activity: contract.FetchActivity, request: request, Options: options}
}

// RunTask leaves a worker time to stop the run at its limit, however long that is.
func RunTask(pool string, request contract.RunRequest, summary string) Task[contract.RunRequest] {
	timeout := min(request.Timeout, math.MaxInt64-stopAllowance) + stopAllowance
	options := taskOptions(request.Object, timeout, summary)
	return Task[contract.RunRequest]{pool: pool, activity: request.Operation.Activity(), request: request, Options: options}
}

// HealthTask runs a stack's health checks.
func HealthTask(pool string, request contract.HealthRequest) Task[contract.HealthRequest] {
	options := taskOptions(request.Object, fetchTimeout, "Check health")
	return Task[contract.HealthRequest]{pool: pool, activity: contract.HealthActivity, request: request, Options: options, light: true}
}

// taskOptions gives an activity one try: every retry is the workflow's decision.
func taskOptions(object contract.ObjectRef, timeout time.Duration, summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		ScheduleToStartTimeout: PickupTimeout,
		StartToCloseTimeout:    timeout,
		HeartbeatTimeout:       contract.HeartbeatTimeout,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
		// Where Temporal has fairness on, one namespace's burst does not starve another's.
		Priority: temporal.Priority{FairnessKey: object.Namespace},
		Summary:  display.EscapeMarkdown(contract.Clip(summary, 120)),
	}
}
