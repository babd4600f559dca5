package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

func newRollout(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Move held changes through stages and gates",
		// Without Args and RunE, a mistyped subcommand would print the help and succeed.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newRolloutList(a),
		newRolloutStart(a),
		newRolloutStatus(a),
		a.newDecision("approve", "Pass the gate that a rollout waits at", holdfastv1.Approved),
		a.newDecision("reject", "Fail a rollout at the gate that it waits at", holdfastv1.Rejected),
		a.newState("stop", "Promote no more; updates in flight finish", holdfastv1.StopRollout),
		a.newState("resume", "Go on with a rollout that was stopped, or started for review", holdfastv1.RunRollout),
		newRolloutUndo(a),
		a.newTargetRequest("retry", "Try a target that has failed, or is being updated, again now", "is tried again", request.Client.RetryTarget),
		a.newTargetRequest("skip", "Go on without a target, and without its proof", "is skipped", request.Client.SkipTarget),
	)
	return cmd
}

// onRollout makes cmd a command whose first argument names a rollout.
func (a *app) onRollout(cmd *cobra.Command, run func(ctx context.Context, r *holdfastv1.StackRollout, rest []string) error) *cobra.Command {
	cmd.Args = argsAsInUse
	cmd.ValidArgsFunction = a.completeRollouts
	cmd.RunE = a.onCluster(func(ctx context.Context, args []string) error {
		rollout, err := a.findRollout(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, rollout, args[1:])
	})
	return cmd
}

// findRollout returns the rollout that an argument names, with or without its kind.
func (a *app) findRollout(ctx context.Context, arg string) (*holdfastv1.StackRollout, error) {
	namespace, err := a.namespace()
	if err != nil {
		return nil, err
	}
	name, _ := rolloutName(arg)
	return rolloutview.Find(ctx, a.reader, namespace, name)
}

func newRolloutStart(a *app) *cobra.Command {
	var strategy, revision string
	var skipStages []string
	var all, review, rollback bool
	cmd := &cobra.Command{
		Use:   "start NAME",
		Short: "Pin the selected objects' held changes, show them, and begin to promote them",
		Example: "  holdfast rollout start release-42 --strategy waves -l app=shop --rollback\n" +
			"  holdfast rollout start fix --strategy waves -l name=west --skip-stage canary",
		Args: argsAsInUse,
	}
	flags := cmd.Flags()
	flags.StringVar(&strategy, "strategy", "", "the RolloutStrategy to follow")
	flags.StringVarP(&a.selector, "selector", "l", "", "label selector of the objects")
	flags.BoolVar(&all, "all", false, "take every object that accepts the rollout, in any namespace")
	flags.StringVar(&revision, "revision", "", "the commit to promote (default: the newest of the ref that each object follows)")
	flags.StringSliceVar(&skipStages, "skip-stage", nil, "a stage in which the selector may leave no object; may be repeated")
	flags.BoolVar(&review, "review", false, "show the plans, and promote nothing until resume")
	flags.BoolVar(&rollback, "rollback", false, "on failure, return the promoted stacks to the last change that passed its whole rollout")
	_ = cmd.MarkFlagRequired("strategy") // The flag exists.
	wait := waitFlag(cmd, 10*time.Minute)

	cmd.RunE = a.onCluster(func(ctx context.Context, args []string) error {
		selector, err := parseSelector(a.selector)
		if err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		// An empty -l, as from a script's unset variable, selects everything too.
		switch selects := len(selector.MatchExpressions) > 0; {
		case selects && all:
			return errors.New("give -l or --all, not both")
		case !selects && !all:
			return errors.New("give -l to select the objects, or --all for every object that accepts the rollout")
		}
		if flags.Changed("revision") && revision == "" {
			return errors.New("--revision is empty; name a commit, or leave the flag out for the newest")
		}
		spec := holdfastv1.StackRolloutSpec{
			Revision:    revision,
			SkipStages:  skipStages,
			StrategyRef: holdfastv1.StrategyReference{Name: strategy},
			Selector:    selector,
			State:       holdfastv1.RunRollout,
		}
		if review {
			spec.State = holdfastv1.InitializeRollout
		}
		if rollback {
			spec.OnFailure = holdfastv1.RollbackOnFailure
		}
		return a.startRollout(ctx, args[0], spec, *wait)
	})
	return cmd
}

// parseSelector takes every selector that kubectl does. The parser of metav1 refuses !=.
func parseSelector(text string) (selector metav1.LabelSelector, err error) {
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	requirements, err := labels.ParseToRequirements(text)
	for _, r := range requirements {
		operator, known := operators[r.Operator()]
		if !known {
			return selector, fmt.Errorf("%s: a selector cannot compare numbers", r.String())
		}
		requirement := metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted()}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return selector, err
}

func (a *app) startRollout(ctx context.Context, name string, spec holdfastv1.StackRolloutSpec, wait time.Duration) error {
	namespace, err := a.namespace()
	if err != nil {
		return err
	}
	r, err := a.requests.StartRollout(ctx, namespace, name, spec)
	if err != nil {
		return err
	}
	r.OnWait = func(message string) { a.err.linef("%s: %s", name, shortRevision(message)) }
	return a.send(ctx, r, wait, wording{
		target:        name,
		statusCommand: a.rolloutCommand(namespace, name, "status"),
		describe: func(answer request.Answer) string {
			a.printRollout(a.out, answer.Rollout, true)
			a.out.linef("")
			switch resume := a.rolloutCommand(namespace, name, "resume"); {
			case answer.Outcome != request.RolloutPinned:
				return "started; " + a.followRollout(answer.Rollout)
			case rolloutview.PlansToDecide(answer.Rollout).Awaited > 0:
				status := a.rolloutCommand(namespace, name, "status")
				return fmt.Sprintf("pinned; `%s` shows the other plans once they are made. To promote it: `%s`.", status, resume)
			default:
				return fmt.Sprintf("pinned. To promote it: `%s`.", resume)
			}
		},
	})
}
