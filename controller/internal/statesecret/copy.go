package statesecret

import (
	"context"
	"errors"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

// The annotations by which a copy of a state says what it was made of.
const (
	originalUID     = "holdfast.dev/original-uid"
	originalDigest  = "holdfast.dev/original-digest"
	originalVersion = "holdfast.dev/original-version"
)

// Copies is the store of the copies, in the operator's namespace.
func (k *Keeper) Copies() statecopy.Store {
	return statecopy.Store{Client: k.Cluster, Namespace: k.Namespace}
}

func isCopyOf(copied *statecopy.Copy, original *statecopy.Original) bool {
	return copied != nil && original != nil && copied.Annotations[originalUID] == string(original.Secret.UID)
}

// isCurrent reports whether the original is as it was when the copy was made.
func isCurrent(copied *statecopy.Copy, original *statecopy.Original) bool {
	return isCopyOf(copied, original) && copied.Annotations[originalDigest] == statecopy.Digest(original.State)
}

// Copy copies a state, and reports whether there now is a copy. A copy that a destroy has worked on is replaced only if
// the original has been written since. No copy is replaced by an original that is damaged, or has lost a part with its
// namespace.
func (k *Keeper) Copy(ctx context.Context, at Location) (exists bool, err error) {
	original, err := k.Original(ctx, at)
	if err != nil {
		return false, err
	}
	copied, err := k.Copies().Get(ctx, at.CopyName)
	nothingToCopy := original == nil || len(original.State) == 0
	if err != nil || nothingToCopy || isCurrent(copied, original) || copied != nil && !statecopy.Intact(original.State) {
		return copied != nil, err
	}
	owned := snapshot.OwnedBy(at.Owner, k.Namespace, at.CopyName)
	owned.Annotations = labels.Merge(owned.Annotations, labels.Set{
		originalUID:     string(original.Secret.UID),
		originalDigest:  statecopy.Digest(original.State),
		originalVersion: original.Secret.ResourceVersion,
	})
	if err := k.Copies().Put(ctx, statecopy.Copy{ObjectMeta: owned, State: original.State}); kube.BeingUninstalled(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("copying the state of %s: %w", at.Owner, err)
	}
	return true, nil
}

// CopyAfterRun renews the copy of a state that needs one, if the new record has a run that the object's status lacks.
func (k *Keeper) CopyAfterRun(ctx context.Context, o *object.Object, record contract.Record) error {
	if record.Deployed == nil || record.LastRun().Name == o.Record.LastRun().Name {
		return nil
	}
	at, inSecret := k.Locate(o.Ref, record.Deployed.Identity)
	if !inSecret || !k.needsCopy(ctx, at) {
		return nil
	}
	_, err := k.Copy(ctx, at)
	return err
}

// RenewCopies catches up with the states in several parts that were written outside a run, or before Holdfast copied
// such states.
func (k *Keeper) RenewCopies(ctx context.Context) error {
	live, err := k.Objects.List(ctx, client.UnsafeDisableDeepCopy)
	for _, o := range live {
		at, inSecret := k.Locate(o.Ref, o.Record.Identity())
		if !inSecret || !o.Record.Owns(o.Record.Identity()) || !k.inParts(ctx, at) {
			continue
		}
		original, copied := k.CachedSecret(ctx, o.Ref.Namespace, at.Name), k.CachedSecret(ctx, k.Namespace, at.CopyName)
		if original != nil && (copied == nil || copied.Annotations[originalVersion] != original.ResourceVersion) {
			err = errors.Join(err, object.IgnoreGone(k.Objects.WithLive(ctx, o.Ref, func(*object.Object) error {
				_, err := k.Copy(ctx, at)
				return err
			})))
		}
	}
	return err
}

// CopyForDestroy names the copy that a deleted object's next attempt works on. The name is empty
// for as long as a run can reach the original, whose lock the run then takes.
func (k *Keeper) CopyForDestroy(ctx context.Context, o *object.Object, identity contract.Identity) (string, error) {
	at, inSecret := k.Locate(o.Ref, identity)
	if !inSecret || !o.Deleting() {
		return "", nil
	}
	useCopy, err := k.Terminating(ctx, o.Ref.Namespace)
	if err == nil && !useCopy {
		useCopy, err = k.forbiddenAndUnlocked(ctx, o, at)
	}
	if err == nil && useCopy {
		useCopy, err = k.Copy(ctx, at)
	}
	if err != nil || !useCopy {
		return "", err
	}
	return at.CopyName, nil
}

// forbiddenAndUnlocked reports whether runs have lost their right to a state that nobody has locked, as
// when a service account or its role is deleted along with the object.
func (k *Keeper) forbiddenAndUnlocked(ctx context.Context, o *object.Object, at Location) (bool, error) {
	if setback := o.Record.Setback; setback == nil || setback.Reason != contract.ReasonStateForbidden {
		// A destroy that has begun on the copy stays on it.
		if entries, err := k.Ledgers.Get(ctx, o.Ref); errors.Is(err, ledger.ErrClosed) {
			return false, nil
		} else if err != nil || entries.StateCopy == "" {
			return false, err
		}
	}
	var lease coordinationv1.Lease
	err := k.Cluster.Get(ctx, client.ObjectKey{Namespace: o.Ref.Namespace, Name: at.Lease}, &lease)
	return ptr.Deref(lease.Spec.HolderIdentity, "") == "", client.IgnoreNotFound(err)
}

// DetachedCopy names the owner's copy of a state, if the Secret that it was made of is gone or being deleted.
func (k *Keeper) DetachedCopy(ctx context.Context, owner contract.ObjectRef, identity contract.Identity) (string, error) {
	at, inSecret := k.Locate(owner, identity)
	if !inSecret {
		return "", nil
	}
	copied, err := k.Copies().Get(ctx, at.CopyName)
	if copied == nil {
		return "", err
	}
	original, err := k.Original(ctx, at)
	if err != nil || isCopyOf(copied, original) && original.Secret.DeletionTimestamp == nil {
		return "", err
	}
	return at.CopyName, nil
}

// Recreated reports, from the cache, whether the state's Secret exists and is another than the one that its copy was
// made of.
func (k *Keeper) Recreated(ctx context.Context, at Location) bool {
	copied, original := k.CachedSecret(ctx, k.Namespace, at.CopyName), k.CachedSecret(ctx, at.Owner.Namespace, at.Name)
	return copied != nil && original != nil && original.DeletionTimestamp == nil && copied.Annotations[originalUID] != string(original.UID)
}

// CopyForOrphan copies a state that lies beside its owner. It names the newest state that the operator has of the
// stack, if it has any.
func (k *Keeper) CopyForOrphan(ctx context.Context, owner contract.ObjectRef, identity contract.Identity) (name string, err error) {
	if at, inSecret := k.Locate(owner, identity); inSecret {
		if exists, err := k.Copy(ctx, at); err != nil {
			return "", err
		} else if exists {
			name = at.CopyName
		}
	}
	unsaved, err := k.HasUnsaved(ctx, owner, identity)
	if unsaved {
		name = statecopy.UnsavedName(owner.Namespace, identity)
	}
	return name, err
}

// HasUnsaved reports whether a worker has kept a state that the stack's backend, of whatever type, has yet to take.
func (k *Keeper) HasUnsaved(ctx context.Context, owner contract.ObjectRef, identity contract.Identity) (bool, error) {
	unsaved, err := k.Copies().Get(ctx, statecopy.UnsavedName(owner.Namespace, identity))
	return unsaved != nil && len(unsaved.State) > 0, err
}
