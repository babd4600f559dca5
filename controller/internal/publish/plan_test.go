package publish_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
)

const planName = "app-terraform-plan"

var (
	bucketPlan = plandoc.New(plandoc.Document{Engine: "tofu", Changes: []plandoc.Change{
		{Address: "bucket", Action: plandoc.Create, After: plandoc.FromJSON(map[string]any{"size": "large"})},
	}})
	planValues = bucketPlan.Text()
)

// awaitApproval has the object show a plan that waits.
func awaitApproval(t *testing.T, f *controllertest.Fixture, ref contract.ObjectRef, text snapshot.Plan) {
	t.Helper()
	record := contract.Record{Plan: &contract.PendingPlan{NeedsApproval: true, Planned: contract.Planned{ID: "plan-1", Fingerprint: "f", Changes: contract.Counts{Create: 1}, Document: f.Put(ref, &text)}}}
	require.NoError(t, controllertest.Err(f.Report.Report(t.Context(), f.NextReport(ref, record))))
}

func shownPlan(t *testing.T, f *controllertest.Fixture) (open map[string]string, values string) {
	t.Helper()
	var configMap corev1.ConfigMap
	var secret corev1.Secret
	for _, into := range []client.Object{&configMap, &secret} {
		require.NoError(t, client.IgnoreNotFound(f.Cluster.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: planName}, into)))
	}
	return configMap.Data, string(secret.Data["plan"])
}

func TestAPlansValuesAreInASecretUnlessTheSpecAsksOtherwise(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	awaitApproval(t, f, ref, snapshot.Plan{Document: bucketPlan})
	for _, readable := range []string{"none", "human", "json"} {
		s := f.Live(ref)
		s.Resource.(*terraformv1.Terraform).Spec.StoreReadablePlan = readable
		require.NoError(t, f.Cluster.Update(t.Context(), s.Resource))
		require.NoError(t, f.Publisher.RestorePlan(t.Context(), s))
		if open, values := shownPlan(t, f); readable == "human" {
			assert.Equal(t, map[string]string{"id": "plan-1", "plan": planValues}, open)
			assert.Empty(t, values)
		} else {
			assert.Equal(t, map[string]string{"id": "plan-1", "plan": "create bucket\n", "secret": planName}, open)
			assert.Equal(t, planValues, values)
		}
	}

	require.NoError(t, controllertest.Err(f.Publisher.Publish(t.Context(), f.Live(ref), contract.Record{})))
	open, values := shownPlan(t, f)
	assert.Empty(t, open)
	assert.Empty(t, values)
}

func TestAPlanTakesNoSecretOfAnothers(t *testing.T) {
	f := controllertest.New(t)
	require.NoError(t, f.Cluster.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: planName, UID: "theirs"}, Data: map[string][]byte{"plan": []byte("theirs")},
	}))
	ref := f.Create("app")
	awaitApproval(t, f, ref, snapshot.Plan{Document: bucketPlan})
	open, _ := shownPlan(t, f)
	assert.Equal(t, map[string]string{"id": "plan-1", "plan": "create bucket\n", "secret": ""}, open)

	require.NoError(t, controllertest.Err(f.Publisher.Publish(t.Context(), f.Live(ref), contract.Record{})))
	_, values := shownPlan(t, f)
	assert.Equal(t, "theirs", values)
}

func TestAPlanLeavesAnOutputsSecretOfItsName(t *testing.T) {
	for _, readable := range []string{"none", "human"} {
		f := controllertest.New(t)
		ref := f.Create("app")
		s := f.Live(ref)
		spec := &s.Resource.(*terraformv1.Terraform).Spec
		spec.StoreReadablePlan = readable
		require.NoError(t, json.Unmarshal([]byte(`{"writeOutputsToSecret": {"name": "`+planName+`"}}`), spec))
		require.NoError(t, f.Cluster.Update(t.Context(), s.Resource))
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: planName}}
		secret.Data = map[string][]byte{"plan": []byte("an output")}
		require.NoError(t, controllerutil.SetControllerReference(s.Resource, secret, f.Cluster.Scheme()))
		require.NoError(t, f.Cluster.Create(t.Context(), secret))

		awaitApproval(t, f, ref, snapshot.Plan{Document: bucketPlan})
		require.NoError(t, controllertest.Err(f.Publisher.Publish(t.Context(), f.Live(ref), contract.Record{})))
		open, values := shownPlan(t, f)
		assert.Empty(t, open)
		assert.Equal(t, "an output", values, readable)
	}
}
