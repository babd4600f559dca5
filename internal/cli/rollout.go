package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

var (
	rolloutResource  = holdfastv1.GroupVersion.WithResource("stackrollouts")
	approvalResource = holdfastv1.GroupVersion.WithResource("stageapprovals")
)

func newRollout(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Move the changes that stacks hold through stages and gates",
		// Without these, a mistyped subcommand would print the help and succeed.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newRolloutStart(a),
		newRolloutStatus(a),
		a.newDecision("approve", "Pass the gate that a run waits at", holdfastv1.Approved),
		a.newDecision("reject", "Fail a run at the gate that it waits at", holdfastv1.Rejected),
		a.newState("stop", "Release no more; updates in flight finish", holdfastv1.StopRollout),
		a.newState("resume", "Go on with a run that was stopped, or started for review", holdfastv1.RunRollout),
	)
	return cmd
}

// onRollout makes cmd a command whose first argument names a run.
func (a *app) onRollout(cmd *cobra.Command, act func(ctx context.Context, run *holdfastv1.StackRollout, rest []string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = argsAsInUse, cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		namespace, err := a.namespace()
		if err != nil {
			return err
		}
		var run holdfastv1.StackRollout
		raw, err := a.getRaw(cmd.Context(), rolloutResource, namespace, args[0])
		if err == nil {
			err = decodePlain(raw, &run)
		}
		if err != nil {
			return err
		}
		return act(cmd.Context(), &run, args[1:])
	}
	return cmd
}

func (a *app) rolloutCommand(run *holdfastv1.StackRollout, verb string, args ...string) string {
	return a.commandLine(a.program, slices.Concat([]string{"rollout", verb, run.Name}, args, []string{"-n", run.Namespace})...)
}

func newRolloutStart(a *app) *cobra.Command {
	var strategy string
	var all, review, rollback bool
	cmd := &cobra.Command{
		Use:     "start NAME",
		Short:   "Freeze what the selected stacks hold, show it, and begin to release it",
		Example: "  holdfast rollout start release-42 --strategy waves -l app=shop --rollback",
		Args:    argsAsInUse,
	}
	flags := cmd.Flags()
	flags.StringVar(&strategy, "strategy", "", "the RolloutStrategy to follow")
	flags.StringVarP(&a.selector, "selector", "l", "", "label selector of the stacks")
	flags.BoolVar(&all, "all", false, "take every stack that accepts the run, in any namespace")
	flags.BoolVar(&review, "review", false, "release nothing until resume")
	flags.BoolVar(&rollback, "rollback", false, "on failure, return the touched stacks to what they last ran successfully")
	_ = cmd.MarkFlagRequired("strategy") // The flag exists.
	wait := waitFlag(cmd, 10*time.Minute)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selector, err := parseSelector(a.selector)
		if err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		// An empty -l, as from a script's unset variable, selects everything too.
		switch selects := len(selector.MatchExpressions) > 0; {
		case selects && all:
			return errors.New("give -l or --all, not both")
		case !selects && !all:
			return errors.New("give -l to select the stacks, or --all to release what every stack that accepts the run holds")
		}
		spec := holdfastv1.StackRolloutSpec{StrategyRef: holdfastv1.StrategyReference{Name: strategy}, Selector: selector, State: holdfastv1.RunRollout}
		if review {
			spec.State = holdfastv1.InitializeRollout
		}
		if rollback {
			spec.OnFailure = holdfastv1.RollbackOnFailure
		}
		return a.startRollout(cmd.Context(), args[0], spec, *wait)
	}
	return cmd
}

// parseSelector takes all that kubectl does; metav1's own parser refuses !=.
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
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted()})
	}
	return selector, err
}

