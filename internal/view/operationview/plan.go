package operationview

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/runview"
)

// archiveLag is how long a plan that has just been spent is given to show in the archive.
const archiveLag = 5 * time.Second

// notBeside has the codes which say that a plan is not beside its object.
var notBeside = []view.Code{view.NoPlan, view.PlanNotStored, view.PlanTextGone, view.PlanReplaced}

// Plan reads the plan that an operation's status names. A plan that needs no approval may be spent before anyone
// could read it beside its object, and then comes from the archive.
func Plan(ctx context.Context, r *view.Reader, s State) (plan view.Plan, err error) {
	subject := runview.Subject{Namespace: s.Object.Namespace, Name: s.Object.Name, Kinds: []kinds.Kind{s.Object.Kind}}
	_ = wait.PollUntilContextTimeout(ctx, view.PollInterval, archiveLag, true, func(context.Context) (bool, error) {
		if plan, err = planBeside(ctx, r, s); slices.Contains(notBeside, view.CodeOf(err)) {
			plan, _, err = runview.PastPlan(ctx, r, subject, s.Operation.Status.PlanRun)
		}
		failure, failed := errors.AsType[*view.Error](err)
		notArchivedYet := failed && failure.Code == view.NoPlan && failure.Remedy.Verb == view.ShowHistory
		return !notArchivedYet, nil
	})
	return plan, err
}

// planBeside reads the object's present plan, if that is the operation's.
func planBeside(ctx context.Context, r *view.Reader, s State) (view.Plan, error) {
	o, err := r.Get(ctx, s.Object.Ref)
	if err != nil {
		return view.Plan{}, err
	}
	if o.PlanToRead() != s.Operation.Status.PlanID {
		return view.Plan{}, view.Errorf(view.NoPlan, view.Action{}, "it is no longer the object's plan")
	}
	plan, err := r.Plan(ctx, o)
	plan.Outdated = "" // That is about the object's own runs.
	return plan, err
}
