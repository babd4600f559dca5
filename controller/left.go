package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

const stateKeptMessage = "Its resources were to be kept, and their only state was in its namespace, which was deleted. `holdfast orphans restore` gives the state back."

// followsKey files a note under the Secret that it follows.
func followsKey(namespace, name string) string { return "follows " + namespace + "/" + name }

// noteLeft writes down that the object leaves a stack in place, unless another has it. With keepState, the
// note follows a state that lies in the object's namespace, which may be deleted now or at any later time.
func (c *controller) noteLeft(ctx context.Context, s *subject, stack contract.Identity, keepState bool) error {
	if !stack.Resolved() {
		return nil
	}
	defer c.claims.lock(stack)()
	if owner, err := c.owner(ctx, stack, s.ref, false); err != nil || owner != nil {
		return err
	}
	// An object that never took the stack has nothing to add to the note of one that had it.
	if earlier, err := c.copies().Get(ctx, leftstack.Name(stack)); err != nil || earlier != nil && !s.record.Owns(stack) {
		return err
	}
	namespace, err := c.namespace(ctx, s.ref.Namespace)
	if namespace == nil {
		return err
	}
	note := leftstack.Note{Object: s.ref, NamespaceUID: namespace.UID, Identity: stack, Revision: s.record.SucceededRevision}
	var copied []byte
	if state, held := c.stateOf(s.ref, stack); held && keepState {
		// The object's own copy has what the original may already have lost with its namespace.
		exists, err := c.copyState(ctx, state)
		if err != nil {
			return err
		} else if exists {
			own, err := c.copies().Get(ctx, state.copy)
			if own == nil {
				return err
			}
			if statecopy.Empty(own.State) {
				return nil
			}
			note.Follows, copied = state.Name, own.State
		}
	}
	if err := leftstack.Put(ctx, c.copies(), note, copied); beingUninstalled(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("noting the stack that %s leaves: %w", s.ref, err)
	}
	if note.Follows == "" || namespace.DeletionTimestamp == nil {
		return nil
	}
	return c.recordKeptState(ctx, note, copied)
}

// dropLeftNote is for a stack that an object has taken, or a destroy has emptied.
func (c *controller) dropLeftNote(ctx context.Context, stack contract.Identity) error {
	return c.copies().Delete(ctx, leftstack.Name(stack))
}

// heedTakeOver drops a stack's note once an object is known to have deployed to it. Before that, its claim can still be taken back.
func (c *controller) heedTakeOver(ctx context.Context, record contract.Record) error {
	stack := record.Identity()
	if !record.Owns(stack) || !record.Deployed.Confirmed || c.cachedSecret(ctx, c.Namespace, leftstack.Name(stack)) == nil {
		return nil
	}
	return c.dropLeftNote(ctx, stack)
}

// formerOwner returns the object of another namespace that has left the stack in place, unless a person has said that this one may take it.
// Nobody can while a record has its only state, as the object would create all a second time.
func (c *controller) formerOwner(ctx context.Context, from client.Reader, s *subject, stack contract.Identity) (*contract.Peer, error) {
	unlessAllowed := func(former contract.ObjectRef) (*contract.Peer, error) {
		kept, err := c.keptState(ctx, s, stack)
		if err != nil || kept == "" && s.annotation(holdfastv1.TakeOverAnnotation) == former.Namespace {
			return nil, err
		}
		return &contract.Peer{Object: former, Identity: stack, Claim: contract.ClaimLeft, KeptState: kept}, nil
	}
	secret := metadataOf("Secret")
	if err := from.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: leftstack.Name(stack)}, secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if note := leftstack.Of(secret); note != nil && note.Object.Namespace != s.ref.Namespace {
		return unlessAllowed(note.Object)
	} else if note != nil {
		// An object that has come from a backup is in the namespace that it was in, though that has a new UID.
		namespace, err := c.namespace(ctx, s.ref.Namespace)
		if namespace == nil || namespace.UID == note.NamespaceUID || s.record.Restore != nil && note.Follows == "" && !c.stateIsAway(ctx, s, stack) {
			return nil, err
		}
		return unlessAllowed(note.Object)
	}

	// A record of release 0.1.0 has no note. One whose stack a neighbour has taken since no longer says whose that is.
	others, err := c.list(ctx, matching(identityKey(stack)))
	if err != nil || slices.ContainsFunc(others, func(other *subject) bool { return other.record.Owns(stack) }) {
		return nil, err
	}
	orphans, err := c.orphans(ctx, c.cache)
	for _, o := range orphans {
		if stack.Same(contract.Identity(o.Spec.Identity)) && o.owner.Namespace != s.ref.Namespace && !o.destroyedAlready() {
			return unlessAllowed(o.owner)
		}
	}
	return nil, err
}

