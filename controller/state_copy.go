package controller

import (
	"context"
	"errors"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func (c *controller) copies() statecopy.Store {
	return statecopy.Store{Client: c.cluster, Namespace: c.Namespace}
}

func isCopyOf(copied *statecopy.Copy, original *statecopy.Original) bool {
	return copied != nil && original != nil && copied.Annotations[originalUID] == string(original.Secret.UID)
}

// isCurrent reports whether the original is as it was when the copy was made.
func isCurrent(copied *statecopy.Copy, original *statecopy.Original) bool {
	return isCopyOf(copied, original) && copied.Annotations[originalDigest] == statecopy.Digest(original.State)
}

// copyState reports whether there now is a copy. One that a destroy has worked on is replaced only if the
// original has been written since, and none by an original that is damaged, or has lost a part with its namespace.
func (c *controller) copyState(ctx context.Context, state heldState) (exists bool, err error) {
	original, err := c.original(ctx, state)
	if err != nil {
		return false, err
	}
	copied, err := c.copies().Get(ctx, state.copy)
	if err != nil || original == nil || len(original.State) == 0 || isCurrent(copied, original) || copied != nil && !statecopy.Whole(original.State) {
		return copied != nil, err
	}
	meta := snapshot.OwnedBy(state.owner, c.Namespace, state.copy)
	decorate(&meta, nil, map[string]string{
		originalUID: string(original.Secret.UID), originalDigest: statecopy.Digest(original.State), originalVersion: original.Secret.ResourceVersion,
	})
	if err := c.copies().Put(ctx, statecopy.Copy{ObjectMeta: meta, State: original.State}); beingUninstalled(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("copying the state of %s: %w", state.owner, err)
	}
	return true, nil
}

// renewCopies catches up with the states in several parts that were written outside a run, or before Holdfast copied such states.
func (c *controller) renewCopies(ctx context.Context) error {
	live, err := c.list(ctx, client.UnsafeDisableDeepCopy)
	for _, s := range live {
		state, held := c.stateOf(s.ref, s.record.Identity())
		if !held || !s.record.Owns(s.record.Identity()) || !c.inParts(ctx, state) {
			continue
		}
		original, copied := c.cachedSecret(ctx, s.ref.Namespace, state.Name), c.cachedSecret(ctx, c.Namespace, state.copy)
		if original != nil && (copied == nil || copied.Annotations[originalVersion] != original.ResourceVersion) {
			err = errors.Join(err, ignoreGone(c.withLive(ctx, s.ref, func(*subject) error {
				_, err := c.copyState(ctx, state)
				return err
			})))
		}
	}
	return err
}

// stateCopyFor names the copy that a deleted object's next attempt works on. It is empty
// for as long as a run can reach the original, whose lock it then takes.
func (c *controller) stateCopyFor(ctx context.Context, s *subject, stack contract.Identity) (string, error) {
	state, held := c.stateOf(s.ref, stack)
	if !held || !s.deleting() {
		return "", nil
	}
	useCopy, err := c.terminating(ctx, s.ref.Namespace)
	if err == nil && !useCopy {
		useCopy, err = c.shutOut(ctx, s, state)
	}
	if err == nil && useCopy {
		useCopy, err = c.copyState(ctx, state)
	}
	if err != nil || !useCopy {
		return "", err
	}
	return state.copy, nil
}

// shutOut reports whether runs have lost their right to a state that nobody has locked, as
// when an account or its role is deleted along with the object.
func (c *controller) shutOut(ctx context.Context, s *subject, state heldState) (bool, error) {
	if setback := s.record.Setback; setback == nil || setback.Reason != contract.ReasonStateForbidden {
		if l, err := c.ledgers.Get(ctx, s.ref); errors.Is(err, ledger.ErrClosed) {
			return false, nil
		} else if err != nil || l.StateCopy == "" {
			return false, err
		}
	}
	var lease coordinationv1.Lease
	err := c.cluster.Get(ctx, client.ObjectKey{Namespace: s.ref.Namespace, Name: state.Lease}, &lease)
	return ptr.Deref(lease.Spec.HolderIdentity, "") == "", client.IgnoreNotFound(err)
}

// detachedCopy names an orphan's copy of its state, if the original is gone or going.
func (c *controller) detachedCopy(ctx context.Context, o orphan) (string, error) {
	state, held := c.stateOf(o.owner, o.deployment.Identity)
	if !held {
		return "", nil
	}
	copied, err := c.copies().Get(ctx, state.copy)
	if copied == nil {
		return "", err
	}
	original, err := c.original(ctx, state)
	if err != nil || isCopyOf(copied, original) && original.Secret.DeletionTimestamp == nil {
		return "", err
	}
	return state.copy, nil
}
