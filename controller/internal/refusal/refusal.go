// Package refusal tells a request that the cluster keeps refusing, as under a quota or an admission
// policy, from an error that passes. A person must lift a refusal, so it is shown and not only retried.
package refusal

import (
	"context"
	"strings"
	"sync"
	"time"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/contract"
)

// An error counts as a refusal only after this many attempts of an activity, or this long for a reconcile.
// Both outlast a change of etcd's leader.
const (
	minAttempts = 5
	minDuration = 5 * time.Second
)

// Is reports an answer of the API server that asking again will not change.
func Is(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || IsTooLarge(err)
}

// IsTooLarge reports an object that is too large to store. The API server passes etcd's own limit on
// as an internal error with no reason, so that can be known only by its words.
func IsTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsInternalError(err) &&
			(strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "larger than max"))
}

// Of describes an error that a person may have to lift, such as a quota, a webhook that is down or a full etcd.
// It returns nil for any other error.
func Of(err error) *contract.Problem {
	if !Is(err) && !apierrors.IsInternalError(err) {
		return nil
	}
	return contract.Problemf(contract.ReasonWriteRefused, "The cluster refuses the operator: %s.", contract.Clip(err.Error(), 2048))
}

// InActivity is Of for an activity. It returns nil in the first attempts, which Temporal repeats within seconds.
func InActivity(ctx context.Context, err error) *contract.Problem {
	if activity.IsActivity(ctx) && activity.GetInfo(ctx).Attempt < minAttempts {
		return nil
	}
	return Of(err)
}

// Marking wraps an activity so that a refusal fails it with an error type of its own, which InPendingActivity finds.
func Marking[In, Out any](act func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		out, err := act(ctx, in)
		if problem := Of(err); problem != nil {
			err = temporal.NewApplicationError(problem.Message, string(problem.Reason))
		}
		return out, err
	}
}

// InPendingActivity describes an activity, wrapped by Marking, that keeps failing for a refusal. It returns nil for any
// other.
func InPendingActivity(pending *workflowpb.PendingActivityInfo) *contract.Status {
	failure := pending.GetLastFailure()
	if pending.GetAttempt() <= minAttempts || failure.GetApplicationFailureInfo().GetType() != string(contract.ReasonWriteRefused) {
		return nil
	}
	return Status(failure.GetMessage())
}

// Status is what an object shows during a refusal.
func Status(message string) *contract.Status {
	return &contract.Status{
		Phase: contract.PhaseStalled, Reason: contract.ReasonWriteRefused, Message: message, Next: "Goes on by itself once that is fixed.",
	}
}

// Tracker remembers since when each object's reconciles have been refused. The zero value is ready to use.
type Tracker struct {
	since sync.Map
}

// Lasting is Of for a reconcile. It returns nil in the first seconds, in which the reconcile is simply repeated.
func (t *Tracker) Lasting(ref contract.ObjectRef, err error) *contract.Problem {
	problem := Of(err)
	if problem == nil {
		return nil
	}
	first, _ := t.since.LoadOrStore(ref.WithoutUID(), time.Now())
	if time.Since(first.(time.Time)) < minDuration { //nolint:forcetypeassert // It is the only type stored.
		return nil
	}
	problem.Refused = true
	return problem
}

// Forget is for an object that is gone, or whose reconcile was not refused.
func (t *Tracker) Forget(ref contract.ObjectRef) { t.since.Delete(ref.WithoutUID()) }
