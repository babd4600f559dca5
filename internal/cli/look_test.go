package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	goruntime "runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
)

func TestList(t *testing.T) {
	elsewhere := stack("far", ready)
	elsewhere.Namespace, elsewhere.Labels = "other", map[string]string{"tier": "edge"}
	c := newCluster(t, stack("net", failing, interrupted("x")), stack("app", ready, suspended), elsewhere)

	assert.Equal(t, `NAME        PHASE     REASON      SINCE   REVISION   NOTES                 MESSAGE
stack/app   Ready     UpToDate    5m      -          suspended             Up to date.
stack/net   Stalled   RunFailed   5m      -          interrupted-creates   Quota exceeded.
`, c.expect(0, "list"))
	assert.NotContains(t, c.expect(3, "list", "--stuck"), "stack/app")
	assert.Regexp(t, `^NAMESPACE.*\nother +stack/far.*\n$`, c.expect(0, "list", "-A", "-l", "tier=edge"))
	assert.JSONEq(t, `{"items": []}`, c.expect(0, "-n", "other", "list", "--stuck", "-o", "json"))
}

func TestWhatCountsAsStuck(t *testing.T) {
	prerequisite := func(names ...string) contract.Status { return waitingFor(contract.ReasonPrerequisite, names...) }
	dependent := waitingFor(contract.ReasonDependents, "b")
	edited := func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Generation, s.CreationTimestamp = 2, metav1.NewTime(testNow)
	}
	ignored := func(s *pulumiv1.Stack, _ *contract.Record) { s.Status.Conditions = nil }
	for name, test := range map[string]struct {
		objects []runtime.Object
		code    int
	}{
		"ready":                         {[]runtime.Object{stack("a", ready)}, 0},
		"running":                       {[]runtime.Object{stack("a", running)}, 4},
		"just edited":                   {[]runtime.Object{stack("a", ready, edited)}, 4},
		"never reported on":             {[]runtime.Object{stack("a", ready, ignored)}, 3},
		"behind a run":                  {[]runtime.Object{stack("a", prerequisite("b")), stack("b", running)}, 4},
		"behind a diamond":              {[]runtime.Object{stack("a", prerequisite("b", "c")), stack("b", prerequisite("c")), stack("c", running)}, 4},
		"behind a failure":              {[]runtime.Object{stack("a", prerequisite("b")), stack("b", failing)}, 3},
		"behind one that will not run":  {[]runtime.Object{stack("a", prerequisite("b")), stack("b", ready)}, 3},
		"behind nothing that exists":    {[]runtime.Object{stack("a", prerequisite("b"))}, 3},
		"in a cycle":                    {[]runtime.Object{stack("a", prerequisite("b")), stack("b", prerequisite("a"))}, 3},
		"behind a destroy":              {[]runtime.Object{stack("a", dependent, deleting), stack("b", running, deleting)}, 4},
		"behind a dependent that stays": {[]runtime.Object{stack("a", dependent, deleting), stack("b", ready)}, 3},
	} {
		t.Run(name, func(t *testing.T) { newCluster(t, test.objects...).expect(test.code, "why", "a") })
	}
}

func TestWhyFollowsBlockersToTheRoot(t *testing.T) {
	c := newCluster(t, stack("app", waitingFor(contract.ReasonPrerequisite, "db")), stack("db", waitingFor(contract.ReasonPrerequisite, "net")), stack("net", failing))
	assert.Equal(t, `stack/app: Waiting (PrerequisiteNotSatisfied)
  Why:     Waiting.
  Since:   2030-01-02T11:55:00Z (5m ago)
  Next:    Goes on later.
  waits for stack/db: Waiting (PrerequisiteNotSatisfied)
    Why:     Waiting.
    Since:   2030-01-02T11:55:00Z (5m ago)
    Next:    Goes on later.
    waits for stack/net: Stalled (RunFailed)
      Why:     Quota exceeded.
      Since:   2030-01-02T11:55:00Z (5m ago)
      Next:    Tries again soon.

Root cause: stack/net

With access to Temporal, read the engine's output:
  holdfast logs stack/net -n team --context c

Once the cause is fixed, skip the wait:
  holdfast retry stack/net -n team --context c
`, c.expect(3, "--context", "c", "why", "app"))

	var answer struct {
		Name  string
		Stuck bool
		Roots []contract.ObjectRef
	}
	require.NoError(t, json.Unmarshal([]byte(c.expect(3, "why", "app", "-o", "json")), &answer))
	assert.Equal(t, "app", answer.Name)
	assert.True(t, answer.Stuck)
	assert.Equal(t, []contract.ObjectRef{{Kind: "Stack", Namespace: "team", Name: "net"}}, answer.Roots)
}

func TestConditionsWinOverTheRecord(t *testing.T) {
	overlay := func(phase contract.Phase, reason string) edit {
		return func(s *pulumiv1.Stack, _ *contract.Record) {
			showStatus(s, contract.Status{Phase: phase, Message: "From the controller.", Since: testNow}, reason)
		}
	}
	c := newCluster(t, stack("a", running, overlay(contract.PhaseWaiting, "TemporalUnavailable")), stack("b", ready, overlay(contract.PhaseRunning, "StackProcessing")))
	assert.Contains(t, c.expect(3, "why", "a"), "Waiting (TemporalUnavailable)\n  Why:     From the controller.")
	assert.Contains(t, c.expect(4, "why", "b"), "Running")
}

