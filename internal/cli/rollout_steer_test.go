package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/rolloutview"
	vt "holdfast.dev/holdfast/internal/view/viewtest"
)

func (c *cluster) rollout(name string) *holdfastv1.StackRollout {
	c.t.Helper()
	rollout, err := rolloutview.Get(c.t.Context(), c.Reader(), vt.Namespace, name)
	require.NoError(c.t, err)
	return rollout
}

func edited(rollout *holdfastv1.StackRollout, edit func(*holdfastv1.StackRollout)) *holdfastv1.StackRollout {
	rollout = rollout.DeepCopy()
	edit(rollout)
	return rollout
}

// failedInProduction has promoted the canary and west, which has failed.
func failedInProduction(name string) *holdfastv1.StackRollout {
	return vt.Rollout(name, contract.RolloutFailed, contract.ReasonTargetsFailed,
		vt.Stage("canary", contract.StageSucceeded, vt.Target("canary", contract.TargetSucceeded)),
		vt.Stage("prod", contract.StageFailed, vt.Target("west", contract.TargetFailed), vt.Target("east", contract.TargetPending)))
}

func westOf(r *holdfastv1.StackRollout) *holdfastv1.TargetStatus {
	return &r.Status.Stages[1].Targets[0]
}

func TestRolloutStartNamesARevisionAndSaysWhatItWaitsFor(t *testing.T) {
	c := newCluster(t, vt.Strategy("dev", "canary", "prod"))
	start := []string{"rollout", "start", "fix", "--strategy=waves", "--all"}
	assert.Contains(t, c.expect(1, append(start, "--skip-stage=canry")...), `waves has no stage "canry"; it has dev, canary, prod`)
	assert.Contains(t, c.expect(1, append(start, "--revision=")...), "--revision is empty")
	assert.Empty(t, c.Writes())

	waiting := vt.Rollout("fix", contract.RolloutInitializing, contract.ReasonAwaitingSource)
	waiting.Status.Message = "The source of west lacks abc123."
	c.ThenBecomes(waiting, waiting, vt.Rollout("fix", contract.RolloutInitialized, ""), vt.Rollout("fix", contract.RolloutProgressing, ""))
	output := c.expect(0, append(start, "--revision=abc123", "--skip-stage=dev", "--skip-stage=canary")...)
	assert.Regexp(t, `^fix: The source of west lacks abc123.\nfix: Progressing\n`, output)
	assert.Equal(t, "abc123", c.rollout("fix").Spec.Revision)
	assert.Equal(t, []string{"dev", "canary"}, c.rollout("fix").Spec.SkipStages)
}

func TestAReviewWaitsForItsPlansButNotInVain(t *testing.T) {
	pinned := vt.Rollout("next", contract.RolloutInitialized, "", vt.Stage("prod", contract.StagePending, vt.Target("west", contract.TargetPending)))
	pinned.Spec.State = holdfastv1.InitializeRollout
	start := []string{"rollout", "start", "next", "--strategy=waves", "--all", "--review"}

	c := newCluster(t, vt.Strategy("prod"))
	c.ThenBecomes(pinned, edited(pinned, func(r *holdfastv1.StackRollout) {
		r.Status.Stages[0].Targets[0].Plan = &holdfastv1.TargetPlan{ID: "p", Summary: &holdfastv1.PlanSummary{Delete: 1}}
	}))
	assert.Contains(t, c.expect(0, start...), "Plans of the stage prod: delete 1 in 1 stack")

	c = newCluster(t, vt.Strategy("prod"))
	c.ThenBecomes(pinned)
	assert.Contains(t, c.expect(0, append(start, "--timeout=200ms")...), "shows the other plans once they are made")
}

func TestAStopOrAResumeOutlastsAManifest(t *testing.T) {
	c := newCluster(t, vt.Rollout("r", contract.RolloutWaiting, ""))
	for verb, state := range map[string]holdfastv1.RolloutState{"stop": holdfastv1.StopRollout, "resume": holdfastv1.RunRollout} {
		c.expect(0, "rollout", verb, "r")
		rollout := c.rollout("r")
		assert.Equal(t, state, rollout.Spec.State)
		for _, applied := range []holdfastv1.RolloutState{holdfastv1.InitializeRollout, holdfastv1.RunRollout} {
			rollout.Spec.State = applied
			assert.Equal(t, state, rollout.State(), "%s, then a manifest with %s", verb, applied)
		}
	}
}

