package controller

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/stored"
)

// orphan is an OrphanRecord with its deployment decoded.
type orphan struct {
	holdfastv1.OrphanRecord

	owner      contract.ObjectRef
	deployment contract.OrphanDeployment
	// unreadable says that the deployment is damaged, or of a later release.
	unreadable bool
}

func newOrphan(record holdfastv1.OrphanRecord) orphan {
	o := orphan{OrphanRecord: record, owner: contract.ObjectRef(record.Spec.Object)}
	o.unreadable = stored.DecodeVersioned(record.Spec.Deployment.Raw, &o.deployment, &o.deployment.Format, contract.OrphanFormat) != nil || record.Undecoded.Spec != ""
	return o
}

func (c *controller) orphans(ctx context.Context, from client.Reader) ([]orphan, error) {
	var list holdfastv1.OrphanRecordList
	if err := from.List(ctx, &list, client.InNamespace(c.Namespace)); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing orphan records: %w", err)
	}
	orphans := make([]orphan, len(list.Items))
	for i, record := range list.Items {
		orphans[i] = newOrphan(record)
	}
	return orphans, nil
}

// orphanMeta names the one record that an object can have for a stack.
func (c *controller) orphanMeta(owner contract.ObjectRef, identity contract.Identity) metav1.ObjectMeta {
	const maxPrefix = 180
	sum := sha256.Sum256([]byte(owner.UID + identity.Key()))
	prefix := contract.Shorten(strings.ToLower(owner.Kind)+"-"+owner.Namespace+"-"+owner.Name, maxPrefix)
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: prefix + "-" + hex.EncodeToString(sum[:4])}
}

// recordOrphan writes down what the object leaves, and says so.
func (c *controller) recordOrphan(ctx context.Context, s *subject, left contract.Orphan) error {
	// Changing the pool starts no run, so the spec's is the later word, unless the edit has left this stack behind.
	if pool := c.poolOf(s); pool != noPool && left.Reason != contract.ReasonIdentityChanged {
		left.Deployment.Pool = pool
	}
	if left.Message += c.orphanShortfall(ctx, s.ref, left); left.InFlight {
		left.Message = contract.Clip(left.Message, contract.MaxMessage-len(inFlightNotice)) + inFlightNotice
	}
	identity, record := left.Deployment.Identity, c.orphanRecord(s.ref, left, s.spec.Policy.RunTimeout)
	var err error
	if s.recordUnreadable {
		record.Spec.Deployment.Raw, err = unreadableDeployment(s)
	}
	if err == nil {
		record.Spec.StateCopy, err = c.keepState(ctx, s.ref, identity)
	}
	if err != nil {
		return err
	}

	where := fmt.Sprintf("See OrphanRecord %s/%s.", record.Namespace, record.Name)
	switch err := c.cluster.Create(ctx, record); {
	case apierrors.IsAlreadyExists(err):
		return nil
	case beingUninstalled(err):
		where = "No OrphanRecord could be written, as the operator is being removed."
	case err != nil:
		return fmt.Errorf("writing the orphan record of %s: %w", s.ref, err)
	}
	message := fmt.Sprintf("The resources of the stack %s are left in place. %s %s", identity, left.Message, where)
	c.log.Info(message, "object", s.ref.String())
	c.events.emit(s, contract.Event{Warning: true, Reason: contract.ReasonOrphaned, Message: message})
	return nil
}

func (c *controller) orphanRecord(owner contract.ObjectRef, left contract.Orphan, runTimeout time.Duration) *holdfastv1.OrphanRecord {
	deployment, _ := json.Marshal(contract.OrphanDeployment{ // Nothing in it can fail to encode.
		Deployment: left.Deployment, Format: contract.OrphanFormat, RunTimeout: runTimeout, StateBehind: left.StateBehind, NoDestroy: left.NoDestroy, InFlight: left.InFlight,
	})
	return &holdfastv1.OrphanRecord{
		ObjectMeta: c.orphanMeta(owner, left.Deployment.Identity),
		Spec: holdfastv1.OrphanRecordSpec{
			Object: holdfastv1.ObjectReference(owner), Identity: holdfastv1.Identity(left.Deployment.Identity), Revision: left.Deployment.Change.Revision,
			Reason: string(left.Reason), Message: contract.Clip(left.Message, contract.MaxMessage), InterruptedCreates: interruptedCreates(left.Interrupted),
			Deployment: apiextensionsv1.JSON{Raw: deployment},
		},
	}
}

