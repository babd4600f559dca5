// Package statesecret protects a stack's state where that lies in a Secret beside its object, as with Terraform's
// Kubernetes backend. Deleting the namespace would delete such a state before its destroy could run. So the Secret
// gets a finalizer and, where that is not enough, a copy in the operator's namespace.
package statesecret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/statecopy"
)

// finalizerPrefix, with the owner's UID added, is the finalizer that keeps a state from going with its namespace.
const finalizerPrefix = "holdfast.dev/state-of-"

// Keeper protects states. For a stack whose state lies elsewhere it does nothing, except about an unsaved state.
type Keeper struct {
	kube.Clients
	Objects *object.Store
	Ledgers *ledger.Store
	// CopyOnly is set where the controller's rights in a namespace go with that namespace.
	// The controller could then never remove a finalizer, so it only keeps copies.
	CopyOnly bool
}

// Location is where one stack's state lies.
type Location struct {
	kind.StateSecret
	Owner contract.ObjectRef
	// CopyName names the copy in the operator's namespace, which need not exist.
	CopyName string
}

// Locate reports whether the stack's state lies in a Secret of the owner's namespace, and in which.
func (k *Keeper) Locate(owner contract.ObjectRef, identity contract.Identity) (at Location, inSecret bool) {
	ownerKind, _ := k.Objects.Kind(owner.Kind)
	if ownerKind.StateSecret == nil {
		return Location{}, false
	}
	secret, inSecret := ownerKind.StateSecret(owner.Namespace, identity)
	return Location{StateSecret: secret, Owner: owner, CopyName: statecopy.Name(owner, identity)}, inSecret
}

// Original reads a state from its own Secret. It returns nil if that is gone, or out of the controller's reach.
func (k *Keeper) Original(ctx context.Context, at Location) (*statecopy.Original, error) {
	original, err := statecopy.ReadOriginal(ctx, k.Cluster, at.Owner.Namespace, at.Name)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the Secret %s/%s: %w", at.Owner.Namespace, at.Name, err)
	}
	return original, nil
}

// Absent reports whether the stack's state belongs in a Secret beside the owner, and there is no such Secret.
func (k *Keeper) Absent(ctx context.Context, owner contract.ObjectRef, identity contract.Identity) bool {
	at, inSecret := k.Locate(owner, identity)
	return inSecret && k.CachedSecret(ctx, owner.Namespace, at.Name) == nil
}

// inParts reports whether a state takes several Secrets. Only the first gets the finalizer,
// as Terraform would go on reading a part that it had deleted, so such a state is copied too.
func (k *Keeper) inParts(ctx context.Context, at Location) bool {
	return k.CachedSecret(ctx, at.Owner.Namespace, statecopy.PartName(at.Name, 1)) != nil
}

// needsCopy reports whether a finalizer is not enough to protect the state.
func (k *Keeper) needsCopy(ctx context.Context, at Location) bool {
	return k.CopyOnly || k.inParts(ctx, at)
}

// Protect puts the finalizer on a stack's state, or copies it. Before a first run it makes the Secret, to have
// something to put that on.
func (k *Keeper) Protect(ctx context.Context, o *object.Object, identity contract.Identity, firstRun bool) error {
	at, inSecret := k.Locate(o.Ref, identity)
	if !inSecret {
		return nil
	}
	if k.needsCopy(ctx, at) {
		if _, err := k.Copy(ctx, at); err != nil || k.CopyOnly {
			return err
		}
	}
	original, err := k.Original(ctx, at)
	switch finalizer := finalizerPrefix + o.Ref.UID; {
	case err != nil:
	case original == nil && firstRun:
		secret := statecopy.NewOriginal(o.Ref.Namespace, at.Name, labels.Merge(at.Labels, o.Spec.StateLabels)).Secret
		secret.Finalizers = []string{finalizer}
		err = k.Cluster.Create(ctx, secret)
	case original != nil && original.Secret.DeletionTimestamp == nil && controllerutil.AddFinalizer(original.Secret, finalizer):
		err = k.Cluster.Update(ctx, original.Secret)
	}
	if refusal.Is(err) {
		return nil // The run meets the same refusal, and reports it.
	}
	return err
}

// Unprotect removes the finalizer from a stack's state. If a destroy has worked on the copy, its result is written
// back.
func (k *Keeper) Unprotect(ctx context.Context, owner contract.ObjectRef, identity contract.Identity) error {
	at, inSecret := k.Locate(owner, identity)
	if !inSecret {
		return nil
	}
	original, err := k.Original(ctx, at)
	if original == nil {
		return err
	}
	copied, err := k.Copies().Get(ctx, at.CopyName)
	if err != nil {
		return err
	}
	removed := controllerutil.RemoveFinalizer(original.Secret, finalizerPrefix+owner.UID)
	switch {
	case isCurrent(copied, original) && !bytes.Equal(original.State, copied.State) && original.Secret.DeletionTimestamp == nil:
		err = original.Write(ctx, k.Cluster, copied.State)
	case removed:
		err = k.Cluster.Update(ctx, original.Secret)
	}
	if refusal.Is(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// RemoveStrayFinalizers lets the states go that are being deleted, and whose owners went without being finalized.
func (k *Keeper) RemoveStrayFinalizers(ctx context.Context) error {
	secrets := kube.SecretMetadataList()
	if err := k.Cache.List(ctx, secrets, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing Secrets: %w", err)
	}
	// The cache will do: an owner is in it before it has a workflow, and so before it has protected any state.
	live, err := k.Objects.List(ctx, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, o := range live {
		wanted[finalizerPrefix+o.Ref.UID] = true
	}
	stray := func(name string) bool { return strings.HasPrefix(name, finalizerPrefix) && !wanted[name] }

	var errs []error
	for _, found := range secrets.Items {
		if found.DeletionTimestamp == nil || !slices.ContainsFunc(found.Finalizers, stray) {
			continue
		}
		var secret corev1.Secret
		err := k.Cluster.Get(ctx, client.ObjectKeyFromObject(&found), &secret)
		if err == nil && secret.UID == found.UID {
			secret.Finalizers = slices.DeleteFunc(secret.Finalizers, stray)
			err = k.Cluster.Update(ctx, &secret)
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}

// MayHaveGoneBack reports whether a stack's state may have gone back to an older copy along with its object's status.
// known is the workflow's record. A state in a Secret shares etcd with the ledger, so it has not
// gone back if the ledger has the end of that record's last run.
func (k *Keeper) MayHaveGoneBack(ctx context.Context, owner contract.ObjectRef, known contract.Record) bool {
	if _, inSecret := k.Locate(owner, known.Identity()); !inSecret {
		return false
	}
	last := known.LastRun()
	if known.Current != nil && !known.AttemptInFlight() {
		last = *known.Current
	}
	entries, err := k.Ledgers.Get(ctx, owner)
	return err != nil || !slices.ContainsFunc(entries.Attempts, func(a ledger.Attempt) bool {
		return !a.EndedAt.IsZero() && a.Run == last.Name && a.Result != nil && a.Result.Outcome == last.Outcome
	})
}
