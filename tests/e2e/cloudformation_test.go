package e2e

import (
	"slices"
	"strings"
	"testing"

	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localaws"
	"holdfast.dev/holdfast/tests/localcloud"
)

type cfnSpec = cfnv1.CloudFormationStackSpec

const cfnApp = "cloudformationstack/app"

// scripted is a world whose CloudFormation is the scripted one.
func scripted(t *testing.T) *harness.World {
	w := harness.Shared(t)
	w.UseAWS(w.AWS.URL, "")
	return w
}

func ownedBy(w *harness.World, name string) map[string]string {
	return map[string]string{cfnopts.NamespaceTag: w.Namespace, cfnopts.NameTag: name, cfnopts.VersionTag: "v0.2.9"}
}

func awaitStack(w *harness.World, name, status string) {
	w.Await(name+" to be "+status, func() error { return harness.Unless(w.AWS.Stack(name).Status == status, "%+v", w.AWS.Stack(name)) })
}

func TestCloudFormationFromEveryStatus(t *testing.T) {
	w := scripted(t)
	const recreated, updated = "CREATE_COMPLETE", "UPDATE_COMPLETE"
	ends, ids := map[string]string{}, map[string]string{}
	for _, status := range cfntypes.StackStatus("").Values() {
		name := strings.ToLower(strings.ReplaceAll(string(status), "_", "-"))
		w.AWS.Set(name, string(status), ownedBy(w, name))
		ends[name], ids[name] = updated, w.AWS.Stack(name).ID
		if slices.Contains([]string{"create-failed", "delete-failed", "rollback-complete", "rollback-failed", "delete-complete", "review-in-progress"}, name) {
			ends[name] = recreated
		}
		w.CloudFormation(name, things{name: "1"}.Template())
	}

	for name, end := range ends {
		if strings.HasSuffix(name, "-in-progress") && end == updated {
			w.AwaitStatus("cloudformationstack/"+name, "to wait", func(s harness.Status) bool {
				return s.Progress != nil && strings.HasPrefix(s.Progress.Stage, "Waiting for AWS")
			})
			assert.NotContains(t, w.Names(), name)
			w.AWS.Set(name, updated, nil)
		}
	}
	for name, end := range ends {
		w.AwaitRuns("cloudformationstack/"+name, 1)
		stack := w.AWS.Stack(name)
		assert.Equal(t, end, stack.Status, name)
		if end == updated {
			assert.Equal(t, localaws.Stack{ID: ids[name], Status: updated, Tags: ownedBy(w, name), Things: stack.Things}, stack)
		}
	}
	assert.Len(t, w.Names(), len(ends))
	assert.Len(t, w.AWS.Calls("ContinueUpdateRollback"), 1)
	assert.Len(t, w.AWS.Calls("DeleteStack"), 4)
}

func TestCloudFormationLeavesAnothersStackAlone(t *testing.T) {
	w := scripted(t)
	w.AWS.Set("untagged", "CREATE_COMPLETE", nil)
	w.AWS.Set("broken", "ROLLBACK_COMPLETE", ownedBy(w, "someone-else"))
	w.AWS.Set("odd", "PONDERING", ownedBy(w, "odd"))
	for name, expected := range map[string][2]string{"untagged": {"OwnedByAnother", "no object"}, "broken": {"OwnedByAnother", "someone-else"}, "odd": {"UnexpectedStatus", "PONDERING"}} {
		w.CloudFormation(name, things{name: "1"}.Template(), func(s *cfnSpec) { s.RetryInterval = "" })
		w.AwaitReason("cloudformationstack/"+name, expected[0], expected[1])
		w.Run("kubectl", "delete", "cfnstack", name)
	}

	w.CloudFormation("app", things{"a": "1"}.Template())
	w.AwaitReady(cfnApp)
	w.AWS.Set("app", "CREATE_COMPLETE", ownedBy(w, "usurper"))
	w.Delete(cfnApp)
	w.AwaitReason(cfnApp, "OwnedByAnother", "usurper")
	assert.Empty(t, w.AWS.Calls("DeleteStack"))
	assert.Len(t, w.AWS.Calls("CreateChangeSet"), 1)
}