// keepState copies a state that lies beside its owner, and names the newest that the operator has of the stack, if it has any.
func (c *controller) keepState(ctx context.Context, owner contract.ObjectRef, stack contract.Identity) (name string, err error) {
	if state, held := c.stateOf(owner, stack); held {
		if exists, err := c.copyState(ctx, state); err != nil {
			return "", err
		} else if exists {
			name = state.copy
		}
	}
	unsaved, err := c.hasUnsaved(ctx, owner, stack)
	if unsaved {
		name = statecopy.UnsavedName(owner.Namespace, stack)
	}
	return name, err
}

// hasUnsaved reports whether a worker has kept a state that the stack's backend has yet to take.
func (c *controller) hasUnsaved(ctx context.Context, owner contract.ObjectRef, stack contract.Identity) (bool, error) {
	unsaved, err := c.copies().Get(ctx, statecopy.UnsavedName(owner.Namespace, stack))
	return unsaved != nil && len(unsaved.State) > 0, err
}

// destroyedAlready is true of a record that is only for what no destroy removes.
func (o orphan) destroyedAlready() bool {
	return !o.deployment.NoDestroy && destroyedAlready(contract.Reason(o.Spec.Reason))
}

// beingUninstalled reports whether the record's CRD or namespace is going, in
// which case waiting for the write would hold every deletion up for ever.
func beingUninstalled(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
		apierrors.IsForbidden(err) && strings.Contains(err.Error(), "custom resource definition is terminating")
}

// reclaimOrphan drops the record that says the object has left the stack which its status says it owns:
// because it has come back, or because the move was never committed. The sweep repeats one that is refused.
func (c *controller) reclaimOrphan(ctx context.Context, s *subject) error {
	deployed := s.record.Deployed
	if s.unreadable || deployed == nil {
		return nil
	}
	record := &holdfastv1.OrphanRecord{ObjectMeta: c.orphanMeta(s.ref, deployed.Identity)}
	if c.cache.Get(ctx, client.ObjectKeyFromObject(record), record) != nil || !newOrphan(*record).leftByEdit() {
		return nil //nolint:nilerr // There is none to drop.
	}
	if err := c.cluster.Delete(ctx, record); !refused(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

func (o orphan) leftByEdit() bool {
	return !o.unreadable && o.Spec.Reason == string(contract.ReasonIdentityChanged)
}

// reclaimOrphans finishes what a begin that was cut short has left.
func (c *controller) reclaimOrphans(ctx context.Context) error {
	orphans, err := c.orphans(ctx, c.cache)
	for _, o := range orphans {
		if s, readErr := c.read(ctx, c.cache, o.owner); readErr == nil && o.leftByEdit() && s.record.Identity() == o.deployment.Identity {
			err = errors.Join(err, ignoreGone(c.withLive(ctx, o.owner, func(live *subject) error { return c.reclaimOrphan(ctx, live) })))
		}
	}
	return err
}

// dropDestroyedOrphans deletes what earlier objects left on record of a stack that a
// later one has destroyed. Interrupted creates were in no state, so their records stay.
func (c *controller) dropDestroyedOrphans(ctx context.Context, identity contract.Identity) error {
	if !identity.Resolved() {
		return nil // Stacks that nobody has looked into can look alike.
	}
	orphans, err := c.orphans(ctx, c.cache)
	err = errors.Join(err, c.dropLeftNote(ctx, identity))
	for _, o := range orphans {
		if o.unreadable || !o.deployment.Identity.Same(identity) || len(o.Spec.InterruptedCreates) > 0 || o.deployment.StateBehind {
			continue
		}
		// A state that was made anew under the same name knew nothing of what the record's holds.
		detached, dropErr := c.detachedCopy(ctx, o)
		if dropErr == nil && detached == "" {
			dropErr = client.IgnoreNotFound(c.cluster.Delete(ctx, &o.OrphanRecord))
		}
		err = errors.Join(err, dropErr)
	}
	return err
}