func TestARolloutInReviewIsStoppedByItsAnnotationAlone(t *testing.T) {
	rollout := vt.Rollout("r", contract.RolloutInitialized, "")
	rollout.Spec.State = holdfastv1.InitializeRollout
	c := newCluster(t, rollout)
	c.expect(0, "rollout", "stop", "r")
	assert.Equal(t, holdfastv1.InitializeRollout, c.rollout("r").Spec.State)
	assert.Equal(t, holdfastv1.StopRollout, c.rollout("r").State())
	c.expect(0, "rollout", "resume", "r")
	assert.Equal(t, holdfastv1.RunRollout, c.rollout("r").State())
}

func TestUndoOfAStrategyTakesItsNewestRolloutThatIsStillInPlace(t *testing.T) {
	aged := func(minutes int, r *holdfastv1.StackRollout) *holdfastv1.StackRollout {
		r.CreationTimestamp = *vt.Ago(time.Duration(minutes) * time.Minute)
		return r
	}
	only := func(phase contract.TargetPhase) holdfastv1.StageStatus {
		return vt.Stage("prod", "", vt.Target("west", phase))
	}
	wanted := aged(4, failedInProduction("wanted"))
	wanted.Annotations = map[string]string{holdfastv1.RolloutStateAnnotation: "Stop"}
	c := newCluster(t,
		aged(1, vt.Rollout("waiting", contract.RolloutWaiting, "", only(contract.TargetPending))),
		aged(2, vt.Rollout("undone", contract.RolloutUndone, "", only(contract.TargetRolledBack))),
		aged(3, vt.Rollout("back", contract.RolloutFailed, "", only(contract.TargetRolledBack))),
		wanted, aged(5, failedInProduction("older")))

	for _, name := range []string{"waiting", "undone", "back"} {
		assert.Contains(t, c.expect(1, "rollout", "undo", name), name+" has nothing to undo")
	}
	assert.Contains(t, c.expect(1, "rollout", "undo", "wave"), "wave is neither a rollout nor the strategy of one")
	assert.Empty(t, c.Writes())

	c.ThenBecomes()
	assert.Contains(t, c.expect(4, "rollout", "undo", "waves", "--timeout=50ms"), "no answer yet", "a rollout that had ended before has not answered")
	c.ThenBecomes(vt.Rollout("wanted", contract.RolloutRollingBack, contract.ReasonUndone))
	output := c.expect(0, "rollout", "undo", "waves")
	for _, says := range []string{"v2 of git.example/shop", "canary: stack/canary\n", "prod: stack/west\n", "wanted: rolling back"} {
		assert.Contains(t, output, says)
	}
	assert.True(t, c.rollout("wanted").Spec.Undo)
	assert.Equal(t, holdfastv1.RunRollout, c.rollout("wanted").State())
	assert.False(t, c.rollout("older").Spec.Undo, "asking twice undoes one rollout")
}

func TestATargetIsNamedAsBrieflyAsIsClear(t *testing.T) {
	rollout := edited(failedInProduction("r"), func(r *holdfastv1.StackRollout) {
		elsewhere, terraform := *westOf(r), *westOf(r)
		elsewhere.Namespace, terraform.Kind = "other", "Terraform"
		r.Status.Stages[1].Targets = append(r.Status.Stages[1].Targets, elsewhere, terraform)
	})
	for arg, means := range map[string]string{
		"east": "Stack/team/east", "terraform/west": "Terraform/team/west", "other/west": "Stack/other/west", "Stack/team/west": "Stack/team/west",
	} {
		c := newCluster(t, rollout)
		c.expect(0, "rollout", "skip", "r", arg, "--timeout=0")
		assert.Equal(t, []string{means}, c.rollout("r").Spec.SkipTargets)
	}
	for arg, says := range map[string]string{
		"west":        "ambiguous; say one of stack/team/west, stack/other/west, terraform/team/west",
		"stack/west":  "ambiguous; say one of stack/team/west, stack/other/west\n",
		"north":       "no such target; it has stack/team/canary, stack/team/west,",
		"eas":         "no such target; it has stack/team/east\n",
		"stack//west": "names no target",
		"pod/team/x":  `unknown kind "pod"`,
	} {
		c := newCluster(t, rollout)
		assert.Contains(t, c.expect(1, "rollout", "skip", "r", arg), says)
		assert.Empty(t, c.Writes())
	}
}