// keptState names the record that has the stack's state, if that has not been given back.
func (c *controller) keptState(ctx context.Context, s *subject, stack contract.Identity) (record string, err error) {
	if !c.stateIsAway(ctx, s, stack) {
		return "", nil
	}
	orphans, err := c.orphans(ctx, c.cache)
	for _, o := range orphans {
		if o.Spec.Reason == string(contract.ReasonStateKept) && stack.Same(o.deployment.Identity) {
			return o.Name, nil
		}
	}
	return "", err
}

// stateIsAway reports whether the stack's state belongs in a Secret beside the object, and there is none.
func (c *controller) stateIsAway(ctx context.Context, s *subject, stack contract.Identity) bool {
	state, held := c.stateOf(s.ref, stack)
	return held && c.cachedSecret(ctx, s.ref.Namespace, state.Name) == nil
}

// followLeftStates looks after the states of the stacks that were left in place.
func (c *controller) followLeftStates(ctx context.Context) error {
	secrets, err := c.snapshots.List(ctx, c.cache, client.HasLabels{leftstack.Label})
	for _, secret := range secrets {
		note := leftstack.Of(&secret)
		if note == nil || note.Follows == "" {
			continue
		}
		if original := c.cachedSecret(ctx, note.Object.Namespace, note.Follows); original == nil || original.ResourceVersion != note.CopiedAt {
			err = errors.Join(err, c.withNote(ctx, note.Identity, c.followLeftState))
		}
	}
	orphans, listErr := c.orphans(ctx, c.cache)
	for _, o := range orphans {
		if state, held := c.stateOf(o.owner, o.deployment.Identity); held && o.Spec.StateCopy != "" && c.cachedSecret(ctx, o.owner.Namespace, state.Name) != nil {
			err = errors.Join(err, c.heedRestoredState(ctx, o, state))
		}
	}
	return errors.Join(err, listErr)
}

// withNote calls act with a stack's note and its copy, if there is one, while no object can take the stack.
func (c *controller) withNote(ctx context.Context, stack contract.Identity, act func(context.Context, leftstack.Note, []byte) error) error {
	defer c.claims.lock(stack)()
	stored, err := c.copies().Get(ctx, leftstack.Name(stack))
	if stored == nil || leftstack.Of(stored) == nil {
		return err
	}
	return act(ctx, *leftstack.Of(stored), stored.State)
}

// followLeftState keeps a note's copy current, and puts it on record once the original has gone with its namespace.
func (c *controller) followLeftState(ctx context.Context, note leftstack.Note, copied []byte) error {
	if note.Follows == "" {
		return nil
	}
	// The original is read first: if it is gone because of its namespace, that was being deleted by then.
	original, readErr := statecopy.ReadOriginal(ctx, c.cluster, note.Object.Namespace, note.Follows)
	namespace, err := c.namespace(ctx, note.Object.Namespace)
	switch {
	case err != nil:
		return err
	case namespace == nil || namespace.UID != note.NamespaceUID || namespace.DeletionTimestamp != nil:
		return c.recordKeptState(ctx, note, copied)
	case apierrors.IsForbidden(readErr):
		return nil // The rights in a namespace may go a moment before it does.
	case readErr != nil:
		return readErr
	case original == nil || statecopy.Empty(original.State):
		return c.dropLeftNote(ctx, note.Identity) // Someone has removed the state, or destroyed the stack, by hand.
	case statecopy.Whole(original.State):
		copied = original.State
	}
	note.CopiedAt = original.Secret.ResourceVersion
	return leftstack.Put(ctx, c.copies(), note, copied)
}

