package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
)

// Plan is the plan that an object has to read, with its text. Pending is set only if it can be approved.
type Plan struct {
	holdfastv1.Plan

	Text string
	// Document is nil for a plan that is lost, or that release 0.1.0 made, or whose format is a later one.
	// Unlike all else that a Reader returns, its strings are exact, control characters included.
	Document *plandoc.Document
	// Outdated, if set, says why a plan that does not wait may no longer be what the object would plan.
	Outdated Outdated
	// NoValues, if set, says why Text and Document have only addresses and actions.
	NoValues NoValues
	// ValuesSecret names the Secret that has the text with its values, if there is one.
	ValuesSecret string
	// Archived says that the plan came from the archive, in a ConfigMap and a Secret that are gone by now.
	Archived bool
}

// NoValues is a reason why a plan's values cannot be shown.
type NoValues string

// The reasons.
const (
	ValuesNotStored NoValues = "NotStored"
	ValuesForbidden NoValues = "Forbidden"
	// ValuesGone is temporary: the controller writes the Secret again.
	ValuesGone NoValues = "Gone"
)

// Outdated is a reason why a plan may be out of date.
type Outdated string

// The reasons.
const (
	SpecChanged    Outdated = "SpecChanged"
	LaterRunFailed Outdated = "LaterRunFailed"
	LaterRunGoesOn Outdated = "LaterRunGoesOn"
)

func (o *Object) planOutdated() Outdated {
	switch r := o.Record; {
	case r.LastPlan == nil || o.PendingPlan() != "" || o.Status.Plan.Held || o.Status.Plan.StackOperation != "":
	case r.Setback != nil && r.LastOwnRun().Outcome == contract.Failed && r.LastOwnRun().EndedAt.After(r.LastPlan.At):
		return LaterRunFailed
	case r.Current != nil && r.Current.Operation == contract.Preview:
		return LaterRunGoesOn
	case r.LastPlan.Generation < o.Generation && (r.Generation < o.Generation || r.Status.Phase != contract.PhaseReady):
		return SpecChanged // A change that needs no run leaves the plan as good as it was.
	}
	return ""
}

// PlanToRead is the id of the plan that Reader.Plan returns, or "".
func (o *Object) PlanToRead() string {
	if o.Status.Plan == nil {
		return ""
	}
	return cmp.Or(o.Status.Plan.ID, o.PendingPlan())
}

// RequirePlan returns an Error with the code NoPlan unless a plan waits for approval.
func (o *Object) RequirePlan() error {
	switch {
	case o.PendingPlan() != "":
		return nil
	case o.Status.Plan != nil && o.Status.Plan.Preview:
		return Errorf(NoPlan, Action{}, "%s only previews, so its plan cannot be approved", ShortName(o.Ref))
	}
	return Errorf(NoPlan, o.Action(ShowWhy), "%s has no plan that waits for approval", ShortName(o.Ref))
}

// Plan reads the object's plan, with its values if the user may read them. The text is read after the object,
// so its id is checked: one plan's text is never returned under another's id.
func (r *Reader) Plan(ctx context.Context, o *Object) (Plan, error) {
	if o.PlanToRead() == "" && o.Held() {
		return Plan{}, Errorf(NoPlan, o.Action(ShowWhy), "the held change of %s has no plan; one is made in a rollout's review, "+
			"and when the approval gate before it opens", ShortName(o.Ref))
	} else if o.PlanToRead() == "" {
		return Plan{}, Errorf(NoPlan, o.Action(ShowWhy), "%s has no plan that waits for approval, and no preview's plan", ShortName(o.Ref))
	}
	plan := Plan{Plan: *o.Status.Plan, Outdated: o.planOutdated()}
	plan.ID, plan.Pending = o.PlanToRead(), o.PendingPlan()
	if plan.ConfigMap == "" {
		return Plan{}, Errorf(PlanNotStored, o.Action(Describe), "it has no ConfigMap")
	}
	plan, err := r.PlanWithText(ctx, o.Namespace, plan)
	if apierrors.IsNotFound(err) {
		return Plan{}, Errorf(PlanTextGone, o.Action(ShowWhy), "%v", err)
	}
	return plan, err
}

// PlanWithText completes a plan from its ConfigMap, and from the Secret that this names.
func (r *Reader) PlanWithText(ctx context.Context, namespace string, plan Plan) (Plan, error) {
	raw, err := r.get(ctx, corev1.SchemeGroupVersion.WithResource("configmaps"), namespace, plan.ConfigMap)
	if err != nil {
		return Plan{}, err
	}
	configMap, err := decodePlain[corev1.ConfigMap](raw)
	if err != nil {
		return Plan{}, err
	}
	if configMap.Data[holdfastv1.PlanIDKey] != plan.ID {
		return Plan{}, planReplaced()
	}

	secret, isOutline := configMap.Data[holdfastv1.PlanSecretKey]
	describe := (*plandoc.Document).Text
	if isOutline {
		describe = (*plandoc.Document).Outline
	}
	switch err := plan.read(configMap.Data[holdfastv1.PlanKey], configMap.BinaryData[holdfastv1.PlanDocumentKey], describe); {
	case err != nil:
		return Plan{}, err
	case secret != "":
		plan.ValuesSecret = secret
		return r.withValues(ctx, namespace, plan)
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
	if string(secret.Data[holdfastv1.PlanIDKey]) != plan.ID {
		return Plan{}, planReplaced()
	}
	text := mask.Plain(string(secret.Data[holdfastv1.PlanKey])) // decodePlain saw only its base64.
	err = plan.read(text, secret.Data[holdfastv1.PlanDocumentKey], (*plandoc.Document).Text)
	return plan, err
}

// read makes the text from the document if it can, since the stored text of a large plan is cut sooner.
func (p *Plan) read(text string, packed []byte, describe func(*plandoc.Document) string) error {
	p.Text, p.Document = text, nil
	if len(packed) == 0 {
		return nil
	}
	document, err := plandoc.Unpack(packed)
	if errors.Is(err, plandoc.ErrLaterFormat) {
		return nil
	} else if err != nil {
		return fmt.Errorf("its document is damaged: %w", err)
	}
	p.Text, p.Document = describe(document), document
	return nil
}

func planReplaced() error { return Errorf(PlanReplaced, Action{}, "a newer plan has just replaced it") }

// DescribeWarnings words a plan's count of warnings. It returns "" for none.
func DescribeWarnings(count int) string {
	switch count {
	case 0:
		return ""
	case 1:
		return "1 warning or failed check"
	}
	return fmt.Sprintf("%d warnings or failed checks", count)
}
