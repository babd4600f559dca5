package cli

import (
	"context"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/view/waitview"
)

func newTree(a *app) *cobra.Command {
	var dependents bool
	cmd := &cobra.Command{
		Use:   "tree [NAME]",
		Short: "Show objects with their prerequisites below them",
		Args:  argsAsInUse,
		RunE:  a.onCluster(func(ctx context.Context, args []string) error { return a.runTree(ctx, args, dependents) }),

		ValidArgsFunction: a.completeObjects,
	}
	cmd.Flags().BoolVar(&dependents, "dependents", false, "show below each object those that depend on it")
	return a.withJSON(a.withScope(cmd))
}

func (a *app) runTree(ctx context.Context, args []string, dependents bool) error {
	objects, err := a.list(ctx)
	if err != nil {
		return err
	}
	namespace, err := a.namespace()
	if err != nil {
		return err
	}
	options := waitview.TreeOptions{Dependents: dependents}
	if len(args) > 0 {
		if options.Top, err = a.find(ctx, args[0]); err != nil {
			return err
		}
	}
	trees := waitview.Trees(ctx, a.reader, objects, options)
	for _, tree := range trees {
		a.adviseTree(tree)
	}
	return a.show(items[*waitview.Node]{trees}, func() {
		if len(trees) == 0 {
			a.err.linef("No objects found.")
		}
		for _, tree := range trees {
			a.printTree(tree, namespace, "", "")
		}
	})
}

func (a *app) printTree(n *waitview.Node, namespace, branch, indent string) {
	a.out.linef("%s%s  %s%s", branch, nameFrom(namespace, n.ObjectRef), a.out.headline(n.Status), repetition(n))
	for i, child := range n.Children {
		if i < len(n.Children)-1 {
			a.printTree(child, namespace, indent+"├── ", indent+"│   ")
		} else {
			a.printTree(child, namespace, indent+"└── ", indent+"    ")
		}
	}
}

// repetition marks an object that a tree has shown before.
func repetition(n *waitview.Node) string {
	switch {
	case n.Cycle:
		return " [cycle]"
	case n.Repeated:
		return " [see above]"
	}
	return ""
}
