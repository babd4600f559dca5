package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/operationview"
)

func newBackups(a *app) *cobra.Command {
	onStore := func(cmd *cobra.Command, run func(context.Context, statecopy.Store, []string) error) *cobra.Command {
		cmd.Args, cmd.ValidArgsFunction = argsAsInUse, cobra.NoFileCompletions
		cmd.RunE = a.onCluster(func(ctx context.Context, args []string) error {
			secrets, err := a.secrets()
			if err == nil {
				err = run(ctx, operationview.BackupStore(ctx, a.reader, secrets, a.operatorNamespace), args)
			}
			if apierrors.IsForbidden(err) {
				return errors.New(err.Error() + "; ask an administrator, or check --operator-namespace")
			}
			return err
		})
		return cmd
	}
	cmd := a.withJSON(onStore(&cobra.Command{
		Use:   "backups",
		Short: "List the copies of states from before operations; with -n, only those of that namespace's objects",
	}, a.listBackups))
	cmd.AddCommand(onStore(&cobra.Command{Use: "state BACKUP", Short: "Print a backup's state to a file or a pipe"}, a.printBackup))
	return a.withOperatorNamespace(cmd)
}

func (a *app) listBackups(ctx context.Context, store statecopy.Store, _ []string) error {
	backups, err := operationview.Backups(ctx, store, a.overrides.Context.Namespace)
	if err != nil {
		return err
	}
	return a.show(items[statecopy.Backup]{backups}, func() {
		if len(backups) == 0 {
			of := ""
			if namespace := a.overrides.Context.Namespace; namespace != "" {
				of = " of the objects in " + namespace
			}
			a.err.linef("No backups%s found in the operator's namespace, %s.", of, store.Namespace)
			return
		}
		rows := [][]string{{"BACKUP", "OBJECT", "BEFORE", "OPERATION", "AGE", "STATE"}}
		for _, b := range backups {
			rows = append(rows, []string{b.Name, b.Object.String(), string(b.Action), b.Operation, a.age(b.CopiedAt), b.Stack.String()})
		}
		a.out.table(rows)
	})
}

func (a *app) printBackup(ctx context.Context, store statecopy.Store, args []string) error {
	where := []string{"--operator-namespace", store.Namespace}
	state, err := operationview.BackedUpState(ctx, store, args[0])
	if view.CodeOf(err) == operationview.NoSuchBackup {
		return fmt.Errorf("%w; `%s` lists them", err, a.commandLine(a.program, append([]string{"backups"}, where...)...))
	} else if err != nil {
		return err
	}
	return a.writeState(state, a.commandLine(a.program, append([]string{"backups", "state", args[0]}, where...)...)+" > state.json")
}
