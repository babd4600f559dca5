package controller

import (
	"context"
	"errors"
	"slices"
	"strings"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// observeDeletion finds what the deletion table asks about.
func (c *controller) observeDeletion(ctx context.Context, s *subject) (deletion *contract.Deletion, err error) {
	deletion = &contract.Deletion{Since: s.object.GetDeletionTimestamp().UTC()}
	if timeout := s.spec.FinalizeTimeout; timeout != nil {
		deletion.Deadline = deletion.Since.Add(*timeout)
	}
	if deletion.Obstacle, err = c.obstacle(ctx, s); err != nil {
		return nil, err
	}
	deletion.Dependents, err = c.dependents(ctx, s)
	return deletion, err
}

// resolveDestroy finds what a destroy would run with. Nothing that is missing, be it
// the source, a Secret or the spec's sense, keeps it from answering.
func (c *controller) resolveDestroy(ctx context.Context, s *subject, desired *contract.Desired) (err error) {
	deletion := desired.Deletion
	desired.Change = c.newChange(s)
	deployed := s.record.Deployed
	if deployed == nil || !s.spec.Policy.DestroyOnDelete {
		return nil
	}
	if err := c.hurryWithoutAccount(ctx, s, &desired.Policy); err != nil {
		return err
	}

	deletion.UsePresentValues = s.annotation(holdfastv1.DestroyInputsAnnotation) == holdfastv1.CurrentInputs && setDuringDeletion(s, holdfastv1.DestroyInputsAnnotation)
	desired.Change.Inputs, err = c.renewInputs(ctx, s.ref, *deployed, deletion.UsePresentValues)
	if refused(err) {
		desired.Change.Inputs, err = deployed.Change.Inputs, nil
	}
	if !errors.Is(err, snapshot.ErrUnusable) {
		deletion.DeployedInputs = deployed.Change.Inputs
		if err == nil && s.annotation(holdfastv1.DestroyRevisionAnnotation) != "" {
			return c.usePresentRevision(ctx, s, desired)
		}
		c.sources.Poller.Forget(subscriber(s.ref))
		return err
	}

	// Another operator deployed it, or its snapshots are lost: the spec is all there is.
	deletion.FromSpec = true
	reader, put := refs.NewReader(c.cluster, s.ref.Namespace), c.putter(ctx, s.ref)
	if desired.Change, err = c.resolveInputs(ctx, s, reader, put); err != nil {
		return err
	}
	_, err = c.resolveSource(ctx, s, reader, put, &desired.Change)
	if _, sourceIsGone := errors.AsType[*contract.Problem](err); sourceIsGone {
		return nil
	}
	return err
}

// usePresentRevision has the destroy run the deployed inputs with the source as it is now, if a person has
// named that revision, and not all of the deployed one is retained. Otherwise the destroy goes on as it would have.
func (c *controller) usePresentRevision(ctx context.Context, s *subject, desired *contract.Desired) error {
	ignore := func(why string) error {
		c.events.emit(s, contract.Event{Warning: true, Reason: contract.ReasonRequestIgnored, Message: "Ignored destroy-revision: " + contract.Clip(why, 1024)})
		return nil
	}
	if lack, err := c.shortfallOf(ctx, s.ref, s.record.Deployed); err != nil {
		return err
	} else if lack == nil {
		return ignore("the destroy has all of the revision that was deployed.")
	}

	change, err := desired.Change, c.checkReach(s)
	if err == nil {
		_, err = c.resolveSource(ctx, s, refs.NewReader(c.cluster, s.ref.Namespace), c.putter(ctx, s.ref), &change)
	}
	switch problem, isProblem := errors.AsType[*contract.Problem](err); {
	case isProblem:
		return ignore(problem.Message)
	case err != nil:
		return err
	case change.Revision != s.annotation(holdfastv1.DestroyRevisionAnnotation):
		return ignore("the source's present revision is " + change.Revision + ".")
	}
	desired.Change, desired.Deletion.FromSpec = change, true
	return nil
}

// dependents lists what named the object when it last deployed, and still has
// resources. One that the object itself depends on is left out, or neither could go.
func (c *controller) dependents(ctx context.Context, s *subject) ([]contract.Dependent, error) {
	live, err := c.list(ctx, matching(dependentKey(s.ref)))
	if err != nil {
		return nil, err
	}
	var dependents []contract.Dependent
	for _, other := range live {
		if c.path(ctx, s, other.ref, deployedPrerequisites) == nil {
			dependents = append(dependents, contract.Dependent{Object: other.ref})
		}
	}

	// The record of a dependent that has just gone may not be in the cache yet.
	orphans, err := c.orphans(ctx, c.cluster)
	if err != nil {
		return nil, err
	}
	for _, orphan := range orphans {
		ofThisObject := !orphan.CreationTimestamp.Time.Before(s.object.GetCreationTimestamp().Time) && orphan.owner.UID != s.ref.UID
		inCycle := slices.Contains(deployedPrerequisites(s), named(orphan.owner))
		if ofThisObject && !inCycle && !orphan.destroyedAlready() && slices.Contains(orphan.deployment.Prerequisites, named(s.ref)) {
			dependents = append(dependents, contract.Dependent{Object: orphan.owner, OrphanRecord: orphan.Name})
		}
	}
	slices.SortFunc(dependents, func(a, b contract.Dependent) int {
		return strings.Compare(a.Object.String()+a.OrphanRecord, b.Object.String()+b.OrphanRecord)
	})
	return dependents[:min(len(dependents), maxRelatives)], nil
}
