package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/temporalconn"
)

const logPollInterval = 500 * time.Millisecond

func newLogs(a *app) *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print the engine's output from the run in flight, or else the last",
		Long: `Print the masked tail of the engine's output from the run in flight, or else the
last. It is read from Temporal, through the standard TEMPORAL_* settings, and so
outlasts the object.`,
		Args:              argsAsInUse,
		ValidArgsFunction: a.completeObjects,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.runLogs(cmd.Context(), args[0], follow)
			if cmd.Context().Err() != nil {
				return exitUnfinished
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the object has nothing more to run")
	return cmd
}

func (a *app) runLogs(ctx context.Context, arg string, follow bool) error {
	temporal, err := temporalconn.New(logr.Discard())
	if err != nil {
		return err
	}
	defer temporal.Close()
	workflow, err := a.findWorkflow(ctx, temporal, arg)
	if err != nil {
		return err
	}

	tail := logTail{out: a.out, err: a.err}
	err = pollLogs(ctx, func(ctx context.Context) (done bool, err error) {
		description, err := workflow.describe(ctx)
		if err != nil {
			return false, unreadableTemporal(err)
		}
		attempts, err := workflow.attemptsSince(ctx, description, tail.attempt)
		if err != nil {
			return false, unreadableTemporal(err)
		}
		for _, attempt := range attempts {
			tail.print(attempt)
		}
		return !follow || !busy(description), nil
	})
	if err != nil {
		return err
	}
	if tail.attempt == (attemptID{}) {
		a.err.linef("Temporal has no run of %s.", arg)
	}
	return nil
}

// pollLogs calls read until that is done or fails. An interrupt is how people stop following, and so is no error.
func pollLogs(ctx context.Context, read wait.ConditionWithContextFunc) error {
	err := wait.PollUntilContextCancel(ctx, logPollInterval, true, read)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// findWorkflow asks only Temporal, so that it also finds the workflow of a deleted object.
func (a *app) findWorkflow(ctx context.Context, temporal temporalconn.Client, arg string) (*workflowReader, error) {
	candidates, name, err := parseName(arg)
	if err != nil {
		return nil, err
	}
	namespace, err := a.namespace()
	if err != nil {
		return nil, err
	}
	var found *workflowReader
	for _, kind := range candidates {
		ref := contract.ObjectRef{Kind: kind.Name, Namespace: namespace, Name: name}
		workflow := &workflowReader{client: temporal, id: ref.WorkflowID()}
		_, err := workflow.describe(ctx)
		switch {
		case isMissing(err):
		case err != nil:
			return nil, unreadableTemporal(err)
		case found != nil:
			return nil, fmt.Errorf("%q is ambiguous; say KIND/NAME", arg)
		default:
			found = workflow
		}
	}
	if found == nil {
		return nil, fmt.Errorf("found no workflow of %s in namespace %s; check the name, -n and TEMPORAL_NAMESPACE", arg, namespace)
	}
	return found, nil
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}

func unreadableTemporal(err error) error {
	return fmt.Errorf("cannot read from Temporal: %w; check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, "+
		"or use `why` and `history`, which need only Kubernetes", err)
}

// logTail joins overlapping tails into one stream, with each line once.
type logTail struct {
	out, err printer

	attempt attemptID
	printed int
	ended   bool
}

func (t *logTail) print(a attempt) {
	if a.id != t.attempt {
		*t = logTail{out: t.out, err: t.err, attempt: a.id}
		t.err.linef("--- %s", mask.Plain(a.activity))
	}
	total := max(a.lines, len(a.log))
	first := total - len(a.log)
	if first > t.printed {
		t.err.linef("--- %d lines are not kept", first-t.printed)
	}
	for _, line := range a.log[min(len(a.log), max(0, t.printed-first)):] {
		t.out.linef("%s", mask.Plain(line))
	}
	t.printed = max(t.printed, total)
	if a.ending != "" && !t.ended {
		t.ended = true
		t.err.linef("--- %s", mask.Plain(a.activity+" "+a.ending))
	}
}
