package request

import (
	"context"
	"encoding/json"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Unlock overrides the locks, or the earlier attempt, that o waits for, and no others. If their holder is still
// running, two engines will write one state, so a front end should ask for confirmation.
func (c Client) Unlock(o *view.Object) (*Request, error) {
	locks := o.Locks()
	if len(locks) == 0 {
		return nil, view.Errorf(NotLocked, o.Action(view.ShowWhy), "%s is not waiting for a lock", view.ShortName(o.Ref))
	}
	if err := refuseSuspended(o); err != nil {
		return nil, err
	}
	value, err := json.Marshal(holdfastv1.UnlockRequest{RequestedAt: c.newToken(), Locks: locks})
	if err != nil {
		return nil, err
	}
	answer := func(current *view.Object) (Answer, error) {
		handled := current.Record.Handled.Unlock == contract.RequestToken(string(value))
		if handled && len(current.Locks()) > 0 && !slices.Equal(current.Locks(), locks) {
			return Answer{}, view.Errorf(AnotherLock, view.Action{}, "it is now waiting for another lock, which was not overridden")
		}
		return answerIf(handled, Unlocked)
	}
	unlock := c.annotate(o, annotation{name: holdfastv1.UnlockAnnotation, value: string(value), answer: answer, ifGone: ObjectGone})

	// A person may take long to confirm, and the confirmation covers only the locks that were shown.
	sendIfUnchanged := func(ctx context.Context) error {
		current, err := c.Reader.Get(ctx, o.Ref)
		if err != nil {
			return err
		}
		if !slices.Equal(current.Locks(), locks) {
			return view.Errorf(LockChanged, o.Action(view.ShowWhy), "the lock changed meanwhile, so nothing was overridden")
		}
		return unlock.Send(ctx)
	}
	return &Request{send: sendIfUnchanged, await: unlock.await}, nil
}

// ForceFinalize ends an object's deletion without its destroy. Its resources stay in the cloud, so a front end should
// ask for confirmation.
func (c Client) ForceFinalize(o *view.Object) (*Request, error) {
	if !o.Deleting() {
		return nil, view.Errorf(NotDeleting, o.Action(view.Delete), "%s is not being deleted", view.ShortName(o.Ref))
	}
	answer := func(current *view.Object) (Answer, error) {
		return answerIf(!slices.Contains(current.Finalizers, o.Kind.Finalizer), Finalized)
	}
	return c.annotate(o, annotation{name: holdfastv1.ForceFinalizeAnnotation, value: c.newToken(), answer: answer, ifGone: Finalized}), nil
}
