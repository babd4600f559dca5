package view

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/kinds"
)

// archiveLag is how long a plan that has just been spent is given to show in the archive.
const archiveLag = 5 * time.Second

// OperationPlan reads the plan that an operation's status names. A plan that needs no approval may be spent before anyone
// could read it beside its object, and then comes from the archive.
func (r *Reader) OperationPlan(ctx context.Context, s OperationState) (plan Plan, err error) {
	subject := Subject{Namespace: s.Object.Namespace, Name: s.Object.Name, Kinds: []kinds.Kind{s.Object.Kind}}
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, archiveLag, true, func(context.Context) (bool, error) {
		if plan, err = r.planBeside(ctx, s); slices.Contains([]Code{NoPlan, PlanNotStored, PlanTextGone, PlanReplaced}, CodeOf(err)) {
			plan, _, err = r.PastPlan(ctx, subject, s.Operation.Status.PlanRun)
		}
		failure, failed := errors.AsType[*Error](err)
		notArchivedYet := failed && failure.Code == NoPlan && failure.Remedy.Verb == ShowHistory
		return !notArchivedYet, nil
	})
	return plan, err
}

// planBeside reads the object's present plan, if that is the operation's.
func (r *Reader) planBeside(ctx context.Context, s OperationState) (Plan, error) {
	o, err := r.Get(ctx, s.Object.Ref)
	if err != nil {
		return Plan{}, err
	}
	if o.PlanToRead() != s.Operation.Status.PlanID {
		return Plan{}, Errorf(NoPlan, Action{}, "it is no longer the object's plan")
	}
	plan, err := r.Plan(ctx, o)
	plan.Outdated = "" // That is about the object's own runs.
	return plan, err
}