func TestTree(t *testing.T) {
	c := newCluster(t, stack("app", ready, needs("db", "net")), stack("db", ready, needs("net", "typo")), stack("net", ready),
		stack("x", ready, needs("y")), stack("y", ready, needs("x")))
	assert.Equal(t, `stack/app  Ready (UpToDate)
├── stack/db  Ready (UpToDate)
│   ├── stack/net  Ready (UpToDate)
│   └── stack/typo  Missing
└── stack/net  Ready (UpToDate) [see above]
stack/x  Ready (UpToDate)
└── stack/y  Ready (UpToDate)
    └── stack/x  Ready (UpToDate) [cycle]
`, c.expect(0, "tree"))
	assert.Equal(t, "stack/db  Ready (UpToDate)\n└── stack/app  Ready (UpToDate)\n", c.expect(0, "tree", "db", "--dependents"))
}

func TestNoTextSteersTheTerminal(t *testing.T) {
	const hostile = "bad\x1b[2J\x1b]0;title\a\u009b\u202e\rthing"
	status := contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonRunFailed, Message: hostile}
	c := newCluster(t,
		stack("app", status, planned, interrupted(hostile), needs(hostile), func(s *pulumiv1.Stack, _ *contract.Record) {
			s.Status.History, s.Status.Progress = []holdfastv1.Run{{Message: hostile}}, &holdfastv1.Progress{Stage: hostile}
		}),
		planConfigMap(hostile), orphanRecord(hostile))
	for _, args := range [][]string{{"list"}, {"tree"}, {"orphans"}, {"why", "app"}, {"plan", "app"}, {"history", "app"}, {"watch", "app"}, {"resolve", "app"}} {
		for _, args := range [][]string{args, append(args, "-ojson")} {
			output, _ := c.run(args...)
			assert.Contains(t, output, "badthing", args)
			assert.NotRegexp(t, "[\x1b\a\r\u009b\u202e]", output, args)
		}
	}
}

func planConfigMap(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app-plan"}, Data: map[string]string{holdfastv1.PlanIDKey: "plan-abc", holdfastv1.PlanKey: text},
	}
}

func TestPlan(t *testing.T) {
	assert.Equal(t, `- bucket

Plan:    plan-abc
Changes: create 0, update 0, replace 0, delete 2
Approve: holdfast approve stack/app plan-abc -n team
`, newCluster(t, stack("app", ready, planned), planConfigMap("- bucket\n")).expect(0, "plan", "app"))
	assert.Contains(t, newCluster(t, stack("app", ready, planned)).expect(1, "plan", "app"), "cannot read the text of plan plan-abc")

	newer := planConfigMap("- database")
	newer.Data[holdfastv1.PlanIDKey] = "plan-def"
	assert.NotContains(t, newCluster(t, stack("app", ready, planned), newer).expect(1, "plan", "app"), "database")
}

func TestPlanShowsValuesToWhoeverMayReadThem(t *testing.T) {
	outline := planConfigMap("create bucket\n")
	outline.Data[holdfastv1.PlanSecretKey] = "app-plan"
	values := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: outline.ObjectMeta,
		Data: map[string][]byte{holdfastv1.PlanIDKey: []byte("plan-abc"), holdfastv1.PlanKey: []byte("size = \x1b[8mlarge\n")},
	}
	c := newCluster(t, stack("app", ready, planned), outline, values)
	assert.Contains(t, c.expect(0, "plan", "app"), "size = large\n\nPlan:")
	assert.Contains(t, c.expect(0, "plan", "app", "-ojson"), `"size = large\n"`)

	c.refuse("secrets", apierrors.NewForbidden(corev1.Resource("secrets"), "app-plan", errors.New("no")))
	assert.Equal(t, `create bucket

Plan:    plan-abc
Changes: create 0, update 0, replace 0, delete 2
Values:  not shown: you lack the right to get the Secret app-plan in the namespace team
Approve: holdfast approve stack/app plan-abc -n team
`, c.expect(0, "plan", "app"))

	values.Data[holdfastv1.PlanIDKey] = []byte("plan-def")
	assert.NotContains(t, newCluster(t, stack("app", ready, planned), outline, values).expect(1, "plan", "app"), "large")
	assert.Contains(t, newCluster(t, stack("app", ready, planned), outline).expect(0, "plan", "app"), "not shown: the Secret app-plan is gone")
}

func TestColourNeedsATerminalAndNoObjection(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil || goruntime.GOOS != "linux" {
		t.Skip("needs Linux's pseudo-terminals")
	}
	defer terminal.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.True(t, newPrinter(terminal).colored)
	assert.False(t, newPrinter(&bytes.Buffer{}).colored)
	t.Setenv("NO_COLOR", "1")
	assert.False(t, newPrinter(terminal).colored)
}

