package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/statecopy"
)

// stateFinalizer, with its owner's UID added, keeps a state from going with its namespace.
const stateFinalizer = "holdfast.dev/state-of-"

// heldState is a stack's state that lies in a Secret beside its object.
type heldState struct {
	kind.StateSecret
	owner contract.ObjectRef
	// copy names its copy in the operator's namespace, which need not exist.
	copy string
}

func (c *controller) stateOf(owner contract.ObjectRef, stack contract.Identity) (heldState, bool) {
	locate := c.kinds[owner.Kind].StateSecret
	if locate == nil {
		return heldState{}, false
	}
	secret, held := locate(owner.Namespace, stack)
	return heldState{StateSecret: secret, owner: owner, copy: statecopy.Name(owner, stack)}, held
}

// original returns nil if the state is gone, or out of the controller's reach.
func (c *controller) original(ctx context.Context, state heldState) (*statecopy.Original, error) {
	original, err := statecopy.ReadOriginal(ctx, c.cluster, state.owner.Namespace, state.Name)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the Secret %s/%s: %w", state.owner.Namespace, state.Name, err)
	}
	return original, nil
}

// cachedSecret returns nil for a Secret that the cache lacks.
func (c *controller) cachedSecret(ctx context.Context, namespace, name string) *metav1.PartialObjectMetadata {
	secret := metadataOf("Secret")
	if c.cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret) != nil {
		return nil
	}
	return secret
}

// inParts reports whether a state takes several Secrets. Only the first gets the finalizer,
// as Terraform would go on reading a part that it had deleted, so such a state is copied too.
func (c *controller) inParts(ctx context.Context, state heldState) bool {
	return c.cachedSecret(ctx, state.owner.Namespace, statecopy.PartName(state.Name, 1)) != nil
}

// canHoldState is false where the controller's rights in a namespace go with that
// namespace. It could then never remove a finalizer, so it keeps a copy instead.
func (c *controller) canHoldState() bool { return len(c.WatchNamespaces) == 0 }

// holdState puts the finalizer on a stack's state, and before a first run makes the Secret for it.
func (c *controller) holdState(ctx context.Context, s *subject, stack contract.Identity, firstRun bool) error {
	state, held := c.stateOf(s.ref, stack)
	if !held {
		return nil
	}
	if !c.canHoldState() || c.inParts(ctx, state) {
		if _, err := c.copyState(ctx, state); err != nil || !c.canHoldState() {
			return err
		}
	}
	original, err := c.original(ctx, state)
	switch finalizer := stateFinalizer + s.ref.UID; {
	case err != nil:
	case original == nil && firstRun:
		secret := statecopy.NewOriginal(s.ref.Namespace, state.Name, labels.Merge(state.Labels, s.spec.StateLabels)).Secret
		secret.Finalizers = []string{finalizer}
		err = c.cluster.Create(ctx, secret)
	case original != nil && original.Secret.DeletionTimestamp == nil && controllerutil.AddFinalizer(original.Secret, finalizer):
		err = c.cluster.Update(ctx, original.Secret)
	}
	if refused(err) {
		return nil // The run meets the same refusal, and reports it.
	}
	return err
}

// trackState renews the copy after each run, where that stands in for the finalizer.
func (c *controller) trackState(ctx context.Context, s *subject, record contract.Record) error {
	if record.Deployed == nil || lastRun(record).Name == lastRun(s.record).Name {
		return nil
	}
	state, held := c.stateOf(s.ref, record.Deployed.Identity)
	if !held || c.canHoldState() && !c.inParts(ctx, state) {
		return nil
	}
	_, err := c.copyState(ctx, state)
	return err
}

// freeState lets a stack's state go, and gives it what a destroy has made of its copy.
func (c *controller) freeState(ctx context.Context, owner contract.ObjectRef, stack contract.Identity) error {
	state, held := c.stateOf(owner, stack)
	if !held {
		return nil
	}
	original, err := c.original(ctx, state)
	if original == nil {
		return err
	}
	copied, err := c.copies().Get(ctx, state.copy)
	if err != nil {
		return err
	}
	switch freed := controllerutil.RemoveFinalizer(original.Secret, stateFinalizer+owner.UID); {
	case isCurrent(copied, original) && !bytes.Equal(original.State, copied.State) && original.Secret.DeletionTimestamp == nil:
		err = original.Write(ctx, c.cluster, copied.State)
	case freed:
		err = c.cluster.Update(ctx, original.Secret)
	}
	if refused(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// freeStrayStates removes the finalizers of owners that went without a release.
func (c *controller) freeStrayStates(ctx context.Context) error {
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := c.cache.List(ctx, secrets, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing Secrets: %w", err)
	}
	live, err := c.list(ctx, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, s := range live {
		wanted[stateFinalizer+s.ref.UID] = true
	}

	var errs []error
	for _, found := range secrets.Items {
		// An owner is in the cache before it has a workflow, and so before it holds anything.
		stray := func(name string) bool { return strings.HasPrefix(name, stateFinalizer) && !wanted[name] }
		if found.DeletionTimestamp == nil || !slices.ContainsFunc(found.Finalizers, stray) {
			continue
		}
		var secret corev1.Secret
		err := c.cluster.Get(ctx, client.ObjectKeyFromObject(&found), &secret)
		if err == nil && secret.UID == found.UID {
			secret.Finalizers = slices.DeleteFunc(secret.Finalizers, stray)
			err = c.cluster.Update(ctx, &secret)
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
