package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

func newUnlock(a *app) *cobra.Command {
	return a.withYes(a.onRequest(&cobra.Command{
		Use:   "unlock NAME",
		Short: "Override the lock that a stack waits for",
		Long: `Override the lock, or the earlier attempt, that a stack waits for. Holdfast clears
the locks of its own dead runs by itself; this is for a holder that only you know
to be dead.`,
	}, a.prepareUnlock))
}

func (a *app) prepareUnlock(ctx context.Context, o *object, _ []string) (request, error) {
	if len(o.locks()) == 0 {
		return request{}, fmt.Errorf("%s is not waiting for a lock; see `%s`", shortName(o.ref), a.commandFor(o, "why"))
	}
	if err := a.refuseSuspended(o); err != nil {
		return request{}, err
	}
	if err := a.confirm(ctx, o.record.Setback.Message+"\nIf the holder is still running, two engines will write the state at once and may corrupt it."); err != nil {
		return request{}, err
	}
	// The question may have stood for long, and its answer covers no other lock.
	if current, err := a.get(ctx, o.ref); err != nil {
		return request{}, err
	} else if !slices.Equal(current.locks(), o.locks()) {
		return request{}, fmt.Errorf("the lock changed meanwhile, so nothing was overridden; see `%s`", a.commandFor(o, "why"))
	}
	locks := o.locks()
	value, err := json.Marshal(holdfastv1.UnlockRequest{RequestedAt: a.token(), Locks: locks})
	return request{
		annotations: map[string]string{holdfastv1.UnlockAnnotation: string(value)},
		answer: func(o *object) (string, error) {
			handled := o.record.Handled.Unlock == contract.RequestToken(string(value))
			if handled && len(o.locks()) > 0 && !slices.Equal(o.locks(), locks) {
				return "", errors.New("it is now waiting for another lock, which was not overridden")
			}
			return once(handled, "the next attempt overrides the lock, and starts now.")
		},
		gone: "the object is gone.",
	}, err
}

func newForceFinalize(a *app) *cobra.Command {
	return a.withYes(a.onRequest(&cobra.Command{
		Use:   "force-finalize NAME",
		Short: "Let a deleted stack go without destroying its resources",
		Long: `Let an object that is being deleted go, without waiting for its destroy. Any run
is stopped, and an orphan record says what was left. It works while Temporal is down.`,
	}, a.prepareForceFinalize))
}

func (a *app) prepareForceFinalize(ctx context.Context, o *object, _ []string) (request, error) {
	if o.DeletionTimestamp == nil {
		return request{}, fmt.Errorf("%s is not being deleted; first use `%s --wait=false`", shortName(o.ref), a.kubectl("delete", o))
	}
	if err := a.confirm(ctx, fmt.Sprintf("%s will go without its destroy, and any run is stopped. Its resources stay in the cloud.", o.ref)); err != nil {
		return request{}, err
	}
	released := fmt.Sprintf("released. `%s` shows an administrator what was left.", a.commandLine(a.program, "orphans"))
	return request{
		annotations: map[string]string{holdfastv1.ForceFinalizeAnnotation: a.token()},
		answer: func(o *object) (string, error) {
			return once(!slices.Contains(o.Finalizers, o.kind.finalizer), released)
		},
		gone: released,
	}, nil
}
