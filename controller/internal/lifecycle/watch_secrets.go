package lifecycle

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// leftStackChanged names the objects that want a stack whose note has changed. For a Secret
// of another namespace, it starts a sweep if that may be the state of a stack that was left.
func (w *Watches) leftStackChanged(ctx context.Context, secret client.Object) []contract.ObjectRef {
	if secret.GetNamespace() != w.Namespace {
		if w.Ownership.FollowsSecret(ctx, secret) {
			w.Sweep.Fire()
		}
		return nil
	}
	if note := leftstack.Of(secret); note != nil {
		return w.Objects.Find(ctx, object.OnStack(note.Identity))
	}
	return nil
}

// ownSecretHandler notices the loss and the return of a snapshot, the loss of the digest key, and the last writes to a
// closed ledger.
func (w *Watches) ownSecretHandler() eventFuncs {
	ownerOf := func(secret client.Object) (contract.ObjectRef, bool) {
		owner, owned := snapshot.OwnerOf(secret)
		return owner, owned && secret.GetNamespace() == w.Namespace
	}
	return eventFuncs{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[client.Object], work workQueue) {
			if owner, owned := ownerOf(e.Object); owned && slices.Contains(w.Observed.Of(owner).Lost, e.Object.GetName()) {
				work.Add(owner.WithoutUID())
			}
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[client.Object], _ workQueue) {
			// An owner with no desired state is most likely gone, and then this write is the end of the run that it left in
			// flight.
			if owner, owned := ownerOf(e.ObjectNew); owned && e.ObjectNew.GetName() == ledger.Name(owner) && w.Observed.Of(owner).Digest == "" {
				w.Collect.Soon(owner)
			}
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[client.Object], work workQueue) {
			if e.Object.GetNamespace() == w.Namespace && e.Object.GetName() == snapshot.KeySecret {
				w.Sweep.Fire()
			}
			if owner, owned := ownerOf(e.Object); owned && w.uses(ctx, owner, snapshot.NameOf(e.Object.GetName())) {
				work.Add(owner.WithoutUID())
			}
		},
	}
}

// uses reports whether the owner's record or its desired state names the snapshot.
func (w *Watches) uses(ctx context.Context, owner contract.ObjectRef, name string) bool {
	o, err := w.Objects.Cached(ctx, owner)
	return err == nil && (slices.Contains(o.Record.Snapshots(), name) || slices.Contains(w.Workflows.State(owner).Snapshots, name))
}
