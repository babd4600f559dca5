package controller

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// These outlast a change of etcd's leader.
const (
	triesBeforeRefusal = 5
	refusalLasts       = 5 * time.Second
)

// refused reports an answer of the API that asking again will not change, as under a quota or a policy.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || tooLarge(err)
}

// tooLarge knows etcd's limit by its words alone, since the API server passes that on with no reason.
func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsInternalError(err) && (strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "larger than max"))
}

// refusalOf describes an error that a person may have to lift, such as a quota, a webhook that is down or a full etcd. It is nil for any other.
func refusalOf(err error) *contract.Problem {
	if !refused(err) && !apierrors.IsInternalError(err) {
		return nil
	}
	return contract.Problemf(contract.ReasonWriteRefused, "The cluster refuses the operator: %s.", contract.Clip(err.Error(), 2048))
}

// lastingRefusalOf is refusalOf for an activity, whose first tries Temporal repeats within seconds.
func lastingRefusalOf(ctx context.Context, err error) *contract.Problem {
	if activity.IsActivity(ctx) && activity.GetInfo(ctx).Attempt < triesBeforeRefusal {
		return nil
	}
	return refusalOf(err)
}

// persistentRefusal is refusalOf for a reconcile, which is repeated within seconds.
func (c *controller) persistentRefusal(ref contract.ObjectRef, err error) *contract.Problem {
	refusal := refusalOf(err)
	if refusal == nil {
		return nil
	}
	first, _ := c.refusedSince.LoadOrStore(named(ref), time.Now())
	if time.Since(first.(time.Time)) < refusalLasts { //nolint:forcetypeassert // It is the only type stored.
		return nil
	}
	refusal.Refused = true
	return refusal
}

// markingRefusals lets a reconciler tell, from Temporal, that an activity is failing for a refusal.
func markingRefusals[In, Out any](act func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		out, err := act(ctx, in)
		if refusal := refusalOf(err); refusal != nil {
			err = temporal.NewApplicationError(refusal.Message, string(refusal.Reason))
		}
		return out, err
	}
}

func refusedStatus(message string) *contract.Status {
	return &contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonWriteRefused, Message: message, Next: "Goes on by itself once that is fixed."}
}

// showRefusal says what cannot be written by every means that is left: an event, and the conditions or else an annotation.
func (c *controller) showRefusal(ctx context.Context, ref contract.ObjectRef, refusal *contract.Problem) {
	err := c.withLive(ctx, ref, func(s *subject) error {
		c.events.emit(s, contract.Event{Warning: true, Reason: refusal.Reason, Message: refusal.Message})
		err := c.overlay(ctx, s, refusedStatus(refusal.Message))
		if refusalOf(err) != nil && s.annotation(holdfastv1.WriteRefusedAnnotation) == "" {
			return c.annotate(ctx, s, holdfastv1.WriteRefusedAnnotation, &refusal.Message)
		}
		return err
	})
	c.log.Error(errors.Join(refusal, ignoreGone(err)), "Cannot write", "object", ref.String())
}

// clearRefusal removes the annotation, after a write of the status has succeeded.
func (c *controller) clearRefusal(ctx context.Context, s *subject) {
	if s.annotation(holdfastv1.WriteRefusedAnnotation) == "" {
		return
	}
	if err := c.annotate(ctx, s, holdfastv1.WriteRefusedAnnotation, nil); err != nil {
		c.log.Error(err, "Cannot remove an annotation; the next write of the status will", "object", s.ref.String())
	}
}

// annotate sets one annotation, or with nil removes it.
func (c *controller) annotate(ctx context.Context, s *subject, name string, value *string) error {
	type metadata struct {
		Annotations map[string]*string `json:"annotations"`
	}
	patch, _ := json.Marshal(map[string]metadata{"metadata": {map[string]*string{name: value}}}) // Strings always encode.
	return c.cluster.Patch(ctx, s.object, client.RawPatch(types.MergePatchType, patch))
}