func TestColourKeepsColumnsAligned(t *testing.T) {
	var out bytes.Buffer
	p := printer{w: &out, colored: true}
	p.table([][]string{{"PHASE", "X"}, {p.phase(contract.PhaseReady), "two\nlines"}})
	assert.Equal(t, "PHASE   X\n\x1b[32mReady\x1b[0m   two lines\n", out.String())
}

func TestSeveralKinds(t *testing.T) {
	widget := stack("app", running)
	widget.APIVersion, widget.Kind = "example.com/v1", "Widget"
	c := newCluster(t, stack("app", ready), widget)
	assert.Contains(t, c.expect(1, "why", "app"), "say stack/app or widget/app")
	c.expect(4, "why", "widget/app")
	c.expect(0, "why", "stacks.pulumi.com/app")
	assert.Contains(t, c.expect(1, "why", "team/app"), "give a namespace with -n")
	assert.Contains(t, c.expect(0, "__complete", "why", "widget/"), "widget/app\n:4")

	c.refuse("widgets", apierrors.NewNotFound(widgets.resource.GroupResource(), ""))
	assert.NotContains(t, c.expect(0, "list"), "widget")
	c.refuse("widgets", apierrors.NewForbidden(widgets.resource.GroupResource(), "", errors.New("no")))
	assert.Contains(t, c.expect(0, "list"), "you may not list them: widgets")
	c.expect(0, "why", "app")
	c.refuse("*", apierrors.NewNotFound(widgets.resource.GroupResource(), ""))
	assert.Contains(t, c.expect(1, "list", "--stuck"), "install Holdfast")
}

func TestATimeoutSaysWhatToCheck(t *testing.T) {
	c := newCluster(t)
	c.refuse("*", context.DeadlineExceeded)
	assert.Contains(t, c.expect(1, "list"), "check --kubeconfig")
}

func TestWatch(t *testing.T) {
	progress := func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Status.Progress = &holdfastv1.Progress{Stage: "Updating", Done: 1, Active: []string{"create bucket"}}
	}
	c := newCluster(t, stack("app", running))
	assert.Contains(t, c.expect(4, "watch", "app", "--timeout=50ms"), "Stopped watching")

	c.thenBecomes(stack("app", running), stack("app", running, progress), stack("app", failing, inFlight), stack("app", ready))
	assert.Equal(t, `12:00:00  Running (Applying): Updating.
12:00:00    Updating (1 done): create bucket
12:00:00  Stalled (RunFailed): Quota exceeded. Tries again soon.
12:00:00  Ready (UpToDate): Up to date.
`, c.expect(0, "watch", "app"))

	c.thenBecomes(stack("app", failing))
	assert.Contains(t, c.expect(3, "watch", "app"), "holdfast why stack/app")
}

func TestWatchPrintsATracebackOnceAndAsItIs(t *testing.T) {
	const failure = "Error: no quota\n    at create (index.ts:3)\n\n    at main (index.ts:9)"
	saying := func(status contract.Status, message string) *pulumiv1.Stack {
		status.Message = message
		return stack("app", status, inFlight)
	}
	c := newCluster(t, stack("app", running))
	c.thenBecomes(
		stack("app", running), saying(failing, failure), stack("app", running),
		saying(running, "Updating. The last attempt: "+failure),
		saying(failing, "Error: no quota\n    at update (index.ts:5)"), stack("app", ready))
	assert.Equal(t, `12:00:00  Running (Applying): Updating.
12:00:00  Stalled (RunFailed): Error: no quota
                at create (index.ts:3)

                at main (index.ts:9)
            Tries again soon.
12:00:00  Running (Applying): Updating.
12:00:00  Running (Applying): Updating. The last attempt: Error: no quota
12:00:00  Stalled (RunFailed): Error: no quota
                at update (index.ts:5)
            Tries again soon.
12:00:00  Ready (UpToDate): Up to date.
`, c.expect(0, "watch", "app"))
}

func TestLogTailPrintsEachLineOnce(t *testing.T) {
	var out bytes.Buffer
	tail := logTail{out: printer{w: &out}, err: printer{w: &out}}
	first, second := attemptID{"run", "1"}, attemptID{"run", "2"}
	for _, a := range []attempt{
		{id: first, activity: "Plan"},
		{id: first, activity: "Plan", log: []string{"1", "2"}, lines: 2},
		{id: first, activity: "Plan", log: []string{"2", "\x1b[1m3"}, lines: 3},
		{id: first, activity: "Plan", log: []string{"6", "7"}, lines: 7, ending: "succeeded"},
		{id: first, activity: "Plan", log: []string{"6", "7"}, lines: 7, ending: "succeeded"},
		{id: second, activity: "Apply", log: []string{"a"}, lines: 1},
		{id: second, activity: "Apply", ending: "was lost"},
	} {
		tail.print(a)
	}
	assert.Equal(t, "--- Plan\n1\n2\n3\n--- 2 lines are not kept\n6\n7\n--- Plan succeeded\n--- Apply\na\n--- Apply was lost\n", out.String())
}