func TestRetryAndSkipRefuseWhatWouldBeIgnored(t *testing.T) {
	for _, test := range []struct {
		verbs        []string
		target, says string
		edit         func(*holdfastv1.StackRollout)
	}{
		{[]string{"retry"}, "east", "stack/east is Pending", func(*holdfastv1.StackRollout) {}},
		{[]string{"retry"}, "canary", "left the stage canary behind", func(r *holdfastv1.StackRollout) { r.Status.Stages[0].Targets[0].Phase = "Failed" }},
		{[]string{"retry", "skip"}, "west", "has ended", func(r *holdfastv1.StackRollout) { r.Status.Reason = "Rejected" }},
		{[]string{"retry", "skip"}, "west", "has ended", func(r *holdfastv1.StackRollout) { r.Status.Stages[0].Targets[0].Phase = "RolledBack" }},
		{[]string{"retry"}, "west", "promotes nothing more", func(r *holdfastv1.StackRollout) { r.Spec.Undo = true }},
		{[]string{"skip"}, "west", "is done with it", func(r *holdfastv1.StackRollout) { r.Status.Phase, westOf(r).Phase = "RollingBack", "RolledBack" }},
		{[]string{"retry", "skip"}, "west", "is a copy", func(r *holdfastv1.StackRollout) {
			r.Annotations = map[string]string{holdfastv1.RolloutUIDAnnotation: "another"}
		}},
	} {
		for _, verb := range test.verbs {
			c := newCluster(t, edited(failedInProduction("r"), test.edit))
			assert.Contains(t, c.expect(1, "rollout", verb, "r", test.target), test.says)
			assert.Empty(t, c.Writes())
		}
	}
}

func TestARetryOfATargetSaysWhatCameOfIt(t *testing.T) {
	const value = "Stack/team/west " + vt.Token
	for _, test := range []struct {
		code int
		says string
		then func(*holdfastv1.StackRollout)
	}{
		{0, "stack/west is tried again", func(r *holdfastv1.StackRollout) { r.Status.Retried, westOf(r).Retries = value, 1 }},
		{1, "the retry was ignored", func(r *holdfastv1.StackRollout) { r.Status.Retried = value }},
		{1, "another retry took its place", func(r *holdfastv1.StackRollout) {
			r.Annotations = map[string]string{holdfastv1.RolloutRetryAnnotation: "Stack/team/east"}
		}},
	} {
		c := newCluster(t, failedInProduction("r"))
		c.ThenBecomes(edited(failedInProduction("r"), test.then))
		assert.Contains(t, c.expect(test.code, "rollout", "retry", "r", "west"), test.says)
		assert.Equal(t, value, c.rollout("r").Annotations[holdfastv1.RolloutRetryAnnotation])
	}
}

func TestASkipKeepsOneThatWasMadeMeanwhile(t *testing.T) {
	c := newCluster(t, failedInProduction("r"))
	other := edited(failedInProduction("r"), func(r *holdfastv1.StackRollout) { r.Generation, r.Spec.SkipTargets = 2, []string{"Stack/team/east"} })
	c.PrependReactor("patch", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		return false, nil, c.Tracker().Update(rolloutview.Resource, vt.Unstructured(t, other), vt.Namespace)
	})
	c.ThenBecomes(edited(other, func(r *holdfastv1.StackRollout) { westOf(r).SkippedByName = true }))
	assert.Contains(t, c.expect(0, "rollout", "skip", "r", "west"), "stack/west is skipped")
	assert.Equal(t, []string{"Stack/team/east", "Stack/team/west"}, c.rollout("r").Spec.SkipTargets)
}

func TestTheTargetThatKeepsARolloutStuckCanBeSkipped(t *testing.T) {
	for phase, message := range map[string]string{
		"Succeeded":   "The change is not proven, as Stack team/west is suspended.",
		"RollingBack": "In the stage prod, these have taken over 1h0m0s: Stack team/west.",
	} {
		c := newCluster(t, edited(failedInProduction("r"), func(r *holdfastv1.StackRollout) {
			r.Status.Phase, r.Status.Message, westOf(r).Phase = "Stuck", message, phase
			r.Status.Stages[0].Targets[0].Name = "we"
		}))
		output := c.expect(4, "rollout", "status", "r")
		assert.Contains(t, output, "holdfast rollout skip r stack/team/west -n team")
		assert.NotContains(t, output, "rollout retry")
		c.expect(0, "rollout", "skip", "r", "west", "--timeout=0")
	}
}
