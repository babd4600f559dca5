package lifecycle

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

// objectHandler reconciles an object of the kind that has changed, and the objects that the change concerns.
func (w *Watches) objectHandler(k kind.Kind) eventFuncs {
	return eventFuncs{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[client.Object], work workQueue) {
			created := object.New(k, e.Object)
			w.addRelated(ctx, work, created)
			work.Add(created.Ref.WithoutUID())
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[client.Object], work workQueue) {
			gone := object.New(k, e.Object)
			w.Collect.Soon(gone.Ref)
			w.addRelated(ctx, work, gone)
			work.Add(gone.Ref.WithoutUID())
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[client.Object], work workQueue) {
			before, after := object.New(k, e.ObjectOld), object.New(k, e.ObjectNew)
			relationsChanged := !slices.Equal(before.Keys(), after.Keys())
			if relationsChanged {
				w.addRelated(ctx, work, before)
			}
			wentBack := recordWentBack(before, after)
			if wentBack {
				w.Workflows.Resync(after.Ref, "")
			}
			w.addRelated(ctx, work, after)
			if relationsChanged || wentBack || affectsDesired(before, after) {
				work.Add(after.Ref.WithoutUID())
			}
		},
	}
}

// addRelated adds the other objects whose desired state may depend on this one.
func (w *Watches) addRelated(ctx context.Context, work workQueue, o *object.Object) {
	related := slices.Concat(o.DeployedPrerequisites(),
		w.Objects.Find(ctx, object.Needing(o.Ref)), w.Objects.Find(ctx, object.DeletingLike(o)))
	for _, identity := range o.Identities() {
		related = append(related, w.Objects.Find(ctx, object.OnStack(identity))...)
	}
	for _, name := range related {
		if name != o.Ref.WithoutUID() {
			work.Add(name)
		}
	}
}

// recordWentBack reports whether the record in the status was replaced by an older one, by another object's, or by
// none.
func recordWentBack(before, after *object.Object) bool {
	return before.Ref == after.Ref && before.Stored != after.Stored &&
		(after.Stored.UID != after.Ref.UID || after.Stored.Sequence < before.Record.Sequence)
}

// affectsDesired is false of most writes of a status, which tell the workflow nothing new.
func affectsDesired(before, after *object.Object) bool {
	return after.Deleting() || before.Ref != after.Ref ||
		before.Generation() != after.Generation() ||
		before.Record.IsIdle() && !after.Record.IsIdle() ||
		before.Record.Identity().Account != after.Record.Identity().Account ||
		affectsOperations(before.Record, after.Record) ||
		after.UsesRollouts() && affectsPromotion(before, after) ||
		after.Joins() && !maps.Equal(before.Resource.GetLabels(), after.Resource.GetLabels()) ||
		!maps.Equal(before.Resource.GetAnnotations(), after.Resource.GetAnnotations()) ||
		len(before.Resource.GetFinalizers()) > len(after.Resource.GetFinalizers())
}

// affectsOperations reports whether a StackOperation has been taken up or has ended, either of which may change whose turn
// it is.
func affectsOperations(before, after contract.Record) bool {
	active := func(r contract.Record) string { return ptr.Deref(r.Operation, contract.ActiveOperation{}).UID }
	return active(before) != active(after) || !slices.Equal(before.EndedOperations, after.EndedOperations)
}

// affectsPromotion is affectsDesired for what rollouts write, and for what a held change's trigger paths are judged by.
func affectsPromotion(before, after *object.Object) bool {
	digested := !reflect.DeepEqual(before.Record.HeldFiles, after.Record.HeldFiles) || !ptr.Equal(before.Record.Fetched, after.Record.Fetched)
	return !reflect.DeepEqual(before.Promotions, after.Promotions) || after.Promotions.Lag(after.Record) ||
		after.Promotions.FailsToJoin(after.Record) != before.Promotions.FailsToJoin(before.Record) ||
		digested && after.Spec.Policy.HasTriggerPaths
}
