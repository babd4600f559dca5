package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/rolloutview"
	vt "holdfast.dev/holdfast/internal/view/viewtest"
)

var forbiddenRollouts = apierrors.NewForbidden(rolloutview.Resource.GroupResource(), "", errors.New("no role"))

// heldBy is the status of a held change that the rollouts, each given as namespace/name, have pinned.
func heldBy(rollouts ...string) contract.Status {
	status := contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonHeldForRollout, Message: "Holding v2."}
	for _, rollout := range rollouts {
		namespace, name, _ := strings.Cut(rollout, "/")
		status.Blockers = append(status.Blockers, contract.ObjectRef{Kind: "StackRollout", Namespace: namespace, Name: name, UID: name})
	}
	return status
}

func inStage(stage string) vt.Edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Labels, s.Spec.Rollout = map[string]string{"stage": stage}, &holdfastv1.RolloutOptIn{From: "platform"}
	}
}

func atTheGate(name string) *holdfastv1.StackRollout {
	return vt.Rollout(name, contract.RolloutWaiting, contract.ReasonAwaitingApproval,
		vt.Stage("canary", contract.StageSucceeded, vt.Target("canary", contract.TargetSucceeded)),
		vt.Gated(vt.Stage("prod", contract.StageWaiting, vt.Target("east", contract.TargetPending)), holdfastv1.BeforeStage, true))
}

// automatic returns an automatic strategy with the stages canary and prod, which is ready unless there is a problem.
func automatic(t *testing.T, problem string) *unstructured.Unstructured {
	t.Helper()
	strategy := vt.Strategy("canary", "prod")
	strategy.Spec.Automatic = &holdfastv1.AutomaticRollouts{}
	raw := vt.Unstructured(t, strategy)
	ready := map[string]any{"type": "Ready", "status": "True"}
	if problem != "" {
		ready["status"], ready["message"] = "False", problem
	}
	require.NoError(t, unstructured.SetNestedSlice(raw.Object, []any{ready}, "status", "conditions"))
	return raw
}

func TestWhyTellsATurnFromAHoldThatWillNotEnd(t *testing.T) {
	soaking := edited(atTheGate("r"), func(r *holdfastv1.StackRollout) {
		r.Status.Stages[1].Phase, r.Status.Stages[1].Gates = "Pending", nil
		r.Status.Stages[0].Gates = []holdfastv1.GateStatus{
			{When: holdfastv1.AfterStage, Type: holdfastv1.TimedWaitTask, WaitTime: metav1.Duration{Duration: time.Hour}, OpenedAt: vt.Ago(0)},
		}
	})
	selectsOthers := func(r *holdfastv1.StackRollout) {
		r.Status.Stages, r.Spec.Selector.MatchLabels = r.Status.Stages[:1], map[string]string{"stage": "canary"}
	}
	strategy := vt.Strategy("canary", "prod")
	for name, test := range map[string]struct {
		status contract.Status
		others []runtime.Object
		stuck  bool
		says   []string
		starts bool
	}{
		"at a gate": {
			status: heldBy("team/r"), others: []runtime.Object{atTheGate("r")},
			says: []string{"waits for stackrollout/r: Waiting", "the approval before the stage prod", "holdfast rollout approve r prod -n team"},
		},
		"behind a soak, with no blocker on record": {
			status: heldBy(), others: []runtime.Object{soaking}, says: []string{"the soak after the stage canary (until 2030-01-02T13:00:00Z)"},
		},
		"in another namespace's rollout": {
			status: heldBy(), others: []runtime.Object{edited(atTheGate("r"), func(r *holdfastv1.StackRollout) { r.Namespace = "platform" })},
			says: []string{"stackrollout/r -n platform", "holdfast rollout approve r prod -n platform"},
		},
		"selected by a rollout that initializes": {
			status: heldBy(), others: []runtime.Object{vt.Rollout("r", contract.RolloutInitializing, "")}, says: []string{"is initializing"},
		},
		"with a newer change than a rollout under way gave it": {
			status: heldBy(), says: []string{"needs a rollout after r"},
			others: []runtime.Object{strategy, edited(atTheGate("r"), func(r *holdfastv1.StackRollout) { westOf(r).Phase = "Succeeded" })},
		},
		"in the quiet time": {status: heldBy(), others: []runtime.Object{automatic(t, "")}, says: []string{"The strategy waves starts a rollout"}},
		"under a broken strategy": {
			status: heldBy(), others: []runtime.Object{automatic(t, "A stack is in no stage.")}, stuck: true,
			says: []string{"A stack is in no stage.", "kubectl edit rolloutstrategy/waves -n team"},
		},
		"left by a failed rollout": {
			status: heldBy("team/r"), others: []runtime.Object{automatic(t, ""), failedInProduction("r"), vt.Stack("west", vt.Failing)}, stuck: true,
			says: []string{"has ended as Failed", "Root cause: stack/west", "Quota exceeded.", "holdfast rollout skip r stack/team/west"},
		},
		"whose rollout was deleted": {
			status: heldBy("team/gone"), others: []runtime.Object{strategy}, stuck: true, starts: true,
			says: []string{"holdfast rollout start waves-20300102-120000 --strategy waves --review --all -n team"},
		},
		"left out of a rollout under way": {
			status: heldBy(), others: []runtime.Object{strategy, edited(atTheGate("r"), selectsOthers)}, stuck: true,
			says: []string{"No rollout has this change", "holdfast rollout status r --watch"},
		},
		"with no strategy": {status: heldBy(), stuck: true, says: []string{"Create a RolloutStrategy"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, append(test.others, vt.Stack("east", test.status, inStage("prod")))...)
			output := c.expect(map[bool]int{true: 3, false: 4}[test.stuck], "why", "east")
			for _, says := range test.says {
				assert.Contains(t, output, says)
			}
			assert.Equal(t, test.starts, strings.Contains(output, "rollout start "), output)
			listed := c.expect(map[bool]int{true: 3, false: 0}[test.stuck], "list", "--stuck")
			assert.Equal(t, test.stuck, strings.Contains(listed, "stack/east"), listed)
		})
	}
}