func (a *app) startRollout(ctx context.Context, name string, spec holdfastv1.StackRolloutSpec, wait time.Duration) error {
	namespace, err := a.namespace()
	if err != nil {
		return err
	}
	// A run would wait for it, which at a terminal is more likely a slip.
	if _, err := a.getRaw(ctx, holdfastv1.GroupVersion.WithResource("rolloutstrategies"), namespace, spec.StrategyRef.Name); apierrors.IsNotFound(err) {
		return err
	}
	run := &holdfastv1.StackRollout{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackRollout"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec,
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(run)
	if err != nil {
		return err
	}
	client, err := a.client()
	if err != nil {
		return err
	}
	created, err := client.Resource(rolloutResource).Namespace(namespace).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return advise(err)
	}

	run.UID = created.GetUID()
	return a.await(ctx, name, wait, a.rolloutCommand(run, "status"), func(ctx context.Context) (string, error) {
		err := a.followRollout(ctx, run, func() (bool, error) {
			return run.Status.Phase != "" && run.Status.Phase != string(contract.RolloutInitializing), nil
		})
		switch {
		case err != nil:
			return "", err
		case run.Status.Phase == string(contract.RolloutRefused):
			return "", errors.New(run.Status.Message)
		}
		a.printRollout(a.out, run, true)
		if spec.State == holdfastv1.InitializeRollout {
			return fmt.Sprintf("frozen. To release it: `%s`.", a.rolloutCommand(run, "resume")), nil
		}
		return fmt.Sprintf("started; follow it with `%s`.", a.rolloutCommand(run, "status", "--watch")), nil
	})
}

// followRollout keeps run current, and calls seen at each change until that is done.
func (a *app) followRollout(ctx context.Context, run *holdfastv1.StackRollout, seen func() (done bool, err error)) error {
	return a.follow(ctx, rolloutResource, run.DeepCopy(), func(raw *unstructured.Unstructured) (bool, error) {
		*run = holdfastv1.StackRollout{}
		if err := decodePlain(raw, run); err != nil {
			return false, err
		}
		return seen()
	})
}

func (a *app) newState(verb, short string, state holdfastv1.RolloutState) *cobra.Command {
	return a.onRollout(&cobra.Command{Use: verb + " NAME", Short: short}, func(ctx context.Context, run *holdfastv1.StackRollout, _ []string) error {
		if contract.RolloutPhase(run.Status.Phase).Ended() {
			return fmt.Errorf("%s has ended, and never runs again: %s", run.Name, run.Status.Message)
		}
		if err := a.patch(ctx, rolloutResource, run, request{spec: map[string]any{"state": state}}); err != nil {
			return err
		}
		a.out.linef("%s: set to %s; follow it with `%s`.", run.Name, state, a.rolloutCommand(run, "status", "--watch"))
		return nil
	})
}

// openGate returns the approval that a run waits for, and its stage, or nil.
func openGate(run *holdfastv1.StackRollout) (*holdfastv1.GateStatus, string) {
	for _, stage := range run.Status.Stages {
		for _, gate := range stage.Gates {
			if gate.ApprovalUID != "" && gate.PassedAt == nil && stage.EndTime == nil {
				return &gate, stage.Name
			}
		}
	}
	return nil, ""
}

func (a *app) newDecision(verb, short string, decision holdfastv1.Decision) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME STAGE", Short: short, Long: short + ".\nThe stage is never filled in for you, so that you decide only the gate that you mean."}
	comment := cmd.Flags().String("comment", "", "why, for the record")
	return a.onRollout(cmd, func(ctx context.Context, run *holdfastv1.StackRollout, rest []string) error {
		gate, stage := openGate(run)
		if gate == nil || stage != rest[0] {
			return fmt.Errorf("%s waits for no approval at the stage %q: %s", run.Name, rest[0], run.Status.Message)
		}
		approval := &metav1.ObjectMeta{Namespace: run.Namespace, Name: gate.Approval, UID: gate.ApprovalUID}
		if err := a.patch(ctx, approvalResource, approval, request{spec: map[string]any{"decision": decision, "comment": *comment}}); err != nil {
			return err
		}
		a.out.linef("%s: %s %s the stage %s.", run.Name, strings.ToLower(string(decision)), strings.ToLower(string(gate.When)), stage)
		return nil
	})
}
