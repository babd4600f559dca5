package controller

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const planName, planValues = "app-terraform-plan", `+ size = "large"`

// awaitApproval has the object show a plan that waits.
func (f fixture) awaitApproval(ref contract.ObjectRef, text snapshot.PlanText) {
	f.t.Helper()
	record := contract.Record{Plan: &contract.PendingPlan{NeedsApproval: true, Planned: contract.Planned{ID: "plan-1", Changes: contract.Counts{Create: 1}, Text: f.put(ref, &text)}}}
	f.writeRecord(ref, record)
	s := f.live(ref)
	require.NoError(f.t, f.showPlan(f.t.Context(), s, record))
	require.NoError(f.t, f.writeStatus(f.t.Context(), s))
}

func (f fixture) shownPlan() (open map[string]string, values string) {
	f.t.Helper()
	var configMap corev1.ConfigMap
	var secret corev1.Secret
	for _, object := range []client.Object{&configMap, &secret} {
		require.NoError(f.t, client.IgnoreNotFound(f.cluster.Get(f.t.Context(), client.ObjectKey{Namespace: "team", Name: planName}, object)))
	}
	return configMap.Data, string(secret.Data["plan"])
}

func TestAPlansValuesAreInASecretUnlessTheSpecAsksOtherwise(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	f.awaitApproval(ref, snapshot.PlanText{Text: planValues, Outline: "create bucket\n"})
	for _, readable := range []string{"none", "human", "json"} {
		s := f.live(ref)
		s.object.(*terraformv1.Terraform).Spec.StoreReadablePlan = readable
		require.NoError(t, f.cluster.Update(t.Context(), s.object))
		require.NoError(t, f.keepPlan(t.Context(), s))
		if open, values := f.shownPlan(); readable == "human" {
			assert.Equal(t, map[string]string{"id": "plan-1", "plan": planValues}, open)
			assert.Empty(t, values)
		} else {
			assert.Equal(t, map[string]string{"id": "plan-1", "plan": "create bucket\n", "secret": planName}, open)
			assert.Equal(t, planValues, values)
		}
	}

	require.NoError(t, f.showPlan(t.Context(), f.live(ref), contract.Record{}))
	open, values := f.shownPlan()
	assert.Empty(t, open)
	assert.Empty(t, values)
}

func TestAPlanThatWaitedAtTheUpgradeLosesItsValuesFromTheConfigMap(t *testing.T) {
	for _, lost := range []bool{false, true} {
		f := newFixture(t)
		ref := f.create("app")
		f.awaitApproval(ref, snapshot.PlanText{Text: planValues})
		before, configMap := f.live(ref), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: planName}}
		_, err := f.putOwned(t.Context(), before, configMap, func() { configMap.Data = map[string]string{"id": "plan-1", "plan": planValues} })
		require.NoError(t, err)
		require.NoError(t, f.deleteOwned(t.Context(), before, "Secret", planName))
		if lost {
			require.NoError(t, f.cluster.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: before.record.Plan.Text}}))
		}

		require.NoError(t, f.keepPlan(t.Context(), before))
		open, values := f.shownPlan()
		assert.Equal(t, "create 1, update 0, replace 0, delete 0\n", open["plan"])
		assert.Equal(t, lost, values == "")
		assert.Equal(t, before.object, f.live(ref).object)
	}
}

func TestAPlanTakesNoSecretOfAnothers(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.cluster.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: planName, UID: "theirs"}, Data: map[string][]byte{"plan": []byte("theirs")},
	}))
	ref := f.create("app")
	f.awaitApproval(ref, snapshot.PlanText{Text: planValues, Outline: "create bucket\n"})
	open, _ := f.shownPlan()
	assert.Equal(t, map[string]string{"id": "plan-1", "plan": "create bucket\n", "secret": ""}, open)

	require.NoError(t, f.showPlan(t.Context(), f.live(ref), contract.Record{}))
	_, values := f.shownPlan()
	assert.Equal(t, "theirs", values)
}

func TestAPlanLeavesAnOutputsSecretOfItsName(t *testing.T) {
	for _, readable := range []string{"none", "human"} {
		f := newFixture(t)
		ref := f.create("app")
		s := f.live(ref)
		spec := &s.object.(*terraformv1.Terraform).Spec
		spec.StoreReadablePlan = readable
		require.NoError(t, json.Unmarshal([]byte(`{"writeOutputsToSecret": {"name": "`+planName+`"}}`), spec))
		require.NoError(t, f.cluster.Update(t.Context(), s.object))
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: planName}}
		_, err := f.putOwned(t.Context(), s, secret, func() { secret.Data = map[string][]byte{"plan": []byte("an output")} })
		require.NoError(t, err)

		f.awaitApproval(ref, snapshot.PlanText{Text: planValues})
		require.NoError(t, f.showPlan(t.Context(), f.live(ref), contract.Record{}))
		open, values := f.shownPlan()
		assert.Empty(t, open)
		assert.Equal(t, "an output", values, readable)
	}
}
