package publish

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// planToRead chooses the plan that is published for a record. It returns that plan's status too, without the name of a
// ConfigMap, or nil if there is no plan to read.
func planToRead(o *object.Object, record contract.Record) (contract.Planned, *holdfastv1.Plan) {
	describe := func(plan contract.Planned, shown holdfastv1.Plan) (contract.Planned, *holdfastv1.Plan) {
		shown.ID, shown.Summary, shown.Warnings = plan.ID, new(holdfastv1.PlanSummary(plan.Changes)), plan.Warnings
		return plan, &shown
	}
	// An operation goes before all else. Its plan is there to read until it ends, also if nobody has to approve it.
	if plan := record.OperationPlan(); plan != nil {
		shown := holdfastv1.Plan{StackOperation: record.Operation.Name, Revision: plan.Reviewed.Change.Revision}
		if plan.NeedsApproval && !plan.Begun {
			shown.Pending = plan.ID
		}
		return describe(plan.Planned, shown)
	}
	// The last plan of an object that applies without planning may be many runs old.
	keepsLastPlanCurrent := o.Spec.Inputs.ShowPlans || o.Spec.Policy.Approval != ""
	switch pending, held, last := record.Plan, record.HeldPlan, record.LastPlan; {
	case pending != nil && pending.NeedsApproval && !pending.Begun:
		return describe(pending.Planned, holdfastv1.Plan{Pending: pending.ID, Revision: pending.Reviewed.Change.Revision})
	case held != nil && held.ID != "" && !o.Deleting():
		return describe(held.Planned, holdfastv1.Plan{Held: true, Revision: held.Revision})
	case last == nil, o.Deleting():
	case record.Applied != nil && record.Applied.ID == last.ID && record.Applied.At.Equal(last.At):
		// An object that has just become a preview has yet to make a plan as one.
	case o.Spec.Policy.Preview, keepsLastPlanCurrent && last.Warnings > 0 && last.Changes == (contract.Counts{}):
		return describe(last.Planned, holdfastv1.Plan{Preview: o.Spec.Policy.Preview, Revision: last.Revision})
	}
	return contract.Planned{}, nil
}

// plan keeps the plan that there is to read in a ConfigMap and a Secret of one name. It returns the value of status.plan.
// outputsSecret names the Secret that has the outputs, which is never deleted here.
func (p *Publisher) plan(ctx context.Context, o *object.Object, record contract.Record, outputsSecret string) (*holdfastv1.Plan, error) {
	name := contract.Shorten(o.Ref.Name+"-"+strings.ToLower(o.Ref.Kind)+"-plan", validation.DNS1123SubdomainMaxLength)
	old := ptr.Deref(o.Status().Plan, holdfastv1.Plan{})
	plan, shown := planToRead(o, record)
	if shown == nil {
		if old.ID == "" && old.ConfigMap == "" {
			return nil, nil
		}
		return nil, errors.Join(p.removePlanSecret(ctx, o, name, outputsSecret), p.remove(ctx, o, "ConfigMap", name))
	}
	// One id may come with several documents, as it covers neither warnings nor the attributes that stay.
	if written, _ := planToRead(o, o.Record); old.ID == plan.ID && written.Document == plan.Document {
		shown.ConfigMap = old.ConfigMap
		return shown, nil
	}

	refused, err := p.writePlan(ctx, o, name, plan, outputsSecret)
	// A refusal is only a warning: the counts are shown all the same, and the report must not be delayed.
	warn := func(coreKind string, cause error) {
		p.Events.Emit(o, events.Warning(contract.ReasonPlanNotWritten, "Cannot write the plan to the %s %s: %v.", coreKind, name, cause))
	}
	if refused.secret != nil {
		warn("Secret", refused.secret)
	}
	if refused.configMap != nil {
		warn("ConfigMap", refused.configMap)
	} else {
		shown.ConfigMap = name
	}
	return shown, err
}

