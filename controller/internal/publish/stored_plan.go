package publish

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// storedPlan keeps a copy of the newest plan that changes something, where the spec asks for one.
func (p *Publisher) storedPlan(ctx context.Context, o *object.Object, plan *contract.PastPlan) error {
	wanted, old := o.Spec.StoredPlan, o.Record.LastPlan
	if wanted == nil || o.Deleting() || plan == nil || plan.Changes == (contract.Counts{}) || old != nil && old.Planned == plan.Planned {
		return nil
	}
	stored, err := p.loadPlan(ctx, o, plan.Planned)
	if errors.Is(err, snapshot.ErrUnusable) {
		return nil
	} else if err != nil {
		return err
	}

	named := metav1.ObjectMeta{Namespace: o.Ref.Namespace, Name: wanted.Name}
	var refused error
	if wanted.JSON {
		secret := &corev1.Secret{ObjectMeta: named}
		refused, err = p.put(ctx, o, secret, func() {
			secret.Data = map[string][]byte{wanted.Key: snapshot.Compress(stored.JSON)}
			addMetadata(&secret.ObjectMeta, wanted.Labels, wanted.Annotations(plan.ID, stored.JSON))
		})
	} else {
		configMap, text := &corev1.ConfigMap{ObjectMeta: named}, stored.cut(stored.text(), maxData)
		refused, err = p.put(ctx, o, configMap, func() {
			configMap.Data = map[string]string{wanted.Key: text}
			addMetadata(&configMap.ObjectMeta, wanted.Labels, wanted.Annotations(plan.ID, []byte(text)))
		})
	}
	if refused != nil {
		p.Events.Emit(o, events.Warning(contract.ReasonFieldIgnored, "Cannot store the plan in %s: %v.", wanted.Name, refused))
	}
	return err
}