func TestCloudFormationFailedRollbackIsContinued(t *testing.T) {
	w := scripted(t)
	w.CloudFormation("app", things{"a": "1"}.Template())
	w.AwaitReady(cfnApp)
	applied := w.GetCloudFormation("app").Status.LastAppliedChangeSet

	w.Cloud.Fail(localcloud.Create, "c", "100% over quota")
	heal := w.Cloud.Fail(localcloud.Delete, "b", "still in use")
	w.Revise(cfnApp, things{"a": "2", "b": "1", "c": "1"})
	w.AwaitReason(cfnApp, "StackRollbackFailed", "c (Local::Cloud::Thing): 100% over quota", "b (Local::Cloud::Thing): still in use")
	w.AwaitEvent(cfnApp, "error", "100% over quota")
	status := w.GetCloudFormation("app").Status
	assert.Equal(t, applied, status.LastAppliedChangeSet)
	assert.NotEqual(t, applied, status.LastAttemptedChangeSet)

	heal()
	w.Revise(cfnApp, things{"a": "3"})
	w.AwaitValue(cfnApp, "a", "3")
	assert.Equal(t, []string{"a"}, w.Names())
}

func TestCloudFormationRejoinsAfterItsWorker(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	w.UseAWS(w.AWS.URL, "")
	w.CloudFormation("app", things{"a": "1"}.Template(), func(s *cfnSpec) { s.RequireApproval = holdfastv1.ApproveDestructive })
	w.AwaitReady(cfnApp)

	// The runner outlives its worker and is told to stop, which must not cancel the update.
	gate := w.Cloud.Hold(localcloud.Update, "a")
	w.Revise(cfnApp, things{"a": "2", "b": "1", "c": "1"})
	w.AwaitGate(gate)
	w.Kill(w.Worker)
	w.Revive(w.Worker)
	w.AwaitLog("worker", "Rejoined the change set")
	gate.Release()
	assert.Contains(t, w.AwaitRuns(cfnApp, 2).History[0].Message, "create 2, update 1")
	assert.Len(t, w.AWS.Calls("ExecuteChangeSet"), 2)
	assert.Empty(t, w.AWS.Calls("CancelUpdateStack"))

	// A deletion that ends while nobody is looking is still known to have happened.
	gate = w.Cloud.Hold(localcloud.Delete, "a")
	ofPlans := len(w.AWS.Calls("DeleteStack"))
	w.Delete(cfnApp)
	w.AwaitGate(gate)
	require.NoError(t, w.RunnerOf(cfnApp).KillSession())
	gate.Release()
	w.AwaitGone(cfnApp)
	assert.Len(t, w.AWS.Calls("DeleteStack"), ofPlans+1)
	assert.Empty(t, w.Orphans())
}