func TestATenantLearnsTheNameOfARolloutThatTheyMayNotRead(t *testing.T) {
	c := newCluster(t, vt.Stack("east", heldBy("platform/r"), inStage("prod")), vt.Stack("west", heldBy(), inStage("prod")))
	c.Refuse("stackrollouts", forbiddenRollouts)
	assert.Contains(t, c.expect(4, "why", "east"), "Goes on when the rollout platform/r promotes it.")
	assert.Contains(t, c.expect(3, "why", "west"), "whether one will cannot be told")
	listed := c.expect(3, "list", "--stuck")
	assert.Contains(t, listed, "Left out, as you may not list them: stackrollouts.")
	assert.NotContains(t, listed, "east")
}

func TestTheStuckListHasTheRolloutsThatNeedAPerson(t *testing.T) {
	of := func(strategy, name string, minutes int, phase contract.RolloutPhase) *holdfastv1.StackRollout {
		r, began := vt.Rollout(name, phase, ""), vt.Ago(time.Duration(minutes)*time.Minute)
		r.Spec.StrategyRef.Name, r.CreationTimestamp, r.Status.Since = strategy, *began, began
		return r
	}
	c := newCluster(t,
		of("a", "mended", 3, contract.RolloutFailed), of("a", "stuck", 2, contract.RolloutStuck), of("a", "waiting", 1, contract.RolloutWaiting),
		of("b", "failed", 1, contract.RolloutFailed), of("c", "refused", 1, contract.RolloutInitializationFailed),
		of("d", "undone", 1, contract.RolloutUndone), of("e", "superseded", 1, contract.RolloutSuperseded),
		of("f", "new", 59, contract.RolloutInitializing), of("f", "slow", 61, contract.RolloutInitializing))
	var names []string
	for line := range strings.Lines(c.expect(3, "list", "--stuck")) {
		names = append(names, strings.TrimPrefix(strings.Fields(line)[0], "stackrollout/"))
	}
	assert.ElementsMatch(t, []string{"NAME", "stuck", "failed", "refused", "slow"}, names)
	for name, code := range map[string]int{"stuck": 3, "failed": 3, "waiting": 4, "undone": 5} {
		assert.Contains(t, c.expect(code, "why", "stackrollout/"+name), "stackrollout/"+name+": ")
	}
}

func TestAStuckRolloutMakesOnlyThoseStuckThatNeedItsTarget(t *testing.T) {
	rollout := edited(failedInProduction("r"), func(r *holdfastv1.StackRollout) {
		r.Status.Phase, r.Status.Reason, westOf(r).Phase = "Stuck", string(contract.ReasonTargetsOverdue), "Updating"
		r.Status.Message = "These have taken over 1h0m0s: Stack team/west."
	})
	c := newCluster(t, rollout, vt.Stack("west", vt.Failing), vt.Stack("east", heldBy("team/r"), inStage("prod")),
		vt.Stack("app", vt.WaitingFor(contract.ReasonPrerequisite, "east", "west")))
	assert.Contains(t, c.expect(3, "why", "stackrollout/r"), "Root cause: stack/west")
	assert.Contains(t, c.expect(4, "why", "east"), "Root cause: stack/west")
	c.expect(3, "why", "app")
}

func TestAThousandHeldStacksTakeFewReads(t *testing.T) {
	rollout := atTheGate("r")
	rollout.Namespace = "platform"
	objects := []runtime.Object{rollout}
	for i := range 1000 {
		stack := vt.Stack("app", []contract.Status{heldBy(), heldBy("platform/r")}[i%2], inStage("prod"))
		target := vt.Target("app", contract.TargetPending)
		stack.Namespace, target.Namespace = fmt.Sprint("team-", i), fmt.Sprint("team-", i)
		objects, rollout.Status.Stages[1].Targets = append(objects, stack), append(rollout.Status.Stages[1].Targets, target)
	}
	c := newCluster(t, objects...)
	assert.Contains(t, c.expect(0, "list", "--stuck", "-A"), "Nothing is stuck.")
	assert.Less(t, strings.Count(c.expect(0, "rollout", "list", "-n", "platform"), "\n"), 20)
	assert.Less(t, len(c.Actions()), 20)
}
