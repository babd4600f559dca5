// Package observe gathers an object's whole desired state: all that its workflow needs to know to decide what the stack
// does next.
package observe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/obstacle"
	"holdfast.dev/holdfast/controller/internal/operation"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/placement"
	"holdfast.dev/holdfast/controller/internal/prerequisite"
	"holdfast.dev/holdfast/controller/internal/promotion"
	"holdfast.dev/holdfast/controller/internal/publish"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/controller/internal/resolve"
	"holdfast.dev/holdfast/controller/internal/retention"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// maxRelated bounds the peers in a desired state, and the dependents. Any one of
	// them is reason enough to wait, and the rest come into view as those go.
	maxRelated = 20
	// maxProblem bounds the message of a desired state's problem.
	maxProblem = 4096
)

// Observer observes objects. On the way it stores their snapshots, and restores what is published beside them.
type Observer struct {
	Resolver      *resolve.Resolver
	Placement     placement.Rules
	Ownership     *ownership.Registry
	Prerequisites *prerequisite.Checker
	Promotions    *promotion.Keeper
	Operations    *operation.Queue
	Publisher     *publish.Publisher
	Obstacles     *obstacle.Finder
	Retention     *retention.Checker
	Refusals      *refusal.Tracker
	Events        events.Emitter
}

// Observe returns the object's desired state. What a person must fix is that state's Problem, and no error.
// The error is source.ErrPending while a git ref is being looked up.
func (b *Observer) Observe(ctx context.Context, o *object.Object) (contract.Desired, error) {
	desired := contract.Desired{
		Object: o.Ref, Generation: o.Generation(), Policy: o.Spec.Policy, Requests: requestsOf(o), Record: o.Record, Stored: o.Stored,
	}
	desired.Policy.Pool = b.Placement.Pool(o)
	peers, err := b.Ownership.Peers(ctx, o)
	if err != nil {
		return desired, err
	}
	desired.Peers = peers[:min(len(peers), maxRelated)]
	if desired.Operations, err = b.Operations.Of(ctx, o); err != nil {
		return desired, err
	}

	if o.Deleting() {
		// A destroy must never be decided on a part of these facts, so a failure here fails the whole observation.
		if desired.Deletion, err = b.deletion(ctx, o); err != nil {
			return desired, err
		}
		err = b.destroyChange(ctx, o, &desired)
	} else {
		err = b.deployChange(ctx, o, &desired)
	}
	err = cmp.Or(b.storeImportID(ctx, o, desired.Operations.Next), err)
	if refused := b.Refusals.Lasting(o.Ref, err); refused != nil {
		err = refused
	}
	if problem, isProblem := errors.AsType[*contract.Problem](err); isProblem {
		desired.Change = contract.Change{}
		desired.Problem = &contract.Problem{
			Reason: problem.Reason, Message: contract.Clip(problem.Message, maxProblem), Absent: problem.Absent, Refused: problem.Refused,
		}
	} else if err != nil {
		return desired, err
	}
	// The lost snapshots are listed last, as resolving stores some of them again.
	desired.LostSnapshots, err = b.Retention.Lost(ctx, o.Record.Snapshots()...)
	desired.Digest = digestOf(desired)
	return desired, err
}

// storeImportID puts the id of the next operation, if that is an import, where a worker can read it.
func (b *Observer) storeImportID(ctx context.Context, o *object.Object, next *contract.StackOperation) (err error) {
	if next != nil && next.Action == contract.ActionImport {
		next.ImportSnapshot, err = b.Resolver.Store(ctx, o.Ref, &snapshot.Import{ID: next.ImportID})
	}
	return err
}

// deployChange fills in the desired state of an object that is not being deleted.
func (b *Observer) deployChange(ctx context.Context, o *object.Object, desired *contract.Desired) (err error) {
	if len(o.Spec.HealthChecks) > 0 {
		if desired.Policy.Health.Checks, err = b.Resolver.Store(ctx, o.Ref, &o.Spec.HealthChecks); err != nil {
			return err
		}
	}
	if err := b.Promotions.Refresh(ctx, o); err != nil {
		return err
	}
	resolveChange := b.specChange
	if o.UsesRollouts() {
		resolveChange = b.promotedChange
	}
	resolveErr := resolveChange(ctx, o, desired)

	// The outputs come after the change, since those that the spec names may be held with it.
	if desired.OutputsSeen, desired.OutputsProblem, err = b.Publisher.RestoreOutputs(ctx, o); err != nil {
		return err
	}
	return cmp.Or(b.Publisher.RestorePlan(ctx, o), resolveErr)
}

// specChange fills in the change that the spec asks for, and the prerequisites.
func (b *Observer) specChange(ctx context.Context, o *object.Object, desired *contract.Desired) (err error) {
	change, resolved, resolveErr := b.Resolver.Resolve(ctx, o)
	if b.hasPrerequisites(o) && !errors.Is(resolveErr, source.ErrPending) {
		if desired.Prerequisites, err = b.Prerequisites.Check(ctx, o, resolved); err != nil {
			return err
		}
		// A prerequisite writes its outputs just before it turns ready, which may have been after the first Resolve read
		// them.
		if again, _, err := b.Resolver.Resolve(ctx, o); again.Revision == resolved.Revision {
			change, resolveErr = again, err
		}
	}
	desired.Change = change
	return resolveErr
}

// promotedChange is specChange for an object that runs only what a rollout has promoted. Its prerequisites may be at any
// revision, since rollouts keep revisions in order.
func (b *Observer) promotedChange(ctx context.Context, o *object.Object, desired *contract.Desired) (err error) {
	if b.hasPrerequisites(o) {
		if desired.Prerequisites, err = b.Prerequisites.Check(ctx, o, source.Resolved{}); err != nil {
			return err
		}
	}
	return b.Promotions.Hold(ctx, o, desired)
}

func (b *Observer) hasPrerequisites(o *object.Object) bool {
	return len(o.Spec.Prerequisites) > 0 && b.Placement.CheckReferences(o) == nil
}

// digestOf leaves out the record, which the workflow wrote itself.
func digestOf(desired contract.Desired) string {
	desired.Record = contract.Record{}
	desired.Stored = contract.RecordVersion{}
	desired.Digest = ""
	encoded, _ := json.Marshal(desired) // Nothing in it can fail to encode.
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}
