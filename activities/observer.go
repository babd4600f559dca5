package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"holdfast.dev/holdfast/activities/internal/heartbeat"
	"holdfast.dev/holdfast/activities/internal/recorder"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// observer passes what happens in a job to its heartbeats and to its record. It is the job's location.Progress.
type observer struct {
	heartbeats *heartbeat.Sender
	attempt    *recorder.Attempt
}

// observe starts an activity's heartbeats, which the caller must stop, and begins its attempt, which the caller must end.
func (a *activities) observe(activityCtx context.Context, job *runnerapi.Job) observer {
	return observer{heartbeats: heartbeat.Start(activityCtx), attempt: a.recorder.Begin(job)}
}

func (o observer) message(message runnerapi.Message) {
	o.heartbeats.Observe(message)
	o.attempt.Observe(message)
}

// Stage says what the worker itself is busy with.
func (o observer) Stage(description string) {
	o.message(runnerapi.Message{Stage: &runnerapi.Stage{Description: description, At: time.Now()}})
}

// Log adds a line of the worker's own to the run's log.
func (o observer) Log(line string) { o.message(runnerapi.Message{Log: mask.Plain(line) + "\n"}) }

// Unreachable says why the runner is not heard.
func (o observer) Unreachable(description string) { o.heartbeats.Unreachable(description) }

// end ends the attempt. A runner takes a cancel for an interruption, and only the activity's context tells them apart.
func (o observer) end(activityCtx context.Context, ended runnerapi.Result) {
	if ended.Outcome == contract.Interrupted && temporal.IsCanceledError(context.Cause(activityCtx)) {
		ended.Outcome = contract.Cancelled
	}
	o.attempt.End(ended)
}
