package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
	"holdfast.dev/holdfast/internal/view/waitview"
)

func newList(a *app) *cobra.Command {
	var onlyStuck bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List objects and what each is doing",
		Example: "  holdfast list -A --stuck",
		Args:    argsAsInUse,
		RunE:    a.onCluster(func(ctx context.Context, _ []string) error { return a.runList(ctx, onlyStuck) }),

		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&onlyStuck, "stuck", false, "only the objects and rollouts that need a person; exit with 3 if there are any")
	return a.withJSON(a.withScope(cmd))
}

func (a *app) runList(ctx context.Context, onlyStuck bool) error {
	objects, err := a.list(ctx)
	if err != nil {
		return err
	}
	shown := waitview.Rows(ctx, a.reader, objects)
	if onlyStuck {
		shown = slices.DeleteFunc(shown, func(row waitview.Row) bool { return !row.Stuck })
		rollouts, err := a.stuckRollouts(ctx)
		if err != nil {
			return err
		}
		shown = append(shown, rollouts...)
	}
	err = a.show(items[waitview.Row]{shown}, func() {
		switch {
		case len(shown) > 0:
			a.printList(shown)
		case len(objects) > 0:
			a.err.linef("Nothing is stuck.")
		case a.allNamespaces:
			a.err.linef("No objects found.")
		default:
			a.err.linef("No objects found in this namespace; -A looks in all.")
		}
	})
	if err == nil && onlyStuck && len(shown) > 0 {
		return exitStuck
	}
	return err
}

func (a *app) stuckRollouts(ctx context.Context) ([]waitview.Row, error) {
	scope, err := a.scope()
	if err != nil {
		return nil, err
	}
	rows, err := waitview.StuckRollouts(ctx, a.reader, scope)
	if apierrors.IsForbidden(err) {
		a.remarkUnread([]string{rolloutview.Resource.Resource})
		return nil, nil
	}
	return rows, err
}

func (a *app) printList(shown []waitview.Row) {
	rows := [][]string{{"NAMESPACE", "NAME", "PHASE", "REASON", "SINCE", "REVISION", "NOTES", "MESSAGE"}}
	for _, s := range shown {
		var notes []string
		for _, note := range s.Notes {
			notes = append(notes, string(note))
		}
		rows = append(rows, []string{
			s.Namespace, view.ShortName(s.ObjectRef), a.out.phase(s.Phase), string(s.Reason), a.age(s.Since),
			shortRevision(s.Revision), strings.Join(notes, ","), contract.Clip(s.Message, maxCell),
		})
	}
	if !a.allNamespaces {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	a.out.table(rows)
}
