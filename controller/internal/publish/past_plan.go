package publish

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
)

// PastPlan returns a ConfigMap and a Secret of one name, with the content that they have for a plan that waits.
// So a past plan's values need the same right.
func PastPlan(name, id string, document *plandoc.Document) (*corev1.ConfigMap, *corev1.Secret, error) {
	plan := loadedPlan{ID: id, Changes: document.Counts(), Plan: snapshot.Plan{Document: document}}
	outline, err := plan.withoutValues()
	if err != nil {
		return nil, nil, err
	}
	values, err := plan.withValues()
	named := metav1.ObjectMeta{Name: name}
	configMap := &corev1.ConfigMap{
		ObjectMeta: named, Immutable: new(true), BinaryData: outline.binaryData(),
		Data: map[string]string{holdfastv1.PlanIDKey: id, holdfastv1.PlanKey: outline.text, holdfastv1.PlanSecretKey: name},
	}
	return configMap, &corev1.Secret{ObjectMeta: named, Immutable: new(true), Data: values.secretData(id)}, err
}
