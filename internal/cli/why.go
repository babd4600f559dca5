package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// explanation is the answer of why.
type explanation struct {
	*node

	Stuck bool `json:"stuck"`
	// Roots are the blockers that wait for no other object.
	Roots       []contract.ObjectRef `json:"roots,omitempty"`
	Suggestions []suggestion         `json:"suggestions,omitempty"`
}

func newWhy(a *app) *cobra.Command {
	return a.withJSON(a.onObject(&cobra.Command{
		Use:   "why NAME",
		Short: "Say what a stack waits for, since when, and what would help",
		Long: `Say what a stack waits for, following other stacks to the root cause, with what
happens next and the commands that would help.

Exits with 0 if it is ready, 3 if it is stuck, and 4 if it is on its way.`,
	}, a.runWhy))
}

func (a *app) runWhy(ctx context.Context, o *object, _ []string) error {
	a.readRefusal(ctx, o)
	top := a.newGraph(blockers, o).expand(ctx, o.ref, map[contract.ObjectRef]bool{})
	e := explanation{node: top, Stuck: top.stuck(a.now())}
	var collect func(n, parent *node)
	collect = func(n, parent *node) {
		if n.Repeated {
			return
		}
		if len(n.Children) == 0 && parent != nil {
			e.Roots = append(e.Roots, n.ObjectRef)
		}
		for _, child := range n.Children {
			collect(child, n)
		}
		e.Suggestions = append(e.Suggestions, a.suggest(n, parent)...) // The root's come first.
	}
	collect(top, nil)
	if top.Deleting && e.Stuck && top.Reason != contract.ReasonWriteRefused {
		e.Suggestions = append(e.Suggestions, suggestion{a.commandFor(o, "force-finalize"), "As a last resort, let it go and leave its resources"})
	}

	switch err := a.show(e, func() { a.printExplanation(e) }); {
	case err != nil, top.Phase == contract.PhaseReady:
		return err
	case e.Stuck:
		return exitStuck
	}
	return exitUnfinished
}

func (a *app) printExplanation(e explanation) {
	a.printCause(e.node, e.Namespace, "", "")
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

func (a *app) printCause(n *node, namespace, indent, lead string) {
	name := nameFrom(namespace, n.ObjectRef)
	if n.Repeated {
		a.out.linef("%s%s%s%s", indent, lead, name, n.repetition())
		return
	}
	a.out.linef("%s%s%s: %s", indent, lead, name, a.out.headline(n.Status))
	indent += "  "
	a.out.field(indent, "Why", n.Message)
	a.out.field(indent, "Since", a.when(n.Since))
	a.out.field(indent, "Next", n.Next)
	if o := n.object; o != nil {
		a.out.field(indent, "Now", describeProgress(o.Status.Progress))
		if drift := meta.FindStatusCondition(o.Status.Conditions, holdfastv1.DriftedCondition); drift != nil && drift.Status != "False" {
			a.out.field(indent, "Drift", drift.Message)
		}
		if behind := meta.FindStatusCondition(o.Status.Conditions, holdfastv1.StateBehindCondition); behind != nil {
			a.out.field(indent, "State", behind.Message)
		}
		if lack := meta.FindStatusCondition(o.Status.Conditions, holdfastv1.DestroyNeedsSourceCondition); lack != nil {
			a.out.field(indent, "Kept", lack.Message)
		}
	}
	for _, child := range n.Children {
		a.printCause(child, namespace, indent, "waits for ")
	}
}
