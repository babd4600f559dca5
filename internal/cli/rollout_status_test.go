package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/rolloutview"
	vt "holdfast.dev/holdfast/internal/view/viewtest"
)

func planned(name string, summary holdfastv1.PlanSummary) holdfastv1.TargetStatus {
	target := vt.Target(name, contract.TargetPending)
	target.Plan = &holdfastv1.TargetPlan{ID: "p", Summary: &summary}
	return target
}

func TestTheExitCodeTellsHowARolloutEnded(t *testing.T) {
	for phase, code := range map[contract.RolloutPhase]int{
		contract.RolloutSucceeded: 0, contract.RolloutFailed: 3, contract.RolloutInitializationFailed: 3,
		contract.RolloutSuperseded: 5, contract.RolloutUndone: 5,
	} {
		c := newCluster(t, vt.Rollout("r", contract.RolloutWaiting, ""))
		c.ThenBecomes(vt.Rollout("r", phase, ""))
		assert.Contains(t, c.expect(code, "rollout", "status", "r", "--watch"), "r: "+string(phase))
	}
}

func TestAGateShowsThePlansThatItReleases(t *testing.T) {
	broken := vt.Target("broken", contract.TargetPending)
	broken.Plan = &holdfastv1.TargetPlan{Error: "No such module."}
	rollout := vt.Rollout("r", contract.RolloutWaiting, contract.ReasonAwaitingApproval,
		vt.Gated(vt.Stage("canary", contract.StageWaiting, vt.Target("canary", contract.TargetSucceeded)), holdfastv1.AfterStage, true),
		vt.Stage("eu", contract.StagePending, planned("quiet", holdfastv1.PlanSummary{}), vt.Target("slow", contract.TargetPending),
			planned("web", holdfastv1.PlanSummary{Update: 3}), broken, planned("db", holdfastv1.PlanSummary{Create: 1, Replace: 1, Delete: 2})),
		vt.Gated(vt.Stage("us", contract.StagePending, planned("west", holdfastv1.PlanSummary{Create: 4})), holdfastv1.AfterStage, false),
		vt.Stage("asia", contract.StagePending, planned("far", holdfastv1.PlanSummary{Delete: 9})))
	c := newCluster(t, rollout, &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StageApproval"},
		ObjectMeta: metav1.ObjectMeta{Namespace: vt.Namespace, Name: "gate"},
	})

	output := c.expect(4, "rollout", "status", "r")
	assert.Contains(t, output, "  Pinned:  v2 of git.example/shop\n  Approve: holdfast rollout approve r canary -n team\n")
	const eu = "delete 2, replace 1, create 1, update 3 in 3 stacks; 1 stack could not be planned; 1 stack not planned yet"
	_, plans, _ := strings.Cut(output, "\nPlans")
	assert.Equal(t, ` of the stage eu: `+eu+`
  stack/db       delete 2, replace 1, create 1   holdfast plan stack/db -n team
  stack/broken   no plan                         No such module.
  stack/web      update 3                        holdfast plan stack/web -n team
  stack/slow     not planned yet                 -
  stack/quiet    no changes                      holdfast plan stack/quiet -n team

Plans of the stage us: create 4 in 1 stack
  stack/west   create 4   holdfast plan stack/west -n team
`, plans)
	assert.Equal(t, "r: approved after the stage canary.\nThat releases the stage eu: "+eu+".\nThat releases the stage us: create 4 in 1 stack.\n",
		c.expect(0, "rollout", "approve", "r", "canary"))

	rollout.Status.Stages[1] = vt.Gated(rollout.Status.Stages[1], holdfastv1.BeforeStage, false)
	require.NoError(t, c.Tracker().Update(rolloutview.Resource, vt.Unstructured(t, rollout), vt.Namespace))
	assert.Contains(t, c.expect(0, "rollout", "approve", "r", "canary"), "Another approval will release the stage eu: "+eu)
}

func TestAPlanMadeWithOutputsThatWillChangeIsMarked(t *testing.T) {
	app := planned("app", holdfastv1.PlanSummary{})
	app.Reads = []int{0}
	rollout := vt.Rollout("r", contract.RolloutWaiting, contract.ReasonAwaitingApproval,
		vt.Gated(vt.Stage("prod", contract.StageWaiting, planned("network", holdfastv1.PlanSummary{Update: 1}), app), holdfastv1.BeforeStage, true))
	assert.Contains(t, newCluster(t, rollout).expect(4, "rollout", "status", "r"), "1 stack planned with outputs that are about to change")
}

func TestALargeReviewHidesNoDestructivePlan(t *testing.T) {
	stage := vt.Stage("prod", contract.StagePending)
	for i := range 1000 {
		stage.Targets = append(stage.Targets, planned(fmt.Sprint("s", i), holdfastv1.PlanSummary{Update: 1, Delete: i % 50 / 49}))
	}
	rollout := vt.Rollout("r", contract.RolloutInitialized, "", stage)
	rollout.Spec.State = holdfastv1.InitializeRollout
	output := newCluster(t, rollout).expect(4, "rollout", "status", "r")
	assert.Equal(t, 20, strings.Count(output, "delete 1, update 1"))
	assert.Contains(t, output, "980 more")
	assert.Contains(t, output, "holdfast rollout resume r -n team")
}

func TestRolloutStatusSaysWhatWasDecidedAndWhatWouldHelp(t *testing.T) {
	rollout := edited(failedInProduction("r"), func(r *holdfastv1.StackRollout) {
		r.Status.Failure = "The quota is spent."
		r.Status.Stages[1].Targets[1].Phase, r.Status.Stages[1].Targets[1].SkippedByName = "Skipped", true
		r.Status.Stages[1].Gates = []holdfastv1.GateStatus{{
			When: holdfastv1.BeforeStage, Type: holdfastv1.ApprovalTask, PassedAt: vt.Ago(0),
			AutoApprove: holdfastv1.AutoApproveNonDestructive, AutoApproved: true,
		}}
	})
	output := newCluster(t, rollout).expect(3, "rollout", "status", "r")
	for _, says := range []string{
		"Failure: The quota is spent.", "skipped by name", "approved automatically, by the rule NonDestructive",
		"holdfast rollout retry r stack/team/west -n team", "holdfast rollout skip r stack/team/west -n team", "holdfast rollout undo r -n team",
	} {
		assert.Contains(t, output, says)
	}
}
