package observe

import (
	"context"
	"errors"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// deletion gathers the facts that the workflow's deletion table asks about.
func (b *Observer) deletion(ctx context.Context, o *object.Object) (_ *contract.Deletion, err error) {
	deletion := &contract.Deletion{Since: o.Resource.GetDeletionTimestamp().UTC()}
	if timeout := o.Spec.FinalizeTimeout; timeout != nil {
		deletion.Deadline = deletion.Since.Add(*timeout)
	}
	if deletion.Obstacle, err = b.Obstacles.Find(ctx, o); err != nil {
		return nil, err
	}
	dependents, err := b.Prerequisites.Dependents(ctx, o)
	deletion.Dependents = dependents[:min(len(dependents), maxRelated)]
	return deletion, err
}

// destroyChange fills in what a destroy would run with. Where the deployed snapshots
// exist, it needs neither the source, nor any Secret, nor a valid spec.
func (b *Observer) destroyChange(ctx context.Context, o *object.Object, desired *contract.Desired) (err error) {
	desired.Change = b.Resolver.NewChange(o)
	deletion, deployed := desired.Deletion, o.Record.Deployed
	if deployed == nil || !o.Spec.Policy.DestroyOnDelete {
		return nil
	}
	if err := b.Obstacles.LimitBackoff(ctx, o, &desired.Policy); err != nil {
		return err
	}

	deletion.UsePresentValues = o.Annotation(holdfastv1.DestroyInputsAnnotation) == holdfastv1.CurrentInputs &&
		o.SetDuringDeletion(holdfastv1.DestroyInputsAnnotation)
	desired.Change.Inputs, err = b.Resolver.RenewDeployed(ctx, o.Ref, *deployed, deletion.UsePresentValues)
	if refusal.Is(err) {
		desired.Change.Inputs, err = deployed.Change.Inputs, nil
	}
	if errors.Is(err, snapshot.ErrUnusable) {
		return b.destroyFromSpec(ctx, o, desired)
	}
	deletion.DeployedInputs = deployed.Change.Inputs
	if err == nil && o.Annotation(holdfastv1.DestroyRevisionAnnotation) != "" {
		return b.destroyAtNamedRevision(ctx, o, desired)
	}
	b.Resolver.Unsubscribe(o.Ref)
	return err
}

// destroyFromSpec is for a stack that another operator deployed, or whose snapshots are lost. It can do without the
// source.
func (b *Observer) destroyFromSpec(ctx context.Context, o *object.Object, desired *contract.Desired) (err error) {
	desired.Deletion.FromSpec = true
	steps := b.Resolver.InSteps(ctx, o)
	if desired.Change, err = steps.Inputs(ctx); err != nil {
		return err
	}
	_, err = steps.Source(ctx, &desired.Change)
	if _, sourceIsGone := errors.AsType[*contract.Problem](err); sourceIsGone {
		return nil
	}
	return err
}

// destroyAtNamedRevision has the destroy run the deployed inputs with the source as it is now, if a person has named
// that revision, and not all of the deployed revision is retained. Otherwise the destroy goes on as it would have.
func (b *Observer) destroyAtNamedRevision(ctx context.Context, o *object.Object, desired *contract.Desired) error {
	ignore := func(why string) error {
		b.Events.Emit(o, events.Warning(contract.ReasonRequestIgnored, "Ignored destroy-revision: %s", contract.Clip(why, 1024)))
		return nil
	}
	if shortfall, err := b.Retention.Shortfall(ctx, o.Ref, o.Record.Deployed); err != nil {
		return err
	} else if shortfall == nil {
		return ignore("the destroy has all of the revision that was deployed.")
	}

	change := desired.Change
	err := b.Placement.CheckReferences(o)
	if err == nil {
		_, err = b.Resolver.InSteps(ctx, o).Source(ctx, &change)
	}
	switch problem, isProblem := errors.AsType[*contract.Problem](err); {
	case isProblem:
		return ignore(problem.Message)
	case err != nil:
		return err
	case change.Revision != o.Annotation(holdfastv1.DestroyRevisionAnnotation):
		return ignore("the source's present revision is " + change.Revision + ".")
	}
	desired.Change = change
	desired.Deletion.FromSpec = true
	return nil
}
