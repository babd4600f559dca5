package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/rolloutview"
	vt "holdfast.dev/holdfast/internal/view/viewtest"
)

// runs gives a Stack a repository, the revision that was promoted to it, and the one that it last ran.
func runs(repository, released, ran string) vt.Edit {
	return func(s *pulumiv1.Stack, r *contract.Record) {
		s.Spec.ProjectRepo, r.SucceededRevision = repository, ran
		s.Status.Released = &holdfastv1.ReleaseStatus{Revision: released}
	}
}

func fleet(strategy runtime.Object) []runtime.Object {
	const shop = "https://git.example/shop.git"
	old := vt.Rollout("old", contract.RolloutSucceeded, "")
	old.CreationTimestamp, old.Status.Revisions[0].Revision = *vt.Ago(48 * time.Hour), "v1"
	return []runtime.Object{
		strategy, old, atTheGate("next"),
		vt.Stack("canary", vt.Ready, inStage("canary"), runs(shop, "v2", "v2")),
		vt.Stack("east", heldBy("team/next"), inStage("prod"), runs(shop, "v1", "v1")),
		vt.Stack("north", vt.Ready, inStage("prod"), runs(shop, "v1", "v1")),
		vt.Stack("west", vt.Running, inStage("prod"), runs(shop, "fix", "v1")),
		vt.Stack("dns", heldBy(), inStage("prod"), runs("https://ada:hunter2@git.example/dns", "", "")),
		vt.Stack("loner", vt.Ready),
	}
}

func TestRolloutListShowsWhatEachStageRunsAndWhatIsOnItsWay(t *testing.T) {
	strategy := automatic(t, "")
	require.NoError(t, unstructured.SetNestedField(strategy.Object, "Waiting for quiet.", "status", "message"))
	c := newCluster(t, fleet(strategy)...)
	assert.Equal(t, `Strategy waves (automatic)
  Status:  Waiting for quiet.

  STAGE    STACKS   REPOSITORY         RUNS
  canary   1        git.example/shop   v2
  prod     1        git.example/dns    nothing yet
  prod     3        git.example/shop   mixed: v1 on 2, fix on 1 (1 yet to run it)

  Under way: next, Waiting (AwaitingApproval)
    Pinned:  v2 of git.example/shop
    Stage:   prod; 1 of 2 stacks done
    Status:  It is Waiting.
    Since:   2030-01-02T11:50:00Z (10m ago)
    Approve: holdfast rollout approve next prod -n team

  Held changes that no rollout will promote: stack/dns

  ROLLOUT   PHASE       AGE   REVISION   MESSAGE
  old       Succeeded   2d    v1         It is Succeeded.
`, c.expect(0, "rollout", "list"))

	var listed items[rolloutview.StrategyOverview]
	require.NoError(t, json.Unmarshal([]byte(c.expect(0, "rollout", "list", "-A", "-o", "json")), &listed))
	assert.Equal(t, []rolloutview.RevisionCount{{Revision: "v1", Objects: 2, Ran: 2}, {Revision: "fix", Objects: 1}},
		listed.Items[0].Stages[1].Repositories[1].Revisions)
}

func TestAStrategyThatIsNotAutomaticHasWhatItsRolloutsSelect(t *testing.T) {
	objects := fleet(vt.Strategy("canary", "prod"))
	for _, o := range objects {
		if rollout, ok := o.(*holdfastv1.StackRollout); ok {
			rollout.Spec.Selector.MatchLabels = map[string]string{"stage": "canary"}
		}
	}
	output := newCluster(t, objects...).expect(0, "rollout", "list")
	assert.Regexp(t, `(?s)started by hand.*canary +1 .*prod +0 `, output)
	assert.NotContains(t, output, "dns")
}

func TestOneCommitIsOneRevisionWhateverSourceCarriesIt(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	rollout := vt.Rollout("r", contract.RolloutSucceeded, "",
		vt.Stage("prod", contract.StageSucceeded, vt.Target("git", contract.TargetSucceeded), vt.Target("flux", contract.TargetSucceeded)))
	targets := rollout.Status.Stages[0].Targets
	rollout.Status.Revisions[0].Revision, targets[0].Revision, targets[1].Revision = commit, commit, "main@sha1:"+commit
	c := newCluster(t, vt.Strategy("prod"), rollout,
		vt.Stack("git", vt.Ready, inStage("prod"), runs("ssh://git@git.example/shop", commit, commit)),
		vt.Stack("flux", vt.Ready, inStage("prod"), runs("", "main@sha1:"+commit, "main@sha1:"+commit), func(s *pulumiv1.Stack, _ *contract.Record) {
			s.Spec.FluxSource = &pulumiv1.FluxSource{}
			s.Spec.FluxSource.SourceRef.Kind, s.Spec.FluxSource.SourceRef.Name = "GitRepository", "shop"
		}))
	assert.Regexp(t, `prod +2 +git.example/shop +abababababab\n`, c.expect(0, "rollout", "list"))
}

func TestRolloutListShowsWhatItMayRead(t *testing.T) {
	for resource, says := range map[string][]string{
		"rolloutstrategies": {"list them: rolloutstrategies.", "missing or unreadable", "canary   1", "Under way: next"},
		"stackrollouts":     {"list them: stackrollouts.", "mixed: v1 on 2", "will promote: stack/dns\n"},
		"stacks":            {"list them: stacks in team", "Under way: next"},
	} {
		c := newCluster(t, fleet(automatic(t, ""))...)
		c.Refuse(resource, forbiddenRollouts)
		output := c.expect(0, "rollout", "list")
		for _, text := range says {
			assert.Contains(t, output, text)
		}
	}

	c := newCluster(t, fleet(automatic(t, ""))...)
	c.PrependReactor("list", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() == "", nil, forbiddenRollouts
	})
	assert.Regexp(t, `(?s)objects in other namespaces.*mixed: v1 on 2`, c.expect(0, "rollout", "list"))
	assert.Contains(t, c.expect(1, "rollout", "list", "-A"), "ask an administrator")
}
