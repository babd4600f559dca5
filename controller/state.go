package controller

import (
	"bytes"
	"context"
	"crypto/sha256"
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

	"holdfast.dev/holdfast/controller/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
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
	return heldState{StateSecret: secret, owner: owner, copy: stateCopyName(owner, stack)}, held
}

func stateCopyName(owner contract.ObjectRef, stack contract.Identity) string {
	return fmt.Sprintf("state-%.16x", sha256.Sum256([]byte(owner.UID+stack.Key())))
}

// original returns nil if the Secret is gone, or out of the controller's reach.
func (c *controller) original(ctx context.Context, state heldState) (*corev1.Secret, error) {
	return c.secretIfAny(ctx, state.owner.Namespace, state.Name)
}

func (c *controller) secretIfAny(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := c.cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Secret %s/%s: %w", namespace, name, err)
	}
	return &secret, nil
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
	if !c.canHoldState() {
		_, err := c.copyState(ctx, state)
		return err
	}
	secret, err := c.original(ctx, state)
	switch finalizer := stateFinalizer + s.ref.UID; {
	case err != nil:
	case secret == nil && firstRun:
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.ref.Namespace, Name: state.Name, Finalizers: []string{finalizer}}}
		decorate(&secret.ObjectMeta, labels.Merge(state.Labels, s.spec.StateLabels), map[string]string{"encoding": "gzip"})
		err = c.cluster.Create(ctx, secret)
	case secret != nil && secret.DeletionTimestamp == nil && controllerutil.AddFinalizer(secret, finalizer):
		err = c.cluster.Update(ctx, secret)
	}
	if refused(err) {
		return nil // The run meets the same refusal, and reports it.
	}
	return err
}

// trackState renews the copy after each run, where that stands in for the finalizer.
func (c *controller) trackState(ctx context.Context, s *subject, record contract.Record) error {
	if c.canHoldState() || record.Deployed == nil || lastRun(record).Name == lastRun(s.record).Name {
		return nil
	}
	return c.holdState(ctx, s, record.Deployed.Identity, false)
}

// freeState lets a stack's state go, and gives it what a destroy has made of its copy.
func (c *controller) freeState(ctx context.Context, owner contract.ObjectRef, stack contract.Identity) error {
	state, held := c.stateOf(owner, stack)
	if !held {
		return nil
	}
	secret, err := c.original(ctx, state)
	if secret == nil {
		return err
	}
	copied, err := c.secretIfAny(ctx, c.Namespace, state.copy)
	if err != nil {
		return err
	}
	changed := controllerutil.RemoveFinalizer(secret, stateFinalizer+owner.UID)
	if isCurrent(copied, secret, state) && !bytes.Equal(secret.Data[state.Key], copied.Data[ledger.StateField]) {
		secret.Data[state.Key], changed = copied.Data[ledger.StateField], true
	}
	if !changed {
		return nil
	}
	if err := c.cluster.Update(ctx, secret); !refused(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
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
		secret, err := c.secretIfAny(ctx, found.Namespace, found.Name)
		if secret != nil && secret.UID == found.UID {
			secret.Finalizers = slices.DeleteFunc(secret.Finalizers, stray)
			err = c.cluster.Update(ctx, secret)
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
