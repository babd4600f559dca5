package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/operationview"
)

const aboutOperations = `

An address is a URN for a Stack, and a resource's address for a Terraform.
This creates a StackOperation, shows its plan and follows it. The plan needs the
same approval as the stack's own would. Ctrl-C leaves the operation standing.`

// consequences are what the commands that ask first say, by their action.
var consequences = map[contract.Action]string{
	contract.ActionReplace: "These will be deleted and created anew, and any data in them lost: %s. What depends on them may be too.",
	contract.ActionForget: "These will stay in the cloud, and nothing will know of them any more: %s. " +
		"If the program still declares them, its next run creates them again.",
}

func newReplace(a *app) *cobra.Command {
	return a.onOperation(a.withYes(&cobra.Command{
		Use:               "replace NAME ADDRESS...",
		Short:             "Delete resources and create them anew",
		Example:           "  holdfast replace network 'aws_instance.web[0]'",
		ValidArgsFunction: a.completeAddresses,
	}), func(args []string) holdfastv1.StackOperationSpec { return holdfastv1.StackOperationSpec{Replace: args} })
}

func newForget(a *app) *cobra.Command {
	return a.onOperation(a.withYes(&cobra.Command{
		Use:               "forget NAME ADDRESS...",
		Short:             "Remove resources from the state, and leave them in the cloud",
		Example:           "  holdfast forget network aws_s3_bucket.logs",
		ValidArgsFunction: a.completeAddresses,
	}), func(args []string) holdfastv1.StackOperationSpec { return holdfastv1.StackOperationSpec{Forget: args} })
}

func newImport(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "import NAME ADDRESS ID",
		Short:             "Take a resource that exists in the cloud into the state",
		Example:           "  holdfast import network aws_s3_bucket.logs my-logs\n  holdfast import app logs my-logs --type aws:s3/bucket:Bucket",
		ValidArgsFunction: a.completeObjects,
	}
	resourceType := cmd.Flags().String("type", "", "the resource's type, for a Stack's address that is only a name")
	_ = cmd.RegisterFlagCompletionFunc("type", cobra.NoFileCompletions) // The flag exists.
	return a.onOperation(cmd, func(args []string) holdfastv1.StackOperationSpec {
		return holdfastv1.StackOperationSpec{Import: &holdfastv1.Import{Resource: args[0], ID: args[1], Type: *resourceType}}
	})
}

func newMove(a *app) *cobra.Command {
	return a.onOperation(&cobra.Command{
		Use:               "move NAME FROM TO",
		Short:             "Give a resource in the state another address",
		Example:           "  holdfast move network aws_vpc.main module.net.aws_vpc.main",
		ValidArgsFunction: a.completeMove,
	}, func(args []string) holdfastv1.StackOperationSpec {
		return holdfastv1.StackOperationSpec{Move: &holdfastv1.Move{From: args[0], To: args[1]}}
	})
}

func newRefresh(a *app) *cobra.Command {
	return a.onOperation(&cobra.Command{
		Use:               "refresh NAME",
		Short:             "Make the state match the cloud, and change no resource",
		ValidArgsFunction: a.completeObjects,
	}, func([]string) holdfastv1.StackOperationSpec { return holdfastv1.StackOperationSpec{Refresh: true} })
}

func newUpdate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "update NAME",
		Short:             "Update only the resources that --target names",
		Example:           "  holdfast update network --target aws_vpc.main --target aws_subnet.a",
		ValidArgsFunction: a.completeObjects,
	}
	targets := cmd.Flags().StringArray("target", nil, "`ADDRESS` of a resource to update; may be repeated")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagRequired("target")
	_ = cmd.RegisterFlagCompletionFunc("target", func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return offer(nil, typed)
		}
		return a.completeAddresses(cmd, append([]string{args[0]}, *targets...), typed)
	})
	return a.onOperation(cmd, func([]string) holdfastv1.StackOperationSpec { return holdfastv1.StackOperationSpec{Targets: *targets} })
}

// onOperation makes cmd a command that creates a StackOperation and follows it. spec is given the arguments after NAME.
func (a *app) onOperation(cmd *cobra.Command, spec func(args []string) holdfastv1.StackOperationSpec) *cobra.Command {
	cmd.Long = cmd.Short + "." + aboutOperations
	wait, complete := waitFlag(cmd, runWait), cmd.ValidArgsFunction
	a.onObject(cmd, func(ctx context.Context, o *view.Object, rest []string) error {
		operation, err := a.requests.PrepareOperation(o, spec(rest))
		if err != nil {
			return err
		}
		if asked := kinds.OperationOf(operation); consequences[asked.Action] != "" {
			if err := a.confirm(ctx, fmt.Sprintf(consequences[asked.Action], mask.Plain(contract.List(asked.Addresses)))); err != nil {
				return err
			}
		}
		if err := a.requests.CreateOperation(ctx, operation); err != nil {
			return err
		}
		return a.followOperation(ctx, operationview.State{Operation: operation, Object: o}, *wait)
	})
	cmd.ValidArgsFunction = complete
	return a.withJSON(cmd)
}
