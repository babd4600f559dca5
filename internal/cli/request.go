package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
)

const (
	// answerWait is ample for an operator that is running to take a request up.
	answerWait = 30 * time.Second
	// runWait is for the requests that are answered only when an engine has run.
	runWait = time.Hour
)

// prepareFunc checks a request about an object, and asks for confirmation where that is due.
type prepareFunc func(ctx context.Context, o *view.Object, rest []string) (*request.Request, error)

// onRequest makes cmd a command that prepares a request about an object, sends it and prints its answer.
func (a *app) onRequest(cmd *cobra.Command, prepare prepareFunc) *cobra.Command {
	wait := waitFlag(cmd, answerWait)
	return a.onObject(cmd, func(ctx context.Context, o *view.Object, rest []string) error {
		r, err := prepare(ctx, o, rest)
		if err != nil {
			return err
		}
		return a.send(ctx, r, *wait, a.objectWording(o))
	})
}

func waitFlag(cmd *cobra.Command, byDefault time.Duration) *time.Duration {
	return cmd.Flags().Duration("timeout", byDefault, "how long to wait for the request to act; 0 only sends it")
}

// wording is how send speaks of a request.
type wording struct {
	// target names what the request is about.
	target string
	// statusCommand is where the user can look if no answer comes.
	statusCommand string
	describe      func(request.Answer) string
}

// send sends a request, and prints its answer if that comes within wait.
func (a *app) send(ctx context.Context, r *request.Request, wait time.Duration, words wording) error {
	if err := r.Send(ctx); err != nil {
		return err
	}
	if wait <= 0 {
		a.out.linef("%s: the request is sent.", words.target)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answer, err := r.Await(ctx)
	switch {
	case errors.Is(err, view.ErrGaveUp):
		a.err.linef("%s: the request stands, but has had no answer yet; see `%s`.", words.target, words.statusCommand)
		return exitUnfinished
	case err != nil:
		return fmt.Errorf("%s: %w", words.target, err)
	}
	a.out.linef("%s: %s", words.target, words.describe(answer))
	return nil
}

func (a *app) objectWording(o *view.Object) wording {
	return wording{
		target:        view.ShortName(o.Ref),
		statusCommand: a.command(o.Action(view.ShowWhy)),
		describe:      func(answer request.Answer) string { return a.describeAnswer(o, answer) },
	}
}

// describeAnswer words the answer to a request about an object, which is as it was before the request.
func (a *app) describeAnswer(o *view.Object, answer request.Answer) string {
	watch := a.command(o.Action(view.Watch))
	switch answer.Outcome {
	case request.PlanApproved:
		if warnings := view.DescribeWarnings(o.Status.Plan.Warnings); warnings != "" {
			return fmt.Sprintf("plan %s is approved, with its %s; follow it with `%s`.", o.PendingPlan(), warnings, watch)
		}
		return fmt.Sprintf("plan %s is approved; follow it with `%s`.", o.PendingPlan(), watch)
	case request.RunStopping:
		return "the run stops when the resource operations in flight have ended."
	case request.RunCancelled:
		return "the run is cancelled."
	case request.OperationCancelled:
		return fmt.Sprintf("the StackOperation %s is cancelled.", o.Record.Operation.Name)
	case request.RunRequested:
		return fmt.Sprintf("a run is requested; follow it with `%s`.", watch)
	case request.RunBlocked:
		return "a run is requested, but cannot start until this is fixed: " + answer.Problem
	case request.Unlocked:
		return "the next attempt overrides the lock, and starts now."
	case request.Resolved:
		return fmt.Sprintf("settled %d; %d remain.", answer.Settled, answer.Remaining)
	case request.Finalized:
		return fmt.Sprintf("finalized. `%s` shows an administrator what was left.", a.commandLine(a.program, "orphans"))
	case request.ObjectGone:
		return "the object is gone."
	default:
		return string(answer.Outcome)
	}
}
