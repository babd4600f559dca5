package harness

import (
	"context"
	"fmt"
	"sync"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/devenv"
)

// Read returns an object of any kind.
func (w *World) Read(name string) *unstructured.Unstructured {
	w.t.Helper()
	object := w.blank(name)
	require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

// Objects returns the world's objects of every kind that has a lifecycle.
func (w *World) Objects() (objects []unstructured.Unstructured) {
	w.t.Helper()
	for _, kind := range kinds {
		list := kind.list()
		require.NoError(w.t, w.Client.List(w.t.Context(), list, client.InNamespace(w.Namespace)))
		objects = append(objects, list.Items...)
	}
	return objects
}

// Vanish removes an object without finalizing it, as the loss of its cluster would.
func (w *World) Vanish(name string) {
	w.t.Helper()
	w.Await(name+" to vanish", func() error {
		// The controller puts its finalizer back at once, so the deletion must be of the version that lacks it.
		object := w.Read(name)
		object.SetFinalizers(nil)
		if err := w.Client.Update(w.t.Context(), object); err != nil {
			return err
		}
		return w.Client.Delete(w.t.Context(), object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())})
	})
}

// Recreate creates a saved object as Velero does: with a new UID, its annotations and finalizers, and no status.
func (w *World) Recreate(saved client.Object) {
	w.t.Helper()
	object := saved.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the type of its original.
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetOwnerReferences(nil)
	object.SetManagedFields(nil)
	require.NoError(w.t, w.Client.Create(w.t.Context(), object))
}

// RestoreStatus writes a saved object's status over that of its namesake.
func (w *World) RestoreStatus(name string, saved *unstructured.Unstructured) {
	w.t.Helper()
	require.NoError(w.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object := w.Read(name)
		object.Object["status"] = saved.Object["status"]
		return w.Client.Status().Update(w.t.Context(), object)
	}))
}

// LoseSecrets deletes all that the operator keeps for the objects, as a reinstall would.
func (w *World) LoseSecrets(names ...string) {
	w.t.Helper()
	for _, name := range names {
		for _, kept := range w.Kept(name) {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: devenv.Namespace, Name: kept}}
			require.NoError(w.t, client.IgnoreNotFound(w.Client.Delete(w.t.Context(), secret)))
		}
	}
}

// Denial is the message of the policies that Deny makes.
const Denial = "denied by the test's policy"

// Deny has the API server refuse the writes to a resource for which a CEL expression holds, until lift is called.
func (w *World) Deny(resource, when string) (lift func()) {
	w.t.Helper()
	name := metav1.ObjectMeta{Name: w.Namespace + "-" + rand.String(5)}
	rule := func(resource string) admissionv1.NamedRuleWithOperations {
		return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource}},
		}}
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy:    new(admissionv1.Ignore),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule(resource), rule("configmaps")}},
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf("object.metadata.name != %q && (object.kind == 'ConfigMap' || !(%s))", name.Name, when), Message: Denial,
		}},
	}}
	require.NoError(w.t, w.Client.Create(w.t.Context(), policy))
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	require.NoError(w.t, w.Client.Create(w.t.Context(), binding))
	// The policy also refuses a ConfigMap of its own name, which shows when it has taken effect.
	w.Await("the policy to take effect", func() error {
		return Unless(w.Client.Create(w.t.Context(), &corev1.ConfigMap{ObjectMeta: w.Meta(name.Name)}, client.DryRunAll) != nil, "it has not")
	})
	lift = sync.OnceFunc(func() { require.NoError(w.t, w.Client.Delete(context.WithoutCancel(w.t.Context()), policy)) })
	w.t.Cleanup(lift)
	return lift
}

// DenySecrets is Deny for the Secrets that the operator keeps for the world's objects, and whose names have the prefix.
func (w *World) DenySecrets(prefix string) (lift func()) {
	w.t.Helper()
	const rule = "object.metadata.name.startsWith(%q) && object.metadata.?annotations[?'holdfast.dev/owner'].orValue('').contains(%q)"
	return w.Deny("secrets", fmt.Sprintf(rule, prefix, "/"+w.Namespace+"/"))
}
