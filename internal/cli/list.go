package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// listed is an object in a list.
type listed struct {
	summary

	Stuck bool `json:"stuck"`
	// Notes are what deserves a look though the phase does not show it.
	Notes []string `json:"notes,omitempty"`
}

func newList(a *app) *cobra.Command {
	var onlyStuck bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List stacks and what each is doing",
		Example: "  holdfast list -A --stuck",
		Args:    argsAsInUse,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runList(cmd.Context(), onlyStuck) },

		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&onlyStuck, "stuck", false, "only those that are failing or need a person; exit with 3 if there are any")
	return a.withJSON(a.withScope(cmd))
}

func (a *app) runList(ctx context.Context, onlyStuck bool) error {
	objects, err := a.list(ctx)
	if err != nil {
		return err
	}
	g, shown := a.newGraph(blockers, objects...), []listed{}
	for _, o := range objects {
		if stuck := g.expand(ctx, o.ref, map[contract.ObjectRef]bool{}).stuck(a.now()); stuck || !onlyStuck {
			shown = append(shown, listed{summary: o.summary(), Stuck: stuck, Notes: o.notes()})
		}
	}
	err = a.show(items[listed]{shown}, func() {
		switch {
		case len(shown) > 0:
			a.printList(shown)
		case len(objects) > 0:
			a.err.linef("Nothing is stuck.")
		case a.allNamespaces:
			a.err.linef("No stacks found.")
		default:
			a.err.linef("No stacks found in this namespace; -A looks in all.")
		}
	})
	if err == nil && onlyStuck && len(shown) > 0 {
		return exitStuck
	}
	return err
}

func (a *app) printList(shown []listed) {
	rows := [][]string{{"NAMESPACE", "NAME", "PHASE", "REASON", "SINCE", "REVISION", "NOTES", "MESSAGE"}}
	for _, s := range shown {
		rows = append(rows, []string{
			s.Namespace, shortName(s.ObjectRef), a.out.phase(s.Phase), string(s.Reason), a.age(s.Since),
			shortRevision(s.Revision), strings.Join(s.Notes, ","), contract.Clip(s.Message, maxCell),
		})
	}
	if !a.allNamespaces {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	a.out.table(rows)
}

func (o *object) notes() []string {
	var notes []string
	note := func(word string, applies bool) {
		if applies {
			notes = append(notes, word)
		}
	}
	note("deleting", o.DeletionTimestamp != nil)
	note("suspended", o.Spec.Suspend)
	note("state behind", meta.IsStatusConditionTrue(o.Status.Conditions, holdfastv1.StateBehindCondition))
	note("drifted", meta.IsStatusConditionTrue(o.Status.Conditions, holdfastv1.DriftedCondition))
	note("interrupted-creates", len(o.Status.InterruptedCreates) > 0)
	return notes
}
