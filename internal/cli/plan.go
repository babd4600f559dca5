package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// shownPlan is the answer of plan.
type shownPlan struct {
	holdfastv1.Plan

	Text string `json:"text,omitempty"`
	// NoValues says why the text has only addresses and actions, if so.
	NoValues string `json:"noValues,omitempty"`
}

func newPlan(a *app) *cobra.Command {
	return a.withJSON(a.onObject(&cobra.Command{Use: "plan NAME", Short: "Show the plan that waits for approval"}, a.runPlan))
}

func (a *app) runPlan(ctx context.Context, o *object, _ []string) error {
	if o.pendingPlan() == "" {
		return a.noPlan(o)
	}
	plan := shownPlan{Plan: *o.Status.Plan}
	if err := a.readPlan(ctx, o, &plan); err != nil {
		return fmt.Errorf("cannot read the text of plan %s: %w", plan.Pending, err)
	}
	return a.show(plan, func() {
		a.out.linef("%s\n", strings.TrimRight(plan.Text, "\n"))
		// After the text, where a program's own words cannot pass for these.
		a.out.field("", "Plan", plan.Pending)
		a.out.field("", "Source", plan.Revision)
		if plan.Summary != nil {
			a.out.field("", "Changes", contract.Counts(*plan.Summary).String())
		}
		if plan.NoValues != "" {
			a.out.field("", "Values", "not shown: "+plan.NoValues)
		}
		a.out.field("", "Approve", a.commandFor(o, "approve", plan.Pending))
	})
}

// errPlanReplaced keeps one plan's text from being shown with another's id, as it is read after the object.
var errPlanReplaced = errors.New("a newer plan has just replaced it; run this again")

func (a *app) readPlan(ctx context.Context, o *object, plan *shownPlan) error {
	if plan.ConfigMap == "" {
		return fmt.Errorf("it has no ConfigMap; `%s` may say why", a.kubectl("describe", o))
	}
	raw, err := a.getRaw(ctx, corev1.SchemeGroupVersion.WithResource("configmaps"), o.Namespace, plan.ConfigMap)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w; `%s` shows whether it still waits", err, a.commandFor(o, "why"))
	} else if err != nil {
		return err
	}
	var configMap corev1.ConfigMap
	if err := decodePlain(raw, &configMap); err != nil {
		return err
	}
	if configMap.Data[holdfastv1.PlanIDKey] != plan.Pending {
		return errPlanReplaced
	}
	plan.Text = configMap.Data[holdfastv1.PlanKey]
	if secret, isOutline := configMap.Data[holdfastv1.PlanSecretKey]; secret != "" {
		return a.readPlanValues(ctx, o, secret, plan)
	} else if isOutline {
		plan.NoValues = fmt.Sprintf("they could not be stored; `%s` may say why", a.kubectl("describe", o))
	}
	return nil
}

func (a *app) readPlanValues(ctx context.Context, o *object, name string, plan *shownPlan) error {
	raw, err := a.getRaw(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), o.Namespace, name)
	switch {
	case apierrors.IsForbidden(err):
		plan.NoValues = fmt.Sprintf("you lack the right to get the Secret %s in the namespace %s", name, o.Namespace)
		return nil
	case apierrors.IsNotFound(err):
		plan.NoValues = fmt.Sprintf("the Secret %s is gone; it is restored while the plan waits", name)
		return nil
	case err != nil:
		return err
	}
	var secret corev1.Secret
	if err := decodePlain(raw, &secret); err != nil {
		return err
	}
	if string(secret.Data[holdfastv1.PlanIDKey]) != plan.Pending {
		return errPlanReplaced
	}
	plan.Text = mask.Plain(string(secret.Data[holdfastv1.PlanKey])) // It was still in base64 for decodePlain.
	return nil
}

func (a *app) noPlan(o *object) error {
	return fmt.Errorf("%s has no plan that waits for approval; see `%s`", shortName(o.ref), a.commandFor(o, "why"))
}

func newApprove(a *app) *cobra.Command {
	return a.onRequest(&cobra.Command{
		Use:   "approve NAME PLAN-ID",
		Short: "Approve the plan with exactly this id",
		Long: `Approve the plan with exactly this id, which "plan" prints. The id is never
filled in for you, so that you approve only what you have read.`,
	}, a.prepareApprove)
}

func (a *app) prepareApprove(_ context.Context, before *object, args []string) (request, error) {
	id := args[0]
	switch pending := before.pendingPlan(); {
	case pending == "":
		return request{}, a.noPlan(before)
	case pending != id:
		return request{}, fmt.Errorf("%q is not the whole id of the plan that waits now; read that one with `%s`", id, a.commandFor(before, "plan"))
	}
	return request{annotations: map[string]string{holdfastv1.ApproveAnnotation: id}, answer: func(o *object) (string, error) {
		switch plan := o.record.Plan; {
		case o.record.Approvals > before.record.Approvals, plan != nil && plan.ID == id && plan.Approved:
			return fmt.Sprintf("plan %s is approved; follow it with `%s`.", id, a.commandFor(o, "watch")), nil
		case o.record.Handled.Approve == id && o.pendingPlan() != id:
			return "", fmt.Errorf("the plan changed before the approval could act; see `%s`", a.commandFor(o, "why"))
		}
		return "", nil
	}}, nil
}
