package cli

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

const steeringValue = "large\x1b[2J\u009b\u202e"

func previewed(s *pulumiv1.Stack, r *contract.Record) {
	r.LastPlan = &contract.PastPlan{Generation: 1, At: viewtest.Now.Add(-time.Hour)}
	s.Status.Plan = &holdfastv1.Plan{ID: "plan-abc", Preview: true, Warnings: 1, ConfigMap: "app-plan", Summary: &holdfastv1.PlanSummary{Create: 1}}
	s.Status.Plan.Revision = "main"
}

func checkedPlan() *plandoc.Document {
	return plandoc.New(plandoc.Document{
		Changes:  []plandoc.Change{{Address: "bucket", Action: plandoc.Create, After: plandoc.FromJSON(map[string]any{"size": steeringValue})}},
		Warnings: []plandoc.Warning{{Summary: "It failed", Address: "check.size", Detail: "Too large.", FailedCheck: true}},
	})
}

// withPlan returns a cluster with the Stack, and its plan as the controller publishes one whose text is cut.
func withPlan(t *testing.T, d *plandoc.Document, s *pulumiv1.Stack) *cluster {
	t.Helper()
	pack := func(d *plandoc.Document) map[string][]byte {
		packed, err := d.Pack(4096)
		require.NoError(t, err)
		return map[string][]byte{holdfastv1.PlanDocumentKey: packed}
	}
	outline := viewtest.PlanConfigMap("a cut outline")
	outline.Data[holdfastv1.PlanSecretKey], outline.BinaryData = "app-plan", pack(d.WithoutValues())
	values := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: outline.ObjectMeta, Data: pack(d)}
	values.Data[holdfastv1.PlanIDKey], values.Data[holdfastv1.PlanKey] = []byte("plan-abc"), []byte("a cut text")
	return newCluster(t, s, outline, values)
}

func TestPlanShowsAPreviewsDocument(t *testing.T) {
	d := checkedPlan()
	c := withPlan(t, d, viewtest.Stack("app", viewtest.Ready, previewed))
	assert.Equal(t, d.Text()+`
Plan:    plan-abc
Revision: main
Changes: create 1, update 0, replace 0, delete 0
Note:    1 warning or failed check
Preview: nothing applies this plan
`, c.expect(0, "plan", "app"))

	type shown struct {
		ID, Pending, Text, NoValues string
		Document                    *plandoc.Document
	}
	asJSON := func() (read shown) {
		output := c.expect(0, "plan", "app", "-ojson")
		assert.NotRegexp(t, "[\x1b\u009b\u202e]", output)
		require.NoError(t, json.Unmarshal([]byte(output), &read))
		return read
	}
	read := asJSON()
	assert.Equal(t, shown{ID: "plan-abc", Text: d.Text(), Document: read.Document}, read)
	assert.Equal(t, steeringValue, read.Document.Changes[0].After.Fields["size"].Text)

	c.Refuse("secrets", apierrors.NewForbidden(corev1.Resource("secrets"), "app-plan", errors.New("no")))
	read = asJSON()
	assert.Equal(t, "create bucket\nFailed check: check.size: It failed\n", read.Text)
	assert.Equal(t, d.WithoutValues().Changes, read.Document.Changes)
	assert.Contains(t, read.NoValues, "you lack the right")
}

func TestPlanFallsBackOnTheTextOfALaterFormat(t *testing.T) {
	d := checkedPlan()
	d.Format++
	assert.Contains(t, withPlan(t, d, viewtest.Stack("app", viewtest.Ready, previewed)).expect(0, "plan", "app"), "a cut text\n")
}

func TestPlanSaysWhenAPreviewIsStale(t *testing.T) {
	for says, edit := range map[string]viewtest.Edit{
		"the spec has changed":       func(s *pulumiv1.Stack, _ *contract.Record) { s.Generation++ },
		"a newer plan is being made": func(_ *pulumiv1.Stack, r *contract.Record) { r.Current = &contract.Run{Operation: contract.Preview} },
		"a later run has failed": func(_ *pulumiv1.Stack, r *contract.Record) {
			r.Setback, r.History = &contract.Setback{}, []contract.Run{{Outcome: contract.Failed, EndedAt: viewtest.Now}}
		},
	} {
		assert.Contains(t, withPlan(t, checkedPlan(), viewtest.Stack("app", viewtest.Ready, previewed, edit)).expect(0, "plan", "app"), "Stale:   "+says)
	}
}

func TestAPlanOnlyTerraformRestsWithItsPlan(t *testing.T) {
	tf := viewtest.Stack("app", viewtest.Ready, previewed)
	tf.SetGroupVersionKind(kinds.Terraform.GroupVersionKind())
	tf.Status.Plan.Pending = "plan-abc"
	tf.Status.Conditions[0].Status, tf.Status.Conditions[0].Reason = metav1.ConditionUnknown, conditions.TerraformPlannedWithChanges
	c := withPlan(t, checkedPlan(), tf)
	assert.Contains(t, c.expect(0, "watch", "app", "--timeout=5s"), "Its plan is made; see `holdfast plan terraform/app -n team`.")
	why, _ := c.run("why", "app")
	assert.Contains(t, why, "Read its latest plan, which has 1 warning or failed check:\n  holdfast plan terraform/app -n team")
	assert.NotContains(t, why+c.expect(0, "plan", "app"), "approve")
	assert.NotContains(t, c.expect(0, "plan", "app", "-ojson"), "pending")

	outage := contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonTemporalUnavailable}
	conditions.Set(&tf.Status.Conditions, outage, 1, kinds.Terraform.Reasons(outage))
	newCluster(t, tf).expect(4, "watch", "app", "--timeout=100ms")
}

func TestAnApprovalMentionsThePlansWarnings(t *testing.T) {
	s := viewtest.Stack("app", viewtest.Ready, viewtest.Planned)
	s.Status.Plan.Warnings = 2
	said := newApp("holdfast").describeAnswer(newCluster(t, s).Get("app"), request.Answer{Outcome: request.PlanApproved})
	assert.Contains(t, said, "plan plan-abc is approved, with its 2 warnings or failed checks;")
}

func TestADiffIsColouredByItsSigns(t *testing.T) {
	const text = "-/+ replace a\n    + b = <<EOT\n          | - c"
	assert.Equal(t, "\x1b[31m-/+ replace a\x1b[0m\n\x1b[32m    + b = <<EOT\x1b[0m\n          | - c", printer{colored: true}.diff(text))
	assert.Equal(t, text, printer{}.diff(text))
}
