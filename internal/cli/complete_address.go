package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/query"
)

// completionWait is how long a shell may hang on a Tab.
const completionWait = 3 * time.Second

// completeAddresses completes an object's name, and then the addresses in its state that have not been given yet.
func (a *app) completeAddresses(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 || a.connect() != nil {
		return a.completeObjects(cmd, args, typed)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	o, err := a.find(ctx, args[0])
	if err != nil {
		return offer(nil, typed)
	}
	addresses, _ := query.Client{Cluster: a.reader.Client, Namespace: o.Namespace}.Addresses(ctx, o.StackRef())
	return offer(slices.DeleteFunc(addresses, func(address string) bool {
		// No engine knows a masked address, and a tab or a new line would begin a description or another address.
		unusable := strings.Contains(address, mask.Placeholder) || strings.ContainsAny(address, "\t\n") || mask.Plain(address) != address
		return unusable || slices.Contains(args[1:], address)
	}), typed)
}

// completeMove completes NAME and FROM. TO is an address that the state does not have.
func (a *app) completeMove(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 1 {
		return offer(nil, typed)
	}
	return a.completeAddresses(cmd, args, typed)
}
