package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
)

func newUnlock(a *app) *cobra.Command {
	return a.withYes(a.onRequest(&cobra.Command{
		Use:   "unlock NAME",
		Short: "Override the lock that an object waits for",
		Long: `Override the lock, or the earlier attempt, that an object waits for. Holdfast clears
the locks of its own dead runs by itself; this is for a holder that only you know
to be dead.`,
	}, a.prepareUnlock))
}

func (a *app) prepareUnlock(ctx context.Context, o *view.Object, _ []string) (*request.Request, error) {
	r, err := a.requests.Unlock(o)
	if err != nil {
		return nil, err
	}
	const risk = "If the holder is still running, two engines will write the state at once and may corrupt it."
	return r, a.confirm(ctx, o.Record.Setback.Message+"\n"+risk)
}

func newForceFinalize(a *app) *cobra.Command {
	return a.withYes(a.onRequest(&cobra.Command{
		Use:   "force-finalize NAME",
		Short: "Let a deleted object go without destroying its resources",
		Long: `Let an object that is being deleted go, without waiting for its destroy. Any run
is stopped, and an orphan record says what was left. It works while Temporal is down.`,
	}, a.prepareForceFinalize))
}

func (a *app) prepareForceFinalize(ctx context.Context, o *view.Object, _ []string) (*request.Request, error) {
	r, err := a.requests.ForceFinalize(o)
	if err != nil {
		return nil, err
	}
	return r, a.confirm(ctx, fmt.Sprintf("%s will go without its destroy, and any run is stopped. Its resources stay in the cloud.", o.Ref))
}
