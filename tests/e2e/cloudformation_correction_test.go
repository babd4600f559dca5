package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestCloudFormationCorrectionBeyondTheDriftWaits(t *testing.T) {
	w := scripted(t)
	w.CloudFormation("app", things{"a": "1", "b": "1"}.Template(), func(s *cfnSpec) {
		s.DriftDetection = &holdfastv1.DriftDetection{Interval: "1s", Mode: holdfastv1.CorrectDrift}
	})
	w.AwaitReady(cfnApp)
	w.AWS.Misjudge("b", "False")
	w.Cloud.Tamper("a", "by hand")
	w.AwaitReason(cfnApp, "AwaitingApproval", "update b (Local::Cloud::Thing), which had not drifted")

	t.Log("the wait ends when the drift is put right by hand")
	w.Cloud.Tamper("a", "1")
	w.AwaitReady(cfnApp)
	assert.Len(t, w.AWS.Calls("ExecuteChangeSet"), 1)

	w.Cloud.Tamper("a", "by hand")
	w.Run("holdfast", "approve", cfnApp, w.AwaitPlan(cfnApp).Pending)
	w.AwaitValue(cfnApp, "a", "1")

	w.Cloud.Fail(localcloud.Read, "b", "denied")
	w.AwaitReason(cfnApp, "NoDrift", "AWS could not read b (Local::Cloud::Thing)")
	w.Cloud.Heal()
}

func TestCloudFormationKeepsOthersTags(t *testing.T) {
	w := scripted(t)
	w.CloudFormation("app", things{"a": "1"}.Template(), func(s *cfnSpec) { s.StackTags = []cfnv1.StackTag{{Key: "team", Value: "blue"}} })
	w.AwaitReady(cfnApp)
	tags := w.AWS.Stack("app").Tags
	tags["cost-centre"] = "7"
	w.AWS.Set("app", "UPDATE_COMPLETE", tags)

	w.Run("kubectl", "patch", cfnApp, "--type=merge", `--patch={"spec": {"stackTags": null, "requireApproval": "Always"}}`)
	plan := w.AwaitPlan(cfnApp)
	assert.Contains(t, w.Run("holdfast", "plan", cfnApp), `Remove the stack's tag "team"`)
	w.Run("holdfast", "approve", cfnApp, plan.Pending)
	w.AwaitRuns(cfnApp, 2)
	assert.Equal(t, "7", w.AWS.Stack("app").Tags["cost-centre"])
	assert.NotContains(t, w.AWS.Stack("app").Tags, "team")
}
