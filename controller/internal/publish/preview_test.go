package publish_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
)

func planOnly(tf *terraformv1.Terraform) { tf.Spec.PlanOnly = true }

// lastPlan is a plan as a run records it.
func lastPlan(f *controllertest.Fixture, ref contract.ObjectRef, id string, d *plandoc.Document) *contract.PastPlan {
	plan := &contract.PastPlan{Planned: contract.Planned{ID: id, Changes: d.Counts(), Warnings: len(d.Warnings)}, Revision: "main", At: time.Now()}
	if plan.Changes != (contract.Counts{}) || plan.Warnings > 0 {
		plan.Document = f.Put(ref, &snapshot.Plan{Document: d})
	}
	return plan
}

func report(t *testing.T, f *controllertest.Fixture, ref contract.ObjectRef, record contract.Record) *holdfastv1.Plan {
	t.Helper()
	require.NoError(t, controllertest.Err(f.Report.Report(t.Context(), f.NextReport(ref, record))))
	return f.Live(ref).Status().Plan
}

func read[T any, P interface {
	*T
	client.Object
}](t *testing.T, f *controllertest.Fixture, name string) P {
	t.Helper()
	found := P(new(T))
	require.NoError(t, client.IgnoreNotFound(f.Cluster.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: name}, found)))
	return found
}

func documents(t *testing.T, f *controllertest.Fixture) (open, secret *plandoc.Document) {
	t.Helper()
	open, err := plandoc.Unpack(read[corev1.ConfigMap](t, f, planName).BinaryData[holdfastv1.PlanDocumentKey])
	require.NoError(t, err)
	secret, err = plandoc.Unpack(read[corev1.Secret](t, f, planName).Data[holdfastv1.PlanDocumentKey])
	require.NoError(t, err)
	return open, secret
}

func TestAPreviewPublishesItsLatestPlanUntilItIsNoPreview(t *testing.T) {
	for pending, mode := range map[string]func(*terraformv1.Terraform){
		"plan-1": planOnly,
		"":       func(tf *terraformv1.Terraform) { tf.Spec.ApprovePlan = terraformv1.ApproveDisable },
	} {
		f := controllertest.New(t)
		ref := f.Create("app", mode)
		assert.Equal(t, &holdfastv1.Plan{
			ID: "plan-1", Pending: pending, Preview: true, Summary: &holdfastv1.PlanSummary{Create: 1}, Revision: "main", ConfigMap: planName,
		}, report(t, f, ref, contract.Record{LastPlan: lastPlan(f, ref, "plan-1", bucketPlan)}))
		open, secret := documents(t, f)
		assert.Equal(t, []plandoc.Change{{Address: "bucket", Action: plandoc.Create, Paths: []plandoc.Path{"size"}, ValuesOmitted: true}}, open.Changes)
		assert.Equal(t, bucketPlan.Changes, secret.Changes)

		empty := contract.Record{LastPlan: lastPlan(f, ref, "plan-2", plandoc.New(plandoc.Document{}))}
		assert.Equal(t, &holdfastv1.Plan{
			ID: "plan-2", Preview: true, Summary: &holdfastv1.PlanSummary{}, Revision: "main", ConfigMap: planName,
		}, report(t, f, ref, empty))
		outline, values := shownPlan(t, f)
		assert.Equal(t, "No changes.\n", outline["plan"])
		assert.Equal(t, "Total: no changes.\n", values)
		_, secret = documents(t, f)
		assert.Equal(t, &plandoc.Document{Format: 1, Engine: "tofu", Changes: []plandoc.Change{}}, secret)

		tf := f.Live(ref).Resource.(*terraformv1.Terraform)
		tf.Spec.PlanOnly, tf.Spec.ApprovePlan = false, terraformv1.ApproveAuto
		require.NoError(t, f.Cluster.Update(t.Context(), tf))
		assert.Nil(t, report(t, f, ref, empty))
		outline, values = shownPlan(t, f)
		assert.Empty(t, outline)
		assert.Empty(t, values)
	}
}

func TestAPlanThatWasAppliedIsNoPreview(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app", planOnly)
	applied := lastPlan(f, ref, "plan-1", bucketPlan)
	assert.Equal(t, &holdfastv1.Plan{LastApplied: "plan-1"}, report(t, f, ref, contract.Record{LastPlan: applied, Applied: applied}))
}

func TestAFailedCheckIsPublishedThoughNothingChanges(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app", func(tf *terraformv1.Terraform) { tf.Spec.StoreReadablePlan = "json" })
	// The plan's id does not cover its warnings.
	for _, check := range []string{"check.size", "check.cost"} {
		d := plandoc.New(plandoc.Document{Warnings: []plandoc.Warning{{Summary: "It failed", Address: check, Detail: "It is large.", FailedCheck: true}}})
		assert.Equal(t, &holdfastv1.Plan{
			ID: "plan-1", Warnings: 1, Summary: &holdfastv1.PlanSummary{}, Revision: "main", ConfigMap: planName,
		}, report(t, f, ref, contract.Record{LastPlan: lastPlan(f, ref, "plan-1", d)}))
		outline, values := shownPlan(t, f)
		assert.Equal(t, "No changes.\nFailed check: "+check+": It failed\n", outline["plan"])
		assert.Contains(t, values, "It is large.")
		open, _ := documents(t, f)
		assert.Empty(t, open.Warnings[0].Detail)
	}
	assert.Empty(t, read[corev1.Secret](t, f, "tfplan-default-app.json").Data, "storeReadablePlan keeps only plans with changes")

	assert.Nil(t, report(t, f, ref, contract.Record{LastPlan: lastPlan(f, ref, "plan-1", plandoc.New(plandoc.Document{}))}))
	outline, _ := shownPlan(t, f)
	assert.Empty(t, outline)
}

