package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/orphanview"
	"holdfast.dev/holdfast/internal/view/waitview"
)

// shownExplanation is a waitview.Explanation with its actions spelled as commands. It is the JSON of why.
type shownExplanation struct {
	*waitview.Node

	Site        *holdfastv1.Site     `json:"site,omitempty"`
	Stuck       bool                 `json:"stuck"`
	Roots       []contract.ObjectRef `json:"roots,omitempty"`
	Suggestions []shownSuggestion    `json:"suggestions,omitempty"`
}

type shownSuggestion struct {
	Command string `json:"command"`
	Purpose string `json:"purpose"`
}

func newWhy(a *app) *cobra.Command {
	return a.withJSON(a.withOperatorNamespace(&cobra.Command{
		Use:   "why NAME",
		Short: "Say what an object or a rollout waits for, since when, and what would help",
		Long: `Say what an object waits for, following other objects and rollouts to the root cause, with
what happens next and the commands that would help. A rollout that shares its name with an
object is named as stackrollout/NAME.

Exits with 0 if it is ready, 3 if it is stuck, and 4 if it is on its way. A rollout that was
superseded or undone gives 5.`,
		Args: argsAsInUse, ValidArgsFunction: a.completeObjects,
		RunE: a.onCluster(func(ctx context.Context, args []string) error { return a.runWhy(ctx, args[0]) }),
	}))
}

func (a *app) explain(ctx context.Context, arg string) (waitview.Explanation, error) {
	if _, isRollout := rolloutName(arg); isRollout {
		rollout, err := a.findRollout(ctx, arg)
		if err != nil {
			return waitview.Explanation{}, err
		}
		return waitview.WhyRollout(ctx, a.reader, rollout), nil
	}
	o, err := a.find(ctx, arg)
	if _, notFound := errors.AsType[notFoundError](err); notFound {
		if !strings.Contains(arg, "/") {
			if rollout, err := a.findRollout(ctx, arg); err == nil {
				return waitview.WhyRollout(ctx, a.reader, rollout), nil
			}
		}
		err = errors.Join(err, a.explainOrphans(ctx, arg))
	}
	if err != nil {
		return waitview.Explanation{}, err
	}
	return waitview.Why(ctx, a.reader, o), nil
}

// explainOrphans says what the deleted objects of a name have left. It is nil for a user who may not read orphan records.
func (a *app) explainOrphans(ctx context.Context, arg string) (all error) {
	candidates, name, _ := parseName(arg) // This and the namespace have been checked in looking for the object.
	namespace, _ := a.namespace()
	listing, _ := orphanview.LeftBy(ctx, a.reader, candidates, namespace, name, a.operatorNamespace)
	for _, orphan := range listing.Records {
		ref := contract.ObjectRef(orphan.Spec.Object)
		list := view.Action{Verb: view.ListOrphans, Object: ref}
		if listing.OnlyFallback {
			list.Object.Namespace = orphan.Namespace
		}
		all = errors.Join(all, fmt.Errorf("%s was deleted, and left the orphan record %s; see `%s`. %s",
			view.ShortName(ref), orphan.Name, a.command(list), oneLine(orphanview.Message(orphan))))
	}
	return all
}

func (a *app) runWhy(ctx context.Context, arg string) error {
	explanation, err := a.explain(ctx, arg)
	if err != nil {
		return err
	}
	a.adviseTree(explanation.Node)
	e := shownExplanation{Node: explanation.Node, Stuck: explanation.Stuck, Roots: explanation.Roots}
	if o := explanation.Object; o != nil {
		e.Site = o.Status.Site
	}
	for _, s := range explanation.Suggestions {
		e.Suggestions = append(e.Suggestions, shownSuggestion{Command: a.command(s.Action), Purpose: s.Purpose})
	}

	switch err := a.show(e, func() { a.printExplanation(e) }); {
	case err != nil, e.Phase == contract.PhaseReady:
		return err
	case e.Stuck:
		return exitStuck
	case e.Rollout != nil:
		return rolloutExit(e.Rollout)
	}
	return exitUnfinished
}

func (a *app) printExplanation(e shownExplanation) {
	a.printCause(e.Node, e.Namespace, "", "")
	if len(e.Roots) > 0 {
		var names []string
		for _, root := range e.Roots {
			names = append(names, nameFrom(e.Namespace, root))
		}
		a.out.linef("\nRoot cause: %s", strings.Join(names, ", "))
	}
	for _, s := range e.Suggestions {
		a.out.linef("\n%s:\n  %s", s.Purpose, s.Command)
	}
}

func (a *app) printCause(n *waitview.Node, namespace, indent, lead string) {
	name := nameFrom(namespace, n.ObjectRef)
	if n.Repeated {
		a.out.linef("%s%s%s%s", indent, lead, name, repetition(n))
		return
	}
	a.out.linef("%s%s%s: %s", indent, lead, name, a.out.headline(n.Status))
	indent += "  "
	a.out.field(indent, "Why", n.Message)
	a.out.field(indent, "Since", a.when(n.Since))
	a.out.field(indent, "Next", n.Next)
	if o := n.Object; o != nil {
		a.out.field(indent, "Now", describeProgress(o.Status.Progress))
		if site := o.Status.Site; site != nil {
			a.out.field(indent, "Ran", site.Message)
		}
		if drift := o.Condition(holdfastv1.DriftedCondition); drift != nil && drift.Status != metav1.ConditionFalse {
			a.out.field(indent, "Drift", drift.Message)
		}
		if behind := o.Condition(holdfastv1.StateBehindCondition); behind != nil {
			a.out.field(indent, "State", behind.Message)
		}
		if retention := o.Condition(holdfastv1.DestroyNeedsSourceCondition); retention != nil {
			a.out.field(indent, "Kept", retention.Message)
		}
	}
	if r := n.Rollout; r != nil && !strings.Contains(n.Message, r.Status.Failure) {
		a.out.field(indent, "Failure", r.Status.Failure)
	}
	for _, child := range n.Children {
		a.printCause(child, namespace, indent, "waits for ")
	}
}