func writesOutputsTo(o *object.Object, secret string) bool {
	names := func(outputs *kind.OutputsSecret) bool { return outputs != nil && outputs.Name == secret }
	return names(o.Spec.Outputs) || names(o.Outputs())
}

// removePlanSecret spares a Secret of that name that has the outputs, also while a spec that has a problem does not
// name it.
func (p *Publisher) removePlanSecret(ctx context.Context, o *object.Object, name, outputsSecret string) error {
	if writesOutputsTo(o, name) || outputsSecret == name {
		return nil
	}
	return p.remove(ctx, o, "Secret", name)
}

// planRefusals say why a plan's ConfigMap or Secret cannot be written, where no retry would help.
type planRefusals struct{ configMap, secret error }

// writePlan puts the plan's outline into the ConfigMap and its values into the Secret,
// since masking cannot see all that a program derives from a secret.
func (p *Publisher) writePlan(
	ctx context.Context, o *object.Object, name string, plan contract.Planned, outputsSecret string,
) (refused planRefusals, err error) {
	stored, err := p.loadPlan(ctx, o, plan)
	public := map[string]string{holdfastv1.PlanSecretKey: ""}
	named := metav1.ObjectMeta{Namespace: o.Ref.Namespace, Name: name}
	publicForm := stored.withoutValues
	switch asked := o.Spec.StoredPlan; {
	case errors.Is(err, snapshot.ErrUnusable):
		refused.secret, err = err, nil
	case err != nil:
	case asked != nil && !asked.JSON: // The spec asks for the values in a ConfigMap.
		public, publicForm = map[string]string{}, stored.withValues
		err = p.removePlanSecret(ctx, o, name, outputsSecret)
	case writesOutputsTo(o, name):
		refused.secret = errors.New("spec.writeOutputsToSecret has that name")
	default:
		if refused.secret, err = p.writePlanSecret(ctx, o, named, stored); refused.secret == nil {
			public[holdfastv1.PlanSecretKey] = name
		}
	}
	if err != nil {
		return refused, err
	}
	form, err := publicForm()
	if err != nil {
		return refused, err
	}
	public[holdfastv1.PlanIDKey], public[holdfastv1.PlanKey] = plan.ID, form.text
	configMap := &corev1.ConfigMap{ObjectMeta: named}
	refused.configMap, err = p.put(ctx, o, configMap, func() { configMap.Data, configMap.BinaryData = public, form.binaryData() })
	return refused, err
}

func (p *Publisher) writePlanSecret(ctx context.Context, o *object.Object, named metav1.ObjectMeta, plan loadedPlan) (refused, err error) {
	form, err := plan.withValues()
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{ObjectMeta: named}
	return p.put(ctx, o, secret, func() { secret.Data = form.secretData(plan.ID) })
}

// RestorePlan writes the published plan again, so that whoever can write ConfigMaps or Secrets cannot have another
// plan reviewed in its place. It also publishes or withdraws a plan for which no report comes, as that of a preview which
// was idle at an upgrade.
func (p *Publisher) RestorePlan(ctx context.Context, o *object.Object) error {
	if plan, _ := planToRead(o, o.Record); o.Unreadable || plan.ID == "" && ptr.Deref(o.Status().Plan, holdfastv1.Plan{}).ConfigMap == "" {
		return nil
	}
	return object.IgnoreGone(p.Objects.WithLive(ctx, o.Ref, func(live *object.Object) error {
		plan, _ := planToRead(live, live.Record)
		old, outputsSecret := ptr.Deref(live.Status().Plan, holdfastv1.Plan{}), live.Status().OutputsSecret
		switch {
		case live.Unreadable:
		case old.ID != plan.ID, old.ID == "" && old.ConfigMap != "":
			shown, err := p.plan(ctx, live, live.Record, outputsSecret)
			if err != nil {
				return err
			}
			return p.Status.WritePlan(ctx, live, shown)
		case old.ConfigMap != "":
			_, err := p.writePlan(ctx, live, old.ConfigMap, plan, outputsSecret)
			return err
		}
		return nil
	}))
}
