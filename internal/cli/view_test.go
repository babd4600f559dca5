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
	"k8s.io/client-go/tools/clientcmd"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestList(t *testing.T) {
	elsewhere := viewtest.Stack("far", viewtest.Ready)
	elsewhere.Namespace, elsewhere.Labels = "other", map[string]string{"tier": "edge"}
	c := newCluster(t, viewtest.Stack("net", viewtest.Failing, viewtest.Interrupted("x")), viewtest.Stack("app", viewtest.Ready, viewtest.Suspended), elsewhere)

	assert.Equal(t, `NAME        PHASE     REASON      SINCE   REVISION   NOTES                 MESSAGE
stack/app   Ready     UpToDate    5m      -          suspended             Up to date.
stack/net   Stalled   RunFailed   5m      -          interrupted-creates   Quota exceeded.
`, c.expect(0, "list"))
	assert.NotContains(t, c.expect(3, "list", "--stuck"), "stack/app")
	assert.Regexp(t, `^NAMESPACE.*\nother +stack/far.*\n$`, c.expect(0, "list", "-A", "-l", "tier=edge"))
	assert.JSONEq(t, `{"items": []}`, c.expect(0, "-n", "other", "list", "--stuck", "-o", "json"))
}

func TestWhyFollowsBlockersToTheRoot(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.WaitingFor(contract.ReasonPrerequisite, "db")), viewtest.Stack("db", viewtest.WaitingFor(contract.ReasonPrerequisite, "net")), viewtest.Stack("net", viewtest.Failing))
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

Read the engine's output:
  holdfast logs stack/net --failed -n team --context c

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
	outage := contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonTemporalUnavailable, Message: "From the controller."}
	c := newCluster(t, viewtest.Stack("a", viewtest.Running, viewtest.Showing(outage)), viewtest.Stack("b", viewtest.Ready, viewtest.Showing(viewtest.Running)))
	assert.Contains(t, c.expect(3, "why", "a"), "Waiting (TemporalUnavailable)\n  Why:     From the controller.")
	assert.Contains(t, c.expect(4, "why", "b"), "Running")
}

func TestTree(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Needs("db", "net")), viewtest.Stack("db", viewtest.Ready, viewtest.Needs("net", "typo")), viewtest.Stack("net", viewtest.Ready),
		viewtest.Stack("x", viewtest.Ready, viewtest.Needs("y")), viewtest.Stack("y", viewtest.Ready, viewtest.Needs("x")))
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
		viewtest.Stack("app", status, viewtest.Planned, viewtest.Interrupted(hostile), viewtest.Needs(hostile), func(s *pulumiv1.Stack, _ *contract.Record) {
			s.Status.History, s.Status.Progress = []holdfastv1.Run{{Message: hostile}}, &holdfastv1.Progress{Stage: hostile}
		}),
		viewtest.PlanConfigMap(hostile), viewtest.OrphanRecord(hostile))
	for _, args := range [][]string{{"list"}, {"tree"}, {"orphans"}, {"why", "app"}, {"plan", "app"}, {"history", "app"}, {"watch", "app"}, {"resolve", "app"}} {
		for _, args := range [][]string{args, append(args, "-ojson")} {
			output, _ := c.run(args...)
			assert.Contains(t, output, "badthing", args)
			assert.NotRegexp(t, "[\x1b\a\r\u009b\u202e]", output, args)
		}
	}
}

func TestPlan(t *testing.T) {
	assert.Equal(t, `- bucket

Plan:    plan-abc
Changes: create 0, update 0, replace 0, delete 2
Approve: holdfast approve stack/app plan-abc -n team
`, newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned), viewtest.PlanConfigMap("- bucket\n")).expect(0, "plan", "app"))
	assert.Contains(t, newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned)).expect(1, "plan", "app"), "cannot read the text of plan plan-abc")

	newer := viewtest.PlanConfigMap("- database")
	newer.Data[holdfastv1.PlanIDKey] = "plan-def"
	assert.NotContains(t, newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned), newer).expect(1, "plan", "app"), "database")
}

