package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// showPlan describes the plan that waits for approval, and keeps its text in a
// ConfigMap and a Secret of one name for as long as it does.
func (c *controller) showPlan(ctx context.Context, s *subject, record contract.Record) error {
	shared, plan := s.Lifecycle(), record.Plan
	name := contract.Shorten(s.ref.Name+"-"+strings.ToLower(s.ref.Kind)+"-plan", validation.DNS1123SubdomainMaxLength)
	old := shared.Plan
	if plan == nil || !plan.NeedsApproval || plan.Begun {
		if shared.Plan = nil; old == nil || old.Pending == "" {
			return nil
		}
		return errors.Join(c.deletePlanSecret(ctx, s, name), c.deleteOwned(ctx, s, "ConfigMap", name))
	}
	if old != nil && old.Pending == plan.ID {
		return nil
	}

	shared.Plan = &holdfastv1.Plan{Pending: plan.ID, Summary: new(holdfastv1.PlanSummary(plan.Changes)), Revision: plan.Reviewed.Change.Revision}
	refusals, err := c.writePlan(ctx, s, name, *plan)
	// The counts are shown all the same, and the report must not be held up.
	warn := func(coreKind string, refusal error) {
		if refusal != nil {
			c.events.emit(s, contract.Event{Warning: true, Reason: contract.ReasonAwaitingApproval, Message: fmt.Sprintf("Cannot write the plan to the %s %s: %v.", coreKind, name, refusal)})
		}
	}
	warn("Secret", refusals.secret)
	if warn("ConfigMap", refusals.configMap); refusals.configMap == nil {
		shared.Plan.ConfigMap = name
	}
	return err
}

func (s *subject) writesOutputsTo(secret string) bool {
	return s.spec.Outputs != nil && s.spec.Outputs.Name == secret
}

// deletePlanSecret spares the outputs' Secret, also while a spec that has a problem does not name it.
func (c *controller) deletePlanSecret(ctx context.Context, s *subject, name string) error {
	if s.writesOutputsTo(name) || s.Lifecycle().OutputsSecret == name {
		return nil
	}
	return c.deleteOwned(ctx, s, "Secret", name)
}

// planRefusals are what keeps a plan from its two objects for good.
type planRefusals struct{ configMap, secret error }

// writePlan puts the values into a Secret, since masking cannot see all that a program derives from a secret.
func (c *controller) writePlan(ctx context.Context, s *subject, name string, plan contract.PendingPlan) (refusals planRefusals, err error) {
	var text snapshot.PlanText
	named := metav1.ObjectMeta{Namespace: s.ref.Namespace, Name: name}
	err = c.snapshots.Get(ctx, s.ref, plan.Text, &text)
	// A plan of an earlier release has no outline.
	open := map[string]string{holdfastv1.PlanIDKey: plan.ID, holdfastv1.PlanKey: cmp.Or(text.Outline, plan.Changes.String()+"\n"), holdfastv1.PlanSecretKey: ""}
	switch stored := s.spec.StoredPlan; {
	case errors.Is(err, snapshot.ErrUnusable):
		refusals.secret, err = err, nil
	case err != nil:
	case stored != nil && !stored.JSON: // The spec asks for the values in a ConfigMap.
		open = map[string]string{holdfastv1.PlanIDKey: plan.ID, holdfastv1.PlanKey: text.Text}
		err = c.deletePlanSecret(ctx, s, name)
	case s.writesOutputsTo(name):
		refusals.secret = errors.New("spec.writeOutputsToSecret has that name")
	default:
		secret := &corev1.Secret{ObjectMeta: named}
		refusals.secret, err = c.putOwned(ctx, s, secret, func() {
			secret.Data = map[string][]byte{holdfastv1.PlanIDKey: []byte(plan.ID), holdfastv1.PlanKey: []byte(text.Text)}
		})
		if refusals.secret == nil {
			open[holdfastv1.PlanSecretKey] = name
		}
	}
	if err != nil {
		return refusals, err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: named}
	refusals.configMap, err = c.putOwned(ctx, s, configMap, func() { configMap.Data = open })
	return refusals, err
}

// keepPlan restores the text of a waiting plan, so that whoever can write
// ConfigMaps or Secrets cannot have another plan reviewed in its place.
func (c *controller) keepPlan(ctx context.Context, s *subject) error {
	if plan := s.Lifecycle().Plan; plan == nil || plan.ConfigMap == "" {
		return nil
	}
	return ignoreGone(c.withLive(ctx, s.ref, func(live *subject) error {
		shown := live.Lifecycle().Plan
		if shown == nil || shown.ConfigMap == "" || live.record.Plan == nil {
			return nil
		}
		_, err := c.writePlan(ctx, live, shown.ConfigMap, *live.record.Plan)
		return err
	}))
}

// storePlan keeps a copy of the newest plan that changes something, where the spec asks for one.
func (c *controller) storePlan(ctx context.Context, s *subject, record contract.Record) error {
	wanted, plan, old := s.spec.StoredPlan, record.LastPlan, s.record.LastPlan
	if wanted == nil || s.deleting() || plan == nil || plan.Text == "" || old != nil && old.Planned == plan.Planned {
		return nil
	}
	var text snapshot.PlanText
	if err := c.snapshots.Get(ctx, s.ref, plan.Text, &text); errors.Is(err, snapshot.ErrUnusable) {
		return nil
	} else if err != nil {
		return err
	}

	named := metav1.ObjectMeta{Namespace: s.ref.Namespace, Name: wanted.Name}
	var refusal, err error
	if wanted.JSON {
		secret := &corev1.Secret{ObjectMeta: named}
		refusal, err = c.putOwned(ctx, s, secret, func() {
			secret.Data = map[string][]byte{wanted.Key: snapshot.Compress(text.JSON)}
			decorate(&secret.ObjectMeta, wanted.Labels, wanted.Annotations(plan.ID, text.JSON))
		})
	} else {
		configMap := &corev1.ConfigMap{ObjectMeta: named}
		refusal, err = c.putOwned(ctx, s, configMap, func() {
			configMap.Data = map[string]string{wanted.Key: text.Text}
			decorate(&configMap.ObjectMeta, wanted.Labels, wanted.Annotations(plan.ID, []byte(text.Text)))
		})
	}
	if refusal != nil {
		c.events.emit(s, contract.Event{Warning: true, Reason: contract.ReasonFieldIgnored, Message: fmt.Sprintf("Cannot store the plan in %s: %v.", wanted.Name, refusal)})
	}
	return err
}
