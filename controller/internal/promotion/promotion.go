// Package promotion is a stack's side of rollouts. It keeps the promotions in the object's status,
// and holds back the spec's change in favour of the one that a rollout has promoted.
package promotion

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/placement"
	"holdfast.dev/holdfast/controller/internal/resolve"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Keeper reads and changes objects' promotions.
type Keeper struct {
	Cache     client.Reader
	Objects   *object.Store
	Snapshots *snapshot.Store
	Resolver  *resolve.Resolver
	Retention *retention.Checker
	Placement placement.Rules
	Status    *status.Writer
}

// Amend lets amend change the live object's Promotions, and writes them if they then differ.
func (k *Keeper) Amend(ctx context.Context, ref contract.ObjectRef, amend func(live *object.Object) error) error {
	return k.Objects.WithLive(ctx, ref, func(live *object.Object) error {
		if live.Unreadable {
			return amend(live)
		}
		before := live.Promotions.Status(live.Ref.UID)
		live.Promotions.Follow(live.Record)
		if err := amend(live); err != nil {
			return err
		}
		switch after := live.Promotions.Status(live.Ref.UID); {
		case !live.UsesRollouts() && live.Status().Released != nil:
			return k.Status.WritePromotions(ctx, live, nil)
		case live.UsesRollouts() && !reflect.DeepEqual(before, after):
			return k.Status.WritePromotions(ctx, live, after)
		}
		return nil
	})
}

// Refresh takes what a stack runs as promoted when it opts in to rollouts, and forgets the rollouts that are over.
// It updates o.Promotions too.
func (k *Keeper) Refresh(ctx context.Context, o *object.Object) error {
	over := func(pin rollout.Pin) bool {
		var by holdfastv1.StackRollout
		err := k.Cache.Get(ctx, client.ObjectKey{Namespace: pin.Rollout.Namespace, Name: pin.Rollout.Name}, &by, client.UnsafeDisableDeepCopy)
		return apierrors.IsNotFound(err) || err == nil && (rollout.Ref(&by) != pin.Rollout || rollout.Ended(&by))
	}
	outdated := o.Status().Released != nil
	if o.UsesRollouts() {
		outdated = o.Promotions.Lag(o.Record) || slices.ContainsFunc(o.Promotions.Pins, over)
	}
	if !outdated {
		return nil
	}
	return object.IgnoreGone(k.Amend(ctx, o.Ref, func(live *object.Object) error {
		live.Promotions.Forget(over, live.Record)
		o.Promotions = rollout.Promotions{}
		if o.UsesRollouts() {
			o.Promotions = live.Promotions
		}
		return nil
	}))
}

// HoldBack puts the promoted change in the place of desired.Change, which is the spec's, where they differ. resolved
// and resolveErr come from resolving the spec. A Secret or a source that the spec lacks is no fault of the promoted
// change, which therefore runs in spite of such a problem. It does not if the spec is invalid, or breaks a rule of
// placement.
func (k *Keeper) HoldBack(
	ctx context.Context, o *object.Object, desired *contract.Desired, resolved source.Resolved, resolveErr error,
) error {
	wanted := desired.Change
	desired.Promotion = contract.Promotion{Token: o.Promotions.Token, Inputs: wanted.Inputs, Source: wanted.Source}
	problem, isProblem := errors.AsType[*contract.Problem](resolveErr)
	if resolveErr != nil && (!isProblem || o.Promotions.Current == nil || o.Spec.Problem != nil || k.Placement.Check(o) != nil) {
		return resolveErr
	}
	promoted, err := k.Promoted(ctx, o, wanted, resolved)
	if errors.Is(err, snapshot.ErrUnusable) {
		return contract.Problemf(contract.ReasonWorkspaceFailed,
			"The change that was promoted is lost (%v). Promote another with a StackRollout.", err)
	} else if err != nil {
		return err
	}
	desired.Promotion.None = promoted == nil
	desired.Promotion.Held = rollout.Differs(promoted, wanted)
	if isProblem {
		desired.Promotion.Held = "a change that cannot be resolved (" + contract.Clip(problem.Message, 1024) + ")"
	}
	if promoted != nil && desired.Promotion.Held != "" {
		desired.Change = *promoted
	}
	return nil
}

// Promoted returns the change that the stack may run, with today's credentials and reconcile requests, or nil if there
// is none. wanted is the change that it is compared with, and resolved is that one's source.
func (k *Keeper) Promoted(
	ctx context.Context, o *object.Object, wanted contract.Change, resolved source.Resolved,
) (*contract.Change, error) {
	if o.Promotions.Current == nil {
		return nil, nil
	}
	change := *o.Promotions.Current
	change.Request = wanted.Request
	if lost, err := k.Retention.Lost(ctx, change.Snapshots()...); err != nil {
		return nil, err
	} else if len(lost) > 0 && change.Equivalent(wanted) {
		return &wanted, nil
	}
	if rollout.Differs(&change, wanted) == "" {
		return &change, nil
	}

	var inputs snapshot.Inputs
	var from snapshot.Source
	if err := errors.Join(k.Snapshots.Get(ctx, o.Ref, change.Inputs, &inputs), k.Snapshots.Get(ctx, o.Ref, change.Source, &from)); err != nil {
		return nil, err
	}
	if err := k.Resolver.RotateSecrets(ctx, o, &inputs); err != nil {
		return nil, err
	}
	if old, now := from.Location.Git, resolved.Location.Git; old != nil && now != nil && old.URL == now.URL {
		old.Auth = now.Auth
	}
	from.Keep = from.Location.Artifact != nil
	if change.Key != wanted.Key && change.Revision == wanted.Revision && wanted.Content != "" {
		change.Content = wanted.Content // A new digest key is no new program.
	}

	var inputsErr, sourceErr error
	change.Inputs, inputsErr = k.Resolver.Store(ctx, o.Ref, &inputs)
	change.Source, sourceErr = k.Resolver.Store(ctx, o.Ref, &from)
	return &change, cmp.Or(inputsErr, sourceErr)
}
