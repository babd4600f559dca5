package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

func (a *app) newState(verb, short string, state holdfastv1.RolloutState) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME", Short: short}
	return a.onRollout(cmd, func(ctx context.Context, rollout *holdfastv1.StackRollout, _ []string) error {
		if err := a.requests.SetRolloutState(ctx, rollout, state); err != nil {
			return err
		}
		a.out.linef("%s: set to %s; %s", rollout.Name, state, a.followRollout(rollout))
		return nil
	})
}

func (a *app) followRollout(rollout *holdfastv1.StackRollout) string {
	return fmt.Sprintf("follow it with `%s`.", a.command(rolloutview.Action(rollout, view.WatchRollout)))
}

func (a *app) newDecision(verb, short string, decision holdfastv1.Decision) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " NAME STAGE",
		Short: short,
		Long:  short + ".\nThe stage is never filled in for you, so that you decide only the gate that you mean.",
	}
	comment := cmd.Flags().String("comment", "", "why; it is kept with the decision")
	return a.onRollout(cmd, func(ctx context.Context, rollout *holdfastv1.StackRollout, rest []string) error {
		stage := rest[0]
		side, err := a.requests.DecideGate(ctx, rollout, request.GateDecision{Stage: stage, Decision: decision, Comment: *comment})
		if err != nil {
			return err
		}
		a.out.linef("%s: %s %s the stage %s.", rollout.Name, strings.ToLower(string(decision)), strings.ToLower(string(side)), stage)
		if decision == holdfastv1.Approved {
			for _, released := range rolloutview.PlansToDecide(rollout).Stages {
				lead := "That releases"
				if released.Gated {
					lead = "Another approval will release"
				}
				a.out.linef("%s the stage %s: %s.", lead, released.Name, a.out.planTotals(released.PlanTotals))
			}
		}
		return nil
	})
}

func newRolloutUndo(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo NAME",
		Short: "Return what a rollout has promoted to the last change that passed its whole rollout",
		Long: `Return what a rollout has promoted to the last change that passed its whole rollout.

NAME is a rollout, or else a strategy. A strategy stands for its newest rollout that has
promoted something, and has not been undone or rolled back.`,
		Args: argsAsInUse, ValidArgsFunction: a.completeRollouts,
	}
	wait := waitFlag(cmd, answerWait)
	cmd.RunE = a.onCluster(func(ctx context.Context, args []string) error {
		namespace, err := a.namespace()
		if err != nil {
			return err
		}
		name, _ := rolloutName(args[0])
		rollout, err := rolloutview.FindToUndo(ctx, a.reader, namespace, name)
		if err != nil {
			return err
		}
		r, err := a.requests.UndoRollout(rollout)
		if err != nil {
			return err
		}
		a.printUndo(rollout)
		return a.send(ctx, r, *wait, a.rolloutWording(rollout, func(answer request.Answer) string {
			if answer.Outcome == request.RolloutGoesBack {
				return "rolling back; " + a.followRollout(rollout)
			}
			return answer.Rollout.Status.Message
		}))
	})
	return cmd
}

func (a *app) printUndo(rollout *holdfastv1.StackRollout) {
	names := make([][]string, len(rollout.Status.Stages))
	for _, target := range rolloutview.Undoable(rollout) {
		names[target.Stage] = append(names[target.Stage], targetName(rollout.Namespace, target.Ref()))
	}
	a.out.linef("%s: these go back to the last change that passed its whole rollout, unless a newer rollout has changed them.", rollout.Name)
	a.out.field("  ", "From", describeRevisions(rollout.Status.Revisions))
	for i, stage := range rollout.Status.Stages {
		if len(names[i]) > 0 {
			a.out.field("  ", "Stage", stage.Name+": "+contract.List(names[i]))
		}
	}
}

func (a *app) rolloutWording(rollout *holdfastv1.StackRollout, describe func(request.Answer) string) wording {
	return wording{target: rollout.Name, statusCommand: a.command(rolloutview.Action(rollout, view.ShowRollout)), describe: describe}
}

// newTargetRequest returns a command that makes a request about one target. effect is what follows the target's name
// once the request has acted.
func (a *app) newTargetRequest(
	verb, short, effect string, prepare func(request.Client, *holdfastv1.StackRollout, rolloutview.Target) (*request.Request, error),
) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " NAME TARGET",
		Short: short,
		Long:  short + ".\nTARGET is NAME or KIND/NAME, or where that is ambiguous, NAMESPACE/NAME or KIND/NAMESPACE/NAME.",
	}
	wait := waitFlag(cmd, answerWait)
	return a.onRollout(cmd, func(ctx context.Context, rollout *holdfastv1.StackRollout, rest []string) error {
		name, err := parseTarget(rest[0])
		if err != nil {
			return err
		}
		target, err := rolloutview.FindTarget(rollout, name)
		if err != nil {
			return fmt.Errorf("%s: %w", rest[0], err)
		}
		r, err := prepare(a.requests, rollout, target)
		if err != nil {
			return err
		}
		return a.send(ctx, r, *wait, a.rolloutWording(rollout, func(answer request.Answer) string {
			said := targetName(rollout.Namespace, target.Ref()) + " " + effect
			if answer.Rollout.State() != holdfastv1.RunRollout {
				return fmt.Sprintf("%s; the rollout goes on after `%s`.", said, a.command(rolloutview.Action(rollout, view.ResumeRollout)))
			}
			return said + "; " + a.followRollout(rollout)
		}))
	})
}

// parseTarget reads [KIND/][NAMESPACE/]NAME. A first word of two is a kind if it can be one.
func parseTarget(arg string) (contract.ObjectRef, error) {
	words := strings.Split(arg, "/")
	if len(words) > 3 || strings.Contains("/"+arg+"/", "//") {
		return contract.ObjectRef{}, fmt.Errorf("%q names no target; give NAME, KIND/NAME or KIND/NAMESPACE/NAME", arg)
	}
	ref := contract.ObjectRef{Name: words[len(words)-1]}
	switch kind, err := parseKind(words[0]); {
	case len(words) == 1:
	case len(words) == 3:
		ref.Kind, ref.Namespace = kind.Name, words[1]
		return ref, err
	case err == nil:
		ref.Kind = kind.Name
	default:
		ref.Namespace = words[0]
	}
	return ref, nil
}

// targetName names a target of a rollout in that namespace, as parseTarget reads it.
func targetName(namespace string, ref contract.ObjectRef) string {
	if ref.Namespace == namespace {
		return view.ShortName(ref)
	}
	return rolloutview.FullName(ref)
}
