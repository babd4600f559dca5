package controller

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// missing names those of the snapshots that no longer exist.
func (c *controller) missing(ctx context.Context, snapshots []string) (lost []string, err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(snapshots))) {
		if name == "" {
			continue
		}
		if exists, err := c.snapshots.Exists(ctx, c.cache, name); err != nil {
			return nil, err
		} else if !exists {
			lost = append(lost, name)
		}
	}
	return lost, nil
}

// cannotDestroy reports whether the snapshots that a destroy of the deployment needs are known to be gone.
func (c *controller) cannotDestroy(ctx context.Context, deployed contract.Deployment) (bool, error) {
	lost, err := c.missing(ctx, []string{deployed.Change.Inputs, deployed.DestroyFiles})
	return deployed.Change.Inputs == "" || len(lost) > 0, err
}

// watchOwnSecrets notices the loss and the return of what the operator keeps, and the last writes to a closed ledger.
func (q *queue) watchOwnSecrets() error {
	c := q.c
	ownerOf := func(secret client.Object) (contract.ObjectRef, bool) {
		owner, owned := snapshot.OwnerOf(secret)
		return owner, owned && secret.GetNamespace() == c.Namespace
	}
	if err := q.on(metadataOf("Secret"), q.secretChanged); err != nil {
		return err
	}
	return q.controller.Watch(ctrlsource.TypedKind[client.Object](q.cache, metadataOf("Secret"), handler.TypedFuncs[client.Object, contract.ObjectRef]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[client.Object], work workQueue) {
			if owner, owned := ownerOf(e.Object); owned && slices.Contains(c.sightings.of(owner).lost, e.Object.GetName()) {
				work.Add(named(owner))
			}
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[client.Object], _ workQueue) {
			if owner, owned := ownerOf(e.ObjectNew); owned && e.ObjectNew.GetName() == ledger.Name(owner) && c.sightings.of(owner).digest == "" {
				c.storage.settled.AddAfter(owner, storagePause)
			}
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[client.Object], work workQueue) {
			if client.ObjectKeyFromObject(e.Object) == (types.NamespacedName{Namespace: c.Namespace, Name: snapshot.KeySecret}) {
				c.sweepSoon()
			}
			owner, owned := ownerOf(e.Object)
			if !owned {
				return
			}
			sent, _ := c.link.state(owner)
			if s, err := c.read(ctx, c.cache, owner); err == nil && slices.Contains(append(s.record.Snapshots(), sent.snapshots...), snapshot.NameOf(e.Object.GetName())) {
				work.Add(named(owner))
			}
		},
	}))
}