func TestPlanShowsValuesToWhoeverMayReadThem(t *testing.T) {
	outline := viewtest.PlanConfigMap("create bucket\n")
	outline.Data[holdfastv1.PlanSecretKey] = "app-plan"
	values := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: outline.ObjectMeta,
		Data: map[string][]byte{holdfastv1.PlanIDKey: []byte("plan-abc"), holdfastv1.PlanKey: []byte("size = \x1b[8mlarge\n")},
	}
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned), outline, values)
	assert.Contains(t, c.expect(0, "plan", "app"), "size = large\n\nPlan:")
	assert.Contains(t, c.expect(0, "plan", "app", "-ojson"), `"size = large\n"`)

	c.Refuse("secrets", apierrors.NewForbidden(corev1.Resource("secrets"), "app-plan", errors.New("no")))
	assert.Equal(t, `create bucket

Plan:    plan-abc
Changes: create 0, update 0, replace 0, delete 2
Values:  not shown: you lack the right to get the Secret app-plan in the namespace team
Approve: holdfast approve stack/app plan-abc -n team
`, c.expect(0, "plan", "app"))

	values.Data[holdfastv1.PlanIDKey] = []byte("plan-def")
	assert.NotContains(t, newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned), outline, values).expect(1, "plan", "app"), "large")
	assert.Contains(t, newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned), outline).expect(0, "plan", "app"), "not shown: the Secret app-plan is gone")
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
	other := viewtest.Stack("app", viewtest.Running)
	other.SetGroupVersionKind(kinds.Terraform.GroupVersionKind())
	conditions.Set(&other.Status.Conditions, viewtest.Running, 1, kinds.Terraform.Reasons(viewtest.Running))
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready), other)
	assert.Contains(t, c.expect(1, "why", "app"), "say stack/app or terraform/app")
	c.expect(4, "why", "terraform/app")
	c.expect(4, "why", "tf/app")
	c.expect(0, "why", "stacks.pulumi.com/app")
	assert.Contains(t, c.expect(1, "why", "team/app"), "give a namespace with -n")
	assert.Contains(t, c.expect(0, "__complete", "why", "terraform/"), "terraform/app\n:4")

	c.Refuse("terraforms", apierrors.NewNotFound(kinds.Terraform.Resource.GroupResource(), ""))
	assert.NotContains(t, c.expect(0, "list"), "terraform")
	c.Refuse("terraforms", apierrors.NewForbidden(kinds.Terraform.Resource.GroupResource(), "", errors.New("no")))
	assert.Contains(t, c.expect(0, "list"), "you may not list them: terraforms")
	c.expect(0, "why", "app")
	c.Refuse("*", apierrors.NewNotFound(kinds.Terraform.Resource.GroupResource(), ""))
	assert.Contains(t, c.expect(1, "list", "--stuck"), "install Holdfast")
}

func TestATimeoutSaysWhatToCheck(t *testing.T) {
	c := newCluster(t)
	c.Refuse("*", context.DeadlineExceeded)
	assert.Contains(t, c.expect(1, "list"), "check --kubeconfig")
}

func TestWatch(t *testing.T) {
	progress := func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Status.Progress = &holdfastv1.Progress{Stage: "Updating", Done: 1, Active: []string{"create bucket"}}
	}
	c := newCluster(t, viewtest.Stack("app", viewtest.Running))
	assert.Contains(t, c.expect(4, "watch", "app", "--timeout=50ms"), "Stopped watching")

	c.ThenBecomes(viewtest.Stack("app", viewtest.Running), viewtest.Stack("app", viewtest.Running, progress), viewtest.Stack("app", viewtest.Failing, viewtest.InFlight), viewtest.Stack("app", viewtest.Ready))
	assert.Equal(t, `12:00:00  Running (Applying): Updating.
12:00:00    Updating (1 done): create bucket
12:00:00  Stalled (RunFailed): Quota exceeded. Tries again soon.
12:00:00  Ready (UpToDate): Up to date.
`, c.expect(0, "watch", "app"))

	c.ThenBecomes(viewtest.Stack("app", viewtest.Failing))
	assert.Contains(t, c.expect(3, "watch", "app"), "holdfast why stack/app")
}

func TestWatchPrintsATracebackOnceAndAsItIs(t *testing.T) {
	const failure = "Error: no quota\n    at create (index.ts:3)\n\n    at main (index.ts:9)"
	saying := func(status contract.Status, message string) *pulumiv1.Stack {
		status.Message = message
		return viewtest.Stack("app", status, viewtest.InFlight)
	}
	c := newCluster(t, viewtest.Stack("app", viewtest.Running))
	c.ThenBecomes(
		viewtest.Stack("app", viewtest.Running), saying(viewtest.Failing, failure), viewtest.Stack("app", viewtest.Running),
		saying(viewtest.Running, "Updating. The last attempt: "+failure),
		saying(viewtest.Failing, "Error: no quota\n    at update (index.ts:5)"), viewtest.Stack("app", viewtest.Ready))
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

func TestABlockerThatMayNotBeReadComesWithAdvice(t *testing.T) {
	status := viewtest.WaitingFor(contract.ReasonPrerequisite, "net")
	status.Blockers[0].Kind = kinds.Terraform.Name
	c := newCluster(t, viewtest.Stack("app", status))
	c.Refuse("terraforms", apierrors.NewForbidden(kinds.Terraform.Resource.GroupResource(), "net", errors.New("no")))
	assert.Regexp(t, `terraform/net: Unknown\n +Why: .*forbidden: no; choose another namespace with -n, or ask an administrator for that right\n`, c.expect(3, "why", "app"))
	assert.Regexp(t, `^Error: .*forbidden: no; choose another [^;]*\ntypo was not found in namespace team; see .holdfast list -n team.\n$`, c.expect(1, "why", "typo"))
}

func TestAKubectlCommandNamesAnyKind(t *testing.T) {
	a := &app{rules: &clientcmd.ClientConfigLoadingRules{}}
	for kind, want := range map[string]string{"Stack": "stacks.pulumi.com/app", "ConfigMap": "configmap/app"} {
		assert.Equal(t, "kubectl delete "+want+" -n team", a.kubectlCommand(contract.ObjectRef{Kind: kind, Namespace: "team", Name: "app"}, "delete"))
	}
}