func TestCloudFormationPlansMaskSecretsAndLeaveNothing(t *testing.T) {
	w := scripted(t)
	w.Secret("db", map[string]string{"password": "first-password"})
	template := things{"a": "${Password}", "b": "1", "c": "1"}.Template("Password")
	w.CloudFormation("app", template, func(s *cfnSpec) {
		s.RequireApproval = holdfastv1.ApproveAlways
		s.StackParameters = []cfnv1.StackParameter{{Key: "Password", ValueFrom: &cfnv1.ParameterSource{SecretKeyRef: harness.SecretKey("db", "password").SecretKeyRef}}}
	})
	first := w.AwaitPlan(cfnApp)
	assert.Equal(t, holdfastv1.PlanSummary{Create: 3}, *first.Summary)
	assert.Zero(t, w.AWS.Stack("app"), "a plan leaves no stack in review")
	w.AWS.Throttle("ExecuteChangeSet", 2)
	w.Run("holdfast", "approve", cfnApp, first.Pending)
	w.AwaitRuns(cfnApp, 1)
	assert.Equal(t, template, w.AWS.Calls("CreateChangeSet")[0].Get("TemplateBody"))
	assert.Equal(t, "[secret]", w.GetCloudFormation("app").Status.Outputs["a"])

	w.Secret("db", map[string]string{"password": "second-password"})
	w.Source("app", map[string]string{"template.yaml": strings.Replace(template, `"Name":"c"`, `"Name":"renamed"`, 1)})
	w.AwaitStatus(cfnApp, "to plan both", func(s harness.Status) bool {
		return s.Plan != nil && *s.Plan.Summary == holdfastv1.PlanSummary{Update: 1, Replace: 1}
	})
	shown := w.Run("holdfast", "plan", cfnApp)
	assert.Contains(t, shown, "update "+localaws.ThingType+" a")
	assert.NotContains(t, shown+w.HistoryText(cfnApp)+w.Run("kubectl", "describe", cfnApp), "-password")
	assert.Zero(t, w.AWS.Stack("app").Unexecuted)
}

func TestCloudFormationSendsOnlyTheSpecsParameters(t *testing.T) {
	w := scripted(t)
	w.CloudFormation("app", things{"a": "${Size}"}.Template("Size"), func(s *cfnSpec) {
		s.StackParameters = []cfnv1.StackParameter{{Key: "Size", Value: "large"}, {Key: "Colour", Value: "red"}}
	})
	refused := w.AwaitReason(cfnApp, "ChangeSetFailed", "do not exist in the template")
	require.Contains(t, refused.Message, "Parameters: [Colour] do not")

	w.Run("kubectl", "patch", cfnApp, "--type=json", `--patch=[{"op": "remove", "path": "/spec/stackParameters/1"}]`)
	w.AwaitValue(cfnApp, "a", "large")
	for _, call := range w.AWS.Calls("CreateChangeSet") {
		assert.NotContains(t, call.Encode(), "dummy", "no credential is in a request's body")
	}
}

func TestCloudFormationIntervalKeepsReadyAndRepairs(t *testing.T) {
	w := scripted(t)
	w.CloudFormation("app", things{"a": "1"}.Template(), func(s *cfnSpec) {
		s.DriftDetection = &holdfastv1.DriftDetection{Interval: "1s", Mode: holdfastv1.CorrectDrift}
	})
	w.AwaitReason(cfnApp, "NoDrift")
	version, checks := w.GetCloudFormation("app").ResourceVersion, len(w.AWS.Calls("DetectStackDrift"))
	w.Await("two more checks", func() error {
		return harness.Unless(len(w.AWS.Calls("DetectStackDrift")) > checks+1 && w.AWS.Stack("app").Unexecuted == 0, "%+v", w.AWS.Stack("app"))
	})
	assert.Equal(t, version, w.GetCloudFormation("app").ResourceVersion)

	w.Cloud.Tamper("a", "by hand")
	w.AwaitValue(cfnApp, "a", "1")

	for _, status := range []string{"UPDATE_ROLLBACK_FAILED", "UPDATE_FAILED"} {
		w.AWS.Set("app", status, nil)
		awaitStack(w, "app", "UPDATE_ROLLBACK_COMPLETE")
		w.AwaitReady(cfnApp)
	}

	w.AWS.Set("app", "DELETE_COMPLETE", nil)
	w.AwaitReason(cfnApp, "StateMissing")
	assert.Zero(t, w.AWS.Stack("app"))
	w.ExcuseLoss() // The test has taken its stack away.
}

