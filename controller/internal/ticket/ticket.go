// Package ticket grants and revokes the ticket without which no worker starts an engine. A ticket is
// written to the object's ledger, where a worker compares it with the one in its request.
package ticket

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// stackIndex files the cached ledgers under a label for each stack that they have entries for.
const stackIndex = "holdfast.ledger-stack"

// Index is the index that an Issuer needs.
func Index() kube.Index {
	return kube.Index{Of: kube.Metadata("Secret"), Name: stackIndex, Keys: func(secret client.Object) []string {
		if secret.GetLabels()[snapshot.OwnerLabel] == "" {
			return nil
		}
		return ledger.StackLabels(secret)
	}}
}

// Issuer grants and revokes tickets.
type Issuer struct {
	Cache     client.Reader
	Objects   *object.Store
	Snapshots *snapshot.Store
	Ledgers   *ledger.Store
}

// Obstacle says why no ticket can be granted, if the owner's ledger cannot be understood.
func (i *Issuer) Obstacle(ctx context.Context, owner contract.ObjectRef) (*contract.Problem, error) {
	_, err := i.Ledgers.Get(ctx, owner)
	if problem, unreadable := errors.AsType[*contract.Problem](err); unreadable || errors.Is(err, ledger.ErrClosed) {
		return problem, nil
	}
	return nil, err
}

// Grant makes the permit's ticket the only valid one for the owner.
func (i *Issuer) Grant(ctx context.Context, owner contract.ObjectRef, permit ledger.Permit) error {
	return i.Ledgers.Grant(ctx, owner, permit)
}

// Predecessors names the other objects that have run on the stack and left it, and whose ledgers still
// have entries for it. The claimant's first attempt must wait for their attempts to end.
func (i *Issuer) Predecessors(ctx context.Context, claimant contract.ObjectRef, identity contract.Identity) ([]contract.ObjectRef, error) {
	if !identity.Resolved() {
		return nil, nil
	}
	var predecessors []contract.ObjectRef
	ledgers, err := i.Snapshots.List(ctx, i.Cache, client.MatchingFields{stackIndex: ledger.StackLabel(identity.Key())})
	for _, secret := range ledgers {
		owner, _ := snapshot.OwnerOf(&secret)
		if owner == claimant {
			continue
		}
		// A live object that still names the stack without owning it only previews, and nobody waits for its attempts.
		if other, err := i.Objects.Cached(ctx, owner); err != nil || other.Deleting() || !slices.Contains(other.Identities(), identity) {
			predecessors = append(predecessors, owner)
		}
	}
	return predecessors, err
}

// RevokeIfGivenUp revokes the ticket of the attempt that the object's status has in flight,
// if the new record has given that attempt up. The attempt may never have started, and then must not.
func (i *Issuer) RevokeIfGivenUp(ctx context.Context, o *object.Object, record contract.Record) error {
	if !o.Record.AttemptInFlight() || record.AttemptInFlight() {
		return nil
	}
	attempt := o.Record.Current
	if ended := record.LastRun(); ended.Name == attempt.Name && ended.Outcome == contract.Succeeded {
		return nil
	}
	if err := i.Ledgers.Revoke(ctx, o.Ref, attempt.Ticket); !refusal.Is(err) {
		return err
	}
	return nil // While the cluster refuses writes to the ledger, no worker can enter an attempt in it either.
}
