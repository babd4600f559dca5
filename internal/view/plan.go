package view

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/mask"
)

// Plan is a plan that waits for approval, with its text.
type Plan struct {
	holdfastv1.Plan

	Text string
	// NoValues, if set, says why Text has only addresses and actions.
	NoValues NoValues
	// ValuesSecret names the Secret that has the text with its values, if there is one.
	ValuesSecret string
}

// NoValues is a reason why a plan's values cannot be shown.
type NoValues string

// The reasons.
const (
	ValuesNotStored NoValues = "NotStored"
	ValuesForbidden NoValues = "Forbidden"
	// ValuesGone is temporary: the controller writes the Secret again while the plan waits.
	ValuesGone NoValues = "Gone"
)

// RequirePlan returns an Error with the code NoPlan unless a plan waits for approval.
func (o *Object) RequirePlan() error {
	if o.PendingPlan() == "" {
		return Errorf(NoPlan, o.Action(ShowWhy), "%s has no plan that waits for approval", ShortName(o.Ref))
	}
	return nil
}

// Plan reads the object's pending plan, with its values if the user may read them. The text is read after the object,
// so its id is checked: one plan's text is never returned under another's id.
func (r *Reader) Plan(ctx context.Context, o *Object) (Plan, error) {
	if err := o.RequirePlan(); err != nil {
		return Plan{}, err
	}
	plan := Plan{Plan: *o.Status.Plan}
	if plan.ConfigMap == "" {
		return Plan{}, Errorf(PlanNotStored, o.Action(Describe), "it has no ConfigMap")
	}
	raw, err := r.get(ctx, corev1.SchemeGroupVersion.WithResource("configmaps"), o.Namespace, plan.ConfigMap)
	if apierrors.IsNotFound(err) {
		return Plan{}, Errorf(PlanTextGone, o.Action(ShowWhy), "%v", err)
	} else if err != nil {
		return Plan{}, err
	}
	configMap, err := decodePlain[corev1.ConfigMap](raw)
	if err != nil {
		return Plan{}, err
	}
	if configMap.Data[holdfastv1.PlanIDKey] != plan.Pending {
		return Plan{}, planReplaced()
	}
	plan.Text = configMap.Data[holdfastv1.PlanKey]

	secret, isOutline := configMap.Data[holdfastv1.PlanSecretKey]
	switch {
	case secret != "":
		plan.ValuesSecret = secret
		return r.withValues(ctx, o.Namespace, plan)
	case isOutline:
		plan.NoValues = ValuesNotStored
	}
	return plan, nil
}

// withValues replaces the plan's outline by the text in its Secret.
func (r *Reader) withValues(ctx context.Context, namespace string, plan Plan) (Plan, error) {
	raw, err := r.get(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), namespace, plan.ValuesSecret)
	switch {
	case apierrors.IsForbidden(err):
		plan.NoValues = ValuesForbidden
		return plan, nil
	case apierrors.IsNotFound(err):
		plan.NoValues = ValuesGone
		return plan, nil
	case err != nil:
		return Plan{}, err
	}
	secret, err := decodePlain[corev1.Secret](raw)
	if err != nil {
		return Plan{}, err
	}
	if string(secret.Data[holdfastv1.PlanIDKey]) != plan.Pending {
		return Plan{}, planReplaced()
	}
	plan.Text = mask.Plain(string(secret.Data[holdfastv1.PlanKey])) // decodePlain saw only its base64.
	return plan, nil
}

func planReplaced() error { return Errorf(PlanReplaced, Action{}, "a newer plan has just replaced it") }
