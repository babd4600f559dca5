package publish

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// pendingPlan keeps the text of a plan that waits for approval in a ConfigMap and a Secret of one name, for as long as
// it waits. It returns the value of status.plan. outputsSecret names the Secret that has the outputs, which is never
// deleted here.
func (p *Publisher) pendingPlan(
	ctx context.Context, o *object.Object, plan *contract.PendingPlan, outputsSecret string,
) (*holdfastv1.Plan, error) {
	name := contract.Shorten(o.Ref.Name+"-"+strings.ToLower(o.Ref.Kind)+"-plan", validation.DNS1123SubdomainMaxLength)
	old := o.Status().Plan
	if plan == nil || !plan.NeedsApproval || plan.Begun {
		if old == nil || old.Pending == "" {
			return nil, nil
		}
		return nil, errors.Join(p.removePlanSecret(ctx, o, name, outputsSecret), p.remove(ctx, o, "ConfigMap", name))
	}
	if old != nil && old.Pending == plan.ID {
		return old, nil
	}

	shown := &holdfastv1.Plan{Pending: plan.ID, Summary: new(holdfastv1.PlanSummary(plan.Changes)), Revision: plan.Reviewed.Change.Revision}
	refused, err := p.writePlan(ctx, o, name, *plan, outputsSecret)
	// A refusal is only a warning: the counts are shown all the same, and the report must not be delayed.
	warn := func(coreKind string, cause error) {
		p.Events.Emit(o, events.Warning(contract.ReasonAwaitingApproval, "Cannot write the plan to the %s %s: %v.", coreKind, name, cause))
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
	return o.Spec.Outputs != nil && o.Spec.Outputs.Name == secret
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
	ctx context.Context, o *object.Object, name string, plan contract.PendingPlan, outputsSecret string,
) (refused planRefusals, err error) {
	var text snapshot.Plan
	err = p.Snapshots.Get(ctx, o.Ref, plan.Document, &text)
	outline := plan.Changes.String() + "\n"
	if text.Document != nil {
		outline, text.Text = text.Document.Outline(), text.Document.Text()
	}
	public := map[string]string{holdfastv1.PlanIDKey: plan.ID, holdfastv1.PlanKey: outline, holdfastv1.PlanSecretKey: ""}
	named := metav1.ObjectMeta{Namespace: o.Ref.Namespace, Name: name}
	switch asked := o.Spec.StoredPlan; {
	case errors.Is(err, snapshot.ErrUnusable):
		refused.secret, err = err, nil
	case err != nil:
	case asked != nil && !asked.JSON: // The spec asks for the values in a ConfigMap.
		public = map[string]string{holdfastv1.PlanIDKey: plan.ID, holdfastv1.PlanKey: text.Text}
		err = p.removePlanSecret(ctx, o, name, outputsSecret)
	case writesOutputsTo(o, name):
		refused.secret = errors.New("spec.writeOutputsToSecret has that name")
	default:
		secret := &corev1.Secret{ObjectMeta: named}
		refused.secret, err = p.put(ctx, o, secret, func() {
			secret.Data = map[string][]byte{holdfastv1.PlanIDKey: []byte(plan.ID), holdfastv1.PlanKey: []byte(text.Text)}
		})
		if refused.secret == nil {
			public[holdfastv1.PlanSecretKey] = name
		}
	}
	if err != nil {
		return refused, err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: named}
	refused.configMap, err = p.put(ctx, o, configMap, func() { configMap.Data = public })
	return refused, err
}

// RestorePlan writes the text of a waiting plan again, so that whoever can write
// ConfigMaps or Secrets cannot have another plan reviewed in its place.
func (p *Publisher) RestorePlan(ctx context.Context, o *object.Object) error {
	if plan := o.Status().Plan; plan == nil || plan.ConfigMap == "" {
		return nil
	}
	return object.IgnoreGone(p.Objects.WithLive(ctx, o.Ref, func(live *object.Object) error {
		shown := live.Status()
		if shown.Plan == nil || shown.Plan.ConfigMap == "" || live.Record.Plan == nil {
			return nil
		}
		_, err := p.writePlan(ctx, live, shown.Plan.ConfigMap, *live.Record.Plan, shown.OutputsSecret)
		return err
	}))
}

// storedPlan keeps a copy of the newest plan that changes something, where the spec asks for one.
func (p *Publisher) storedPlan(ctx context.Context, o *object.Object, plan *contract.PastPlan) error {
	wanted, old := o.Spec.StoredPlan, o.Record.LastPlan
	if wanted == nil || o.Deleting() || plan == nil || plan.Document == "" || old != nil && old.Planned == plan.Planned {
		return nil
	}
	var text snapshot.Plan
	if err := p.Snapshots.Get(ctx, o.Ref, plan.Document, &text); errors.Is(err, snapshot.ErrUnusable) {
		return nil
	} else if err != nil {
		return err
	}

	named := metav1.ObjectMeta{Namespace: o.Ref.Namespace, Name: wanted.Name}
	var refused, err error
	if wanted.JSON {
		secret := &corev1.Secret{ObjectMeta: named}
		refused, err = p.put(ctx, o, secret, func() {
			secret.Data = map[string][]byte{wanted.Key: snapshot.Compress(text.JSON)}
			addMetadata(&secret.ObjectMeta, wanted.Labels, wanted.Annotations(plan.ID, text.JSON))
		})
	} else {
		configMap := &corev1.ConfigMap{ObjectMeta: named}
		refused, err = p.put(ctx, o, configMap, func() {
			configMap.Data = map[string]string{wanted.Key: text.Text}
			addMetadata(&configMap.ObjectMeta, wanted.Labels, wanted.Annotations(plan.ID, []byte(text.Text)))
		})
	}
	if refused != nil {
		p.Events.Emit(o, events.Warning(contract.ReasonFieldIgnored, "Cannot store the plan in %s: %v.", wanted.Name, refused))
	}
	return err
}