func TestCloudFormationBadInput(t *testing.T) {
	w := scripted(t)
	good := things{"a": "1"}.Template()
	w.Secret("profile", map[string]string{"AWS_PROFILE": "admin"})
	for name, c := range map[string]struct {
		template       string
		edit           func(*cfnSpec)
		reason, phrase string
	}{
		"missing":   {good, func(s *cfnSpec) { s.TemplatePath = "other.yaml" }, "ArtifactFailed", "other.yaml (spec.templatePath) is not in the source"},
		"outside":   {good, func(s *cfnSpec) { s.TemplatePath = "../secret" }, "SpecInvalid", "within the source"},
		"malformed": {"Resources: [", func(*cfnSpec) {}, "ChangeSetFailed", "Template format error"},
		"large":     {good + strings.Repeat(" ", 60_000), func(*cfnSpec) {}, "TemplateUploadFailed", "spec.templateBucket"},
		"profile":   {good, func(s *cfnSpec) { s.CredentialsSecretRef.Name = "profile" }, "SpecInvalid", "AWS_PROFILE"},
		"anonymous": {good, func(s *cfnSpec) { s.CredentialsSecretRef = nil }, "AccessDenied", "credentialsSecretRef"},
	} {
		w.CloudFormation(name, c.template, c.edit, func(s *cfnSpec) { s.RetryInterval = "" })
		w.AwaitReason("cloudformationstack/"+name, c.reason, c.phrase)
		w.Delete("cloudformationstack/" + name)
		w.AwaitGone("cloudformationstack/" + name)
	}
	assert.Empty(t, w.Orphans())
}

func TestCloudFormationRenameAndInterruptedRecreation(t *testing.T) {
	w := scripted(t)
	template := things{"a": "1"}.Template()
	w.CloudFormation("old", template, func(s *cfnSpec) { s.StackName, s.DestroyStackOnDeletion = "app", false })
	w.AwaitReady("cloudformationstack/old")
	w.CloudFormation("app", template)
	w.Delete("cloudformationstack/old")
	w.AwaitReady(cfnApp)
	assert.Equal(t, "app", w.AWS.Stack("app").Tags[cfnopts.NameTag])
	assert.Equal(t, []string{"create a"}, w.Writes())

	w.AWS.Set("app", "DELETE_FAILED", nil)
	gate := w.Cloud.Hold(localcloud.Delete, "a")
	w.Revise(cfnApp, things{"a": "2"})
	plan := w.AwaitPlan(cfnApp)
	w.AwaitReason(cfnApp, "AwaitingApproval", "was complete once")
	assert.Empty(t, w.AWS.Calls("DeleteStack"))
	assert.Equal(t, "true", w.AWS.Calls("ExecuteChangeSet")[0].Get("RetainExceptOnCreate"))
	w.Annotate(cfnApp, holdfastv1.ApproveAnnotation, plan.Pending)
	w.AwaitGate(gate)
	require.NoError(t, w.RunnerOf(cfnApp).KillSession())
	gate.Release()

	t.Log("what remains is another plan")
	rest := w.AwaitStatus(cfnApp, "to plan again", func(s harness.Status) bool {
		return s.Plan != nil && s.Plan.Pending != "" && s.Plan.Pending != plan.Pending
	})
	w.Annotate(cfnApp, holdfastv1.ApproveAnnotation, rest.Plan.Pending)
	w.AwaitValue(cfnApp, "a", "2")
}

func TestCloudFormationRollbackWaitsForApproval(t *testing.T) {
	w := scripted(t)
	w.AWS.Set("app", "UPDATE_ROLLBACK_FAILED", ownedBy(w, "app"))
	w.CloudFormation("app", things{"a": "1"}.Template(), func(s *cfnSpec) { s.RequireApproval = holdfastv1.ApproveAlways })
	rollback := w.AwaitPlan(cfnApp).Pending
	assert.Empty(t, w.AWS.Calls("ContinueUpdateRollback"))
	w.Annotate(cfnApp, holdfastv1.ApproveAnnotation, rollback)
	assert.Equal(t, 1, w.AwaitPlan(cfnApp, rollback).Summary.Create)
	assert.Empty(t, w.Writes())
}