// recordKeptState moves a note's copy under an orphan record. The record comes first, as it is what keeps that copy from being collected.
func (c *controller) recordKeptState(ctx context.Context, note leftstack.Note, copied []byte) error {
	name := statecopy.Name(note.Object, note.Identity)
	record := c.orphanRecord(note.Object, contract.Orphan{
		Reason: contract.ReasonStateKept, Message: stateKeptMessage, NoDestroy: true,
		Deployment: contract.Deployment{Fetched: contract.Fetched{Identity: note.Identity, Change: contract.Change{Revision: note.Revision}}},
	}, 0)
	record.Spec.StateCopy = name
	err := client.IgnoreAlreadyExists(c.cluster.Create(ctx, record))
	if err == nil {
		err = c.copies().Put(ctx, statecopy.Copy{ObjectMeta: snapshot.OwnedBy(note.Object, c.Namespace, name), State: copied})
	}
	if beingUninstalled(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("recording the state that %s left: %w", note.Object, err)
	}
	c.log.Info("Kept the state of a deleted namespace", "object", note.Object.String(), "record", record.Name)
	note.Follows, note.CopiedAt = "", ""
	return leftstack.Put(ctx, c.copies(), note, nil)
}

// heedRestoredState notices that a record's state is back in a namespace of its name. That namespace is then the stack's
// again, and a record that was there only to keep the state has done its job.
func (c *controller) heedRestoredState(ctx context.Context, o orphan, state heldState) error {
	cached, first := c.cachedSecret(ctx, c.Namespace, state.copy), c.cachedSecret(ctx, o.owner.Namespace, state.Name)
	if cached == nil || first == nil || first.DeletionTimestamp != nil || cached.Annotations[originalUID] == string(first.UID) {
		return nil
	}
	defer c.claims.lock(o.deployment.Identity)()
	original, originalErr := c.original(ctx, state)
	copied, copyErr := c.copies().Get(ctx, o.Spec.StateCopy)
	namespace, err := c.namespace(ctx, o.owner.Namespace)
	if err := errors.Join(err, originalErr, copyErr); err != nil || original == nil || copied == nil || namespace == nil ||
		namespace.DeletionTimestamp != nil || !bytes.Equal(original.State, copied.State) {
		return err
	}
	owner, err := c.owner(ctx, o.deployment.Identity, contract.ObjectRef{}, false)
	if err == nil && owner == nil {
		err = leftstack.Put(ctx, c.copies(), leftstack.Note{
			Object: o.owner, NamespaceUID: namespace.UID, Identity: o.deployment.Identity, Revision: o.Spec.Revision, Follows: state.Name,
		}, original.State)
	}
	if err != nil {
		return err
	} else if o.Spec.Reason == string(contract.ReasonStateKept) {
		return client.IgnoreNotFound(c.cluster.Delete(ctx, &o.OrphanRecord))
	}
	_, err = c.copyState(ctx, state) // Its destroy is now of the original.
	return err
}

// namespace returns nil for one that does not exist.
func (c *controller) namespace(ctx context.Context, name string) (*metav1.PartialObjectMetadata, error) {
	namespace := metadataOf("Namespace")
	if err := c.cluster.Get(ctx, client.ObjectKey{Name: name}, namespace); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the namespace %s: %w", name, err)
	}
	return namespace, nil
}

// secretChanged starts a sweep if a note follows the Secret or it may be a record's state come back, and has those who want a note's stack look again.
func (q *queue) secretChanged(ctx context.Context, secret client.Object) []contract.ObjectRef {
	c := q.c
	if note := leftstack.Of(secret); note != nil && secret.GetNamespace() == c.Namespace {
		return q.find(ctx, identityKey(note.Identity))
	} else if secret.GetNamespace() == c.Namespace {
		return nil
	}
	notes, _ := c.snapshots.List(ctx, c.cache, client.MatchingFields{ownerIndex: followsKey(secret.GetNamespace(), secret.GetName())}) // The next sweep does as well.
	var records holdfastv1.OrphanRecordList
	_ = c.cache.List(ctx, &records, client.MatchingFields{ownerIndex: followsKey(secret.GetNamespace(), secret.GetName())}, client.UnsafeDisableDeepCopy)
	if len(notes)+len(records.Items) > 0 {
		c.sweepSoon()
	}
	return nil
}

// recordKeys files a record under the Secret that its copy was made of.
func (c *controller) recordKeys(object client.Object) []string {
	record := object.(*holdfastv1.OrphanRecord) //nolint:forcetypeassert // It is the type indexed.
	if state, held := c.stateOf(contract.ObjectRef(record.Spec.Object), contract.Identity(record.Spec.Identity)); held && record.Spec.StateCopy != "" {
		return []string{followsKey(state.owner.Namespace, state.Name)}
	}
	return nil
}
