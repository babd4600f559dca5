package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view/orphanview"
)

func newOrphans(a *app) *cobra.Command {
	lister := func(use, short string) *cobra.Command {
		return a.withJSON(a.withScope(&cobra.Command{
			Use: use, Short: short, Args: argsAsInUse, ValidArgsFunction: cobra.NoFileCompletions, RunE: a.onCluster(a.listOrphans),
		}))
	}
	cmd := lister("orphans", "List, destroy or forget resources that deleted objects left behind, or get their state back")
	cmd.AddCommand(
		lister("list", "List the orphan records; with -n, only those of that namespace's objects"),
		newOrphanDestroy(a),
		a.onOrphan(&cobra.Command{
			Use: "restore RECORD", Short: "Write the orphan record's copy of a state back into its namespace",
		}, a.restoreState),
		a.onOrphan(&cobra.Command{Use: "state RECORD", Short: "Print the orphan record's copy of a state"}, a.printState),
		a.onOrphan(&cobra.Command{Use: "forget RECORD", Short: "Delete the orphan record, and leave the resources for good"}, a.forgetOrphan),
	)
	return cmd
}

// orphans reads the orphan records that the flags select. A user with rights only in the operator's namespace gives
// that with -n.
func (a *app) orphans(ctx context.Context) ([]*holdfastv1.OrphanRecord, error) {
	namespace, err := a.namespace()
	if err != nil {
		return nil, err
	}
	query := orphanview.Query{Selector: a.selector, Fallback: namespace}
	if !a.allNamespaces {
		query.Namespace = a.overrides.Context.Namespace // Only -n narrows the list; the context's namespace does not.
	}
	listing, err := orphanview.List(ctx, a.reader, query)
	if listing.OnlyFallback {
		a.err.linef("Looking only in namespace %s, as you may not look in all.", namespace)
	}
	return listing.Records, err
}

func (a *app) listOrphans(ctx context.Context, _ []string) error {
	orphans, err := a.orphans(ctx)
	if err != nil {
		return err
	}
	return a.show(items[*holdfastv1.OrphanRecord]{orphans}, func() {
		if len(orphans) == 0 {
			a.err.linef("No orphan records found.")
			return
		}
		rows := [][]string{{"RECORD", "OBJECT", "REASON", "AGE", "STATE", "MESSAGE"}}
		for _, orphan := range orphans {
			rows = append(rows, []string{
				orphan.Name, contract.ObjectRef(orphan.Spec.Object).String(), orphan.Spec.Reason, a.age(orphan.CreationTimestamp.Time),
				contract.Identity(orphan.Spec.Identity).String(), contract.Clip(orphanview.Message(orphan), maxCell),
			})
		}
		a.out.table(rows)
	})
}

// onOrphan makes cmd a command whose argument names an orphan record.
func (a *app) onOrphan(cmd *cobra.Command, run func(context.Context, *holdfastv1.OrphanRecord) error) *cobra.Command {
	cmd.Args = argsAsInUse
	cmd.ValidArgsFunction = a.completeOrphans
	cmd.RunE = a.onCluster(func(ctx context.Context, args []string) error {
		orphans, err := a.orphans(ctx)
		if err != nil {
			return err
		}
		name := args[0]
		orphans = slices.DeleteFunc(orphans, func(orphan *holdfastv1.OrphanRecord) bool { return orphan.Name != name })
		switch len(orphans) {
		case 0:
			return fmt.Errorf("found no orphan record %q; `%s` lists them", name, a.commandLine(a.program, "orphans"))
		case 1:
			return run(ctx, orphans[0])
		}
		return fmt.Errorf("namespaces %s and %s both have an orphan record %q; choose with -n", orphans[0].Namespace, orphans[1].Namespace, name)
	})
	return a.withYes(cmd)
}

func describeOrphan(orphan *holdfastv1.OrphanRecord) string {
	spec := orphan.Spec
	text := fmt.Sprintf("%s left the stack %s. %s", contract.ObjectRef(spec.Object), contract.Identity(spec.Identity), spec.Message)
	for _, create := range spec.InterruptedCreates {
		text += "\nNot in the state, so no destroy removes it: " + describeCreate(create)
	}
	return text
}

func newOrphanDestroy(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "destroy RECORD", Short: "Finish the destroy from what the orphan record has retained"}
	wait := waitFlag(cmd, runWait)
	currentInputs := cmd.Flags().Bool("current-inputs", false,
		"read all of its Secrets and ConfigMaps again, and go ahead even if they lead to other resources")
	return a.onOrphan(cmd, func(ctx context.Context, orphan *holdfastv1.OrphanRecord) error {
		if err := a.confirm(ctx, describeOrphan(orphan)+"\nEvery resource in that stack will be destroyed."); err != nil {
			return err
		}
		return a.send(ctx, a.requests.DestroyOrphan(orphan, *currentInputs), *wait, wording{
			target:        orphan.Name,
			statusCommand: a.commandLine(a.program, "orphans"),
			describe:      func(request.Answer) string { return "destroyed, and the orphan record is gone." },
		})
	})
}

func (a *app) forgetOrphan(ctx context.Context, orphan *holdfastv1.OrphanRecord) error {
	consequence := "\nIts resources stay in the cloud, and Holdfast drops all that it would need to destroy them."
	if orphan.Spec.StateCopy != "" {
		consequence += " That includes its copy of the state, which may be the only one."
	}
	if orphanview.DestroyPending(orphan) {
		consequence += " A destroy is under way, and may be left half done."
	}
	if err := a.confirm(ctx, describeOrphan(orphan)+consequence); err != nil {
		return err
	}
	if err := a.requests.ForgetOrphan(ctx, orphan); err != nil {
		return err
	}
	a.out.linef("%s: forgotten. Nothing was destroyed.", orphan.Name)
	return nil
}