func TestAPreviewThat010MadeIsPublishedWithoutAReport(t *testing.T) {
	const text = "# bucket will be created\n"
	f := controllertest.New(t)
	ref := f.Create("app", planOnly)
	f.SetRecord(ref, contract.Record{LastPlan: &contract.PastPlan{
		Planned: contract.Planned{ID: "plan-1", Changes: contract.Counts{Create: 1}, Document: f.Put(ref, &snapshot.Plan{Text: text})},
	}})
	require.NoError(t, f.Publisher.RestorePlan(t.Context(), f.Live(ref)))
	outline, values := shownPlan(t, f)
	assert.Equal(t, "create 1, update 0, replace 0, delete 0\n", outline["plan"])
	assert.Equal(t, text, values)
	assert.Equal(t, planName, f.Live(ref).Status().Plan.ConfigMap)

	defer f.BeforeWrites(func(o client.Object) error { return fmt.Errorf("%s is written again", o.GetName()) })()
	require.NoError(t, f.Publisher.RestorePlan(t.Context(), f.Live(ref)))
}

func TestAPlanThatTheRecordNoLongerHasIsWithdrawnWithoutAReport(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	awaitApproval(t, f, ref, snapshot.Plan{Document: bucketPlan})
	f.SetRecord(ref, contract.Record{})
	require.NoError(t, f.Publisher.RestorePlan(t.Context(), f.Live(ref)))
	outline, values := shownPlan(t, f)
	assert.Empty(t, outline)
	assert.Empty(t, values)
	assert.Nil(t, f.Live(ref).Status().Plan)
}

func TestRestoringAPlanWritesOnlyWhatWasChanged(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app", planOnly)
	report(t, f, ref, contract.Record{LastPlan: lastPlan(f, ref, "plan-1", bucketPlan)})
	before := read[corev1.ConfigMap](t, f, planName)
	forged := before.DeepCopy()
	forged.BinaryData[holdfastv1.PlanDocumentKey] = []byte("another")
	require.NoError(t, f.Cluster.Update(t.Context(), forged))
	require.NoError(t, f.Publisher.RestorePlan(t.Context(), f.Live(ref)))
	assert.Equal(t, before.BinaryData, read[corev1.ConfigMap](t, f, planName).BinaryData)

	defer f.BeforeWrites(func(o client.Object) error { return fmt.Errorf("%s is written again", o.GetName()) })()
	require.NoError(t, f.Publisher.RestorePlan(t.Context(), f.Live(ref)))
}

func TestALargePlanFitsAndKeepsItsDestructiveChanges(t *testing.T) {
	changes := []plandoc.Change{{Address: "m.database", Action: plandoc.Delete}}
	for i := range 2500 {
		var name strings.Builder
		for range 25 {
			name.WriteString(rand.Text())
		}
		changes = append(changes, plandoc.Change{Address: fmt.Sprintf("%c.%s", "az"[i%2], &name), Action: plandoc.Create})
	}
	for _, readable := range []string{"none", "human"} {
		f := controllertest.New(t)
		ref := f.Create("app", planOnly, func(tf *terraformv1.Terraform) { tf.Spec.StoreReadablePlan = readable })
		report(t, f, ref, contract.Record{LastPlan: lastPlan(f, ref, "plan-1", plandoc.New(plandoc.Document{Changes: changes}))})

		configMap := read[corev1.ConfigMap](t, f, planName)
		for key, text := range configMap.Data {
			configMap.BinaryData[key] = []byte(text)
		}
		forms := []map[string][]byte{configMap.BinaryData}
		if readable == "human" {
			text := read[corev1.ConfigMap](t, f, "tfplan-default-app").Data["tfplan"]
			assert.LessOrEqual(t, len(text), corev1.MaxSecretSize)
			assert.Contains(t, text[len(text)-200:], "- delete m.database")
		} else {
			forms = append(forms, read[corev1.Secret](t, f, planName).Data)
		}
		for _, data := range forms {
			size := 0
			for _, value := range data {
				size += len(value)
			}
			assert.LessOrEqual(t, size, corev1.MaxSecretSize)
			assert.Contains(t, string(data["plan"]), "too large: a part of its text. In all: create 2500, update 0, replace 0, delete 1.")
			d, err := plandoc.Unpack(data[holdfastv1.PlanDocumentKey])
			require.NoError(t, err)
			assert.Equal(t, contract.Counts{Create: 2500, Delete: 1}, d.Counts())
			assert.Positive(t, d.Omitted.Changes.Create)
			assert.Zero(t, d.Omitted.Changes.Delete)
		}
	}
}
