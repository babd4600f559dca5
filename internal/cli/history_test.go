package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/runsummary"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func ranAgo(name string, operation contract.Operation, ago time.Duration) contract.Run {
	start := viewtest.Now.Add(-ago)
	return contract.Run{Name: name, Operation: operation, Outcome: contract.Succeeded, StartedAt: start, EndedAt: start.Add(time.Minute)}
}

func approvedRun() contract.Run {
	run := ranAgo("app-2", contract.Apply, 26*time.Hour)
	run.Revision, run.Cause, run.PlanID, run.Message = "main@sha1:0123456789abcdef0123456789abcdef01234567", "A new revision", "plan-abc", "create 1"
	run.Approver = contract.Approver{Name: "jo", Route: contract.ByAnnotation, At: run.StartedAt}
	return run
}

func recordOf(object, uid string, run contract.Run) runrecord.Run {
	ref := viewtest.Ref(object)
	ref.UID = uid
	return runrecord.Run{Object: ref, Run: run}
}

// hasRun puts an apply, and the plan before it, into the status.
func hasRun(s *pulumiv1.Stack, r *contract.Record) {
	plan := ranAgo("app-1", contract.Plan, 27*time.Hour)
	plan.PlanID = "plan-abc"
	r.History, r.OtherRuns = []contract.Run{approvedRun()}, []contract.Run{plan}
	s.Status.History = []holdfastv1.Run{runsummary.Of(approvedRun())}
}

func denied(resource string) error {
	return apierrors.NewForbidden(corev1.Resource(resource), "", errors.New(`User "jo" cannot create resource`))
}

func TestHistoryMergesTheStatusWithTheArchive(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, hasRun))
	c.AlwaysAnswer(viewtest.Archived(recordOf("app", "uid", approvedRun()), recordOf("app", "earlier", ranAgo("app-0", contract.Destroy, 240*time.Hour))))
	assert.Equal(t, `OBJECT                       RUN     STARTED                    TOOK   OPERATION   OUTCOME     REVISION                 WHY              PLAN       APPROVED BY       MESSAGE
stack/app                    app-2   Tue 2030-01-01T10:00:00Z   60s    apply       succeeded   main@sha1:0123456789ab   A new revision   plan-abc   jo (unverified)   create 1
stack/app                    app-1   Tue 2030-01-01T09:00:00Z   60s    plan        succeeded   -                        -                plan-abc   -                 -
stack/app (an earlier one)   app-0   Sun 2029-12-23T12:00:00Z   60s    destroy     succeeded   -                        -                -          -                 -
`, c.expect(0, "history", "app"))

	listed := func(args ...string) (names []string) {
		var history struct{ Items []holdfastv1.Run } // The form that release 0.1.0 printed.
		require.NoError(t, json.NewDecoder(bytes.NewBufferString(c.expect(0, append([]string{"history", "app", "-ojson"}, args...)...))).Decode(&history))
		for _, run := range history.Items {
			names = append(names, run.Name)
		}
		return names
	}
	assert.Equal(t, []string{"app-2", "app-1"}, listed("--since", "7d"))
	assert.Equal(t, []string{"app-2"}, listed("--since", "1d2h30m"))
	assert.Equal(t, []string{"app-2", "app-1"}, listed("--since", "2030-01-01", "--until", "2030-01-01"))
	assert.Equal(t, []string{"app-1", "app-0"}, listed("--until", "2030-01-01T11:00:00+01:00"))
	assert.Contains(t, c.expect(0, "history", "app", "--limit", "2"), "Only the newest 2 runs are listed")
	assert.NotContains(t, c.expect(0, "history", "app", "--limit", "3"), "Only the newest")
	assert.Contains(t, c.expect(0, "__complete", "plan", "app", "--run", "app-"), "app-2\tapply, succeeded 25h ago\napp-1\tplan")

	for message, args := range map[string][]string{
		"such as 36h or 7d":   {"--since", "tuesday"},
		"cannot read --until": {"--until=-2h"},
		"must be earlier":     {"--since", "1h", "--until", "2h"},
		"cannot be negative":  {"--limit=-1"},
		"needs the NAME":      {"--run", "app-1"},
		"names no object":     {"App"},
	} {
		assert.Contains(t, c.expect(1, append([]string{"history"}, args...)...), message)
	}
}

func TestHistoryOfADeletedObject(t *testing.T) {
	c := newCluster(t)
	assert.Regexp(t, "^Error: app was not found.*\nIf it was deleted, its runs cannot be listed, because .*no archive.\n$", c.expect(1, "history", "app"))
	c.AlwaysAnswer(viewtest.Archived(recordOf("app", "uid", approvedRun())))
	assert.Contains(t, c.expect(0, "history", "app"), "stack/app (deleted)")
	assert.Contains(t, c.expect(0, "history"), "stack/app (deleted)")

	c.Refuse("stacks", denied("stacks"))
	assert.NotContains(t, c.expect(0, "history"), "deleted", "the user cannot know")
}

func TestHistorySaysWhyItIsPartial(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, hasRun))
	partial := `(?s)\napp-2 .*\napp-1 .*\nOnly the latest runs of the objects that exist are listed, because `
	assert.Regexp(t, partial+"this installation has no archive", c.expect(0, "history", "app"))
	c.AlwaysAnswer(holdfastv1.StackQueryStatus{Result: holdfastv1.QueryArchiveDown, Message: "the archive is down: it is full"})
	assert.Regexp(t, partial+"the archive is down: it is full", c.expect(0, "history", "app"))
	assert.Regexp(t, `"incomplete": \[\s+"Only the latest`, c.expect(0, "history", "app", "-ojson"))
	c.AlwaysAnswer(holdfastv1.StackQueryStatus{Result: holdfastv1.QueryAnswered, Incomplete: []string{"It takes no writes."}})
	assert.Contains(t, c.expect(0, "history", "app"), "\nIt takes no writes.\n")
	c.Refuse("stackqueries", denied("stackqueries"))
	assert.Regexp(t, partial+"you lack the right to create stackqueries", c.expect(0, "history", "app"))
}

// The role holdfast-log-reader reads no object, and `logs --run` needs the names that only `history` lists.
func TestHistoryForALogReader(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, hasRun))
	for _, kind := range kinds.All() {
		c.Refuse(kind.Resource.Resource, denied(kind.Resource.Resource))
	}
	commands := [][]string{{"history"}, {"history", "app"}, {"history", "-A"}, {"history", "app", "--run", "app-2"}}
	for _, args := range commands {
		assert.Contains(t, c.expect(1, args...), "stacks is forbidden", "with no archive, %v has nothing to go by", args)
	}
	c.Answer(func(q holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) {
		if q.Namespace != "team" {
			return holdfastv1.StackQueryStatus{}, denied("stackqueries")
		}
		return viewtest.Archived(recordOf("app", "uid", approvedRun())), nil
	})
	for _, args := range commands {
		output := c.expect(0, args...)
		assert.Contains(t, output, "jo (unverified)")
		assert.NotContains(t, output, "deleted", "the user cannot know")
	}
	c.Refuse("stackqueries", denied("stackqueries"))
	for _, args := range commands {
		assert.Contains(t, c.expect(1, args...), "stacks is forbidden", args)
	}
}

func TestHistoryOfAllNamespaces(t *testing.T) {
	objects := []runtime.Object{viewtest.Stack("app", viewtest.Ready, hasRun), &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "controller", Labels: map[string]string{"app.kubernetes.io/name": "holdfast"}},
	}}
	for _, name := range []string{"team", "second", "third", "foreign"} {
		objects = append(objects, &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	c := newCluster(t, objects...)
	administrator := true
	c.Answer(func(q holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) {
		run := recordOf("db", "x", ranAgo("db-1", contract.Apply, time.Hour))
		switch run.Object.Namespace = q.Namespace; {
		case administrator && q.Namespace == "ops" && (q.Spec.AllNamespaces || q.Spec.OfNamespace == "gone"):
			run.Object.Namespace = "gone"
		case q.Namespace != "team" && q.Namespace != "second":
			return holdfastv1.StackQueryStatus{}, denied("stackqueries")
		}
		return viewtest.Archived(run), nil
	})
	assert.Regexp(t, `\ngone +stack/db \(deleted\) .*\nteam +stack/app .*\nteam +stack/app .*\n$`, c.expect(0, "history", "-A"))
	assert.Contains(t, c.expect(0, "history", "db", "-n", "gone", "--admin"), "db-1")

	administrator = false
	c.PrependReactor("list", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		resource := action.GetResource().Resource
		return resource != "namespaces" && (action.GetNamespace() == "" || action.GetNamespace() == "foreign"), nil, denied(resource)
	})
	output := c.expect(0, "history", "-A")
	assert.Regexp(t, `\nsecond +stack/db .*\nteam +stack/db .*\nteam +stack/app `, output)
	assert.Contains(t, output, "Only the namespaces second, team, third could be searched")
	assert.Contains(t, output, "listed in the namespace third, where you may not create")
}

func failedAttempt() runrecord.Attempt {
	start := approvedRun().StartedAt
	return runrecord.Attempt{
		StartedAt: start, EndedAt: start.Add(time.Minute), Outcome: contract.Failed, Message: "Quota\x1b[2J exceeded.", Worker: "worker-0",
		Versions:  []runrecord.Version{{Name: "pulumi", Version: "3.1.0"}, {Name: "aws", Version: "7.0.0"}},
		Steps:     []runrecord.Step{{Description: "Installing", StartedAt: start, EndedAt: start.Add(1500 * time.Millisecond)}},
		Resources: []runrecord.Resource{{Address: "bucket", Action: "create", Outcome: contract.Failed, StartedAt: start}},
		Log:       runrecord.Log{Lines: 3, Bytes: 40},
	}
}

func TestARunsRecord(t *testing.T) {
	c := newCluster(t)
	record := recordOf("app", "uid", approvedRun())
	record.Attempts = []runrecord.Attempt{failedAttempt(), {Log: runrecord.Log{Lost: true}}}
	c.AlwaysAnswer(viewtest.Archived(record))
	assert.Equal(t, `Run:     app-2
Object:  stack/app -n team (deleted)
What:    apply
Revision: main@sha1:0123456789abcdef0123456789abcdef01234567
Why:     A new revision
Plan:    plan-abc
Approver: jo (unverified), at 2030-01-01T10:00:00Z
Started: 2030-01-01T10:00:00Z (26h ago)
Ended:   2030-01-01T10:01:00Z (25h ago)
Outcome: succeeded
Message: create 1

Attempt 1 of 2
  Started: 2030-01-01T10:00:00Z, and took 60s
  Worker:  worker-0
  Uses:    pulumi 3.1.0
           aws 7.0.0
  Outcome: failed
  Message: Quota exceeded.
  Log:     3 lines, 40 bytes

  STEP         STARTED                TOOK
  Installing   2030-01-01T10:00:00Z   1.5s

  RESOURCE   ACTION   OUTCOME   STARTED
  bucket     create   failed    2030-01-01T10:00:00Z

Attempt 2 of 2
  Log:     some or all of it is lost to the archive; `+"`holdfast logs`"+` shows what is left
`, c.expect(0, "history", "app", "--run", "app-2"))
}

func TestARunsRecordWithNoArchive(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	require.NoError(t, errors.Join(json.NewEncoder(zip).Encode(failedAttempt()), zip.Close()))
	chunk := &holdfastv1.RunLog{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "RunLog"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "chunk", Labels: map[string]string{holdfastv1.LogOfLabel: "app"}},
		Spec: holdfastv1.RunLogSpec{
			StackRef: holdfastv1.StackRef{Kind: "Stack", Name: "app", UID: "uid"}, Run: "app-2", Operation: "apply",
			Attempts: []holdfastv1.RunLogAttempt{{StartedAt: 1, Outcome: "failed", Record: packed.Bytes()}},
		},
	}
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, hasRun), chunk)
	assert.Regexp(t, `(?s)Approver: jo .*Message: Quota exceeded\..*bucket +create +failed +\S+\n$`, c.expect(0, "history", "app", "--run", "app-2"))
	assert.Contains(t, c.expect(0, "history", "app", "--run", "app-1"), "Kubernetes has no log of this run, and this installation has no archive.")
	assert.Contains(t, c.expect(1, "history", "app", "--run", "app-9"), "no archive; see `holdfast history stack/app -n team")
	c.Refuse("runlogs", denied("runlogs"))
	assert.Contains(t, c.expect(0, "history", "app", "--run", "app-2"), "you lack the right to list runlogs.holdfast.dev")

	assert.Regexp(t, `(?s)\(deleted\).*Outcome: failed.*bucket.*Only the run's log is left`, newCluster(t, chunk).expect(0, "history", "app", "--run", "app-2"))

	ended, unended := chunk.Spec.Attempts[0], holdfastv1.RunLogAttempt{StartedAt: 2000}
	ended.StartedAt = 3000
	record := func(attempts ...holdfastv1.RunLogAttempt) string {
		chunk.Spec.Attempts = attempts
		return newCluster(t, chunk).expect(0, "history", "app", "--run", "app-2")
	}
	assert.Regexp(t, `(?s)Attempt 1 of 2\n  Started: 1970-01-01T00:00:02Z\n  Outcome: interrupted\n  Message: Its worker was lost.*Attempt 2 of 2`,
		record(unended, ended))
	assert.NotContains(t, record(unended), "lost", "it may still be running")
}

func TestAPastPlan(t *testing.T) {
	outline := viewtest.PlanConfigMap("create bucket")
	outline.Name, outline.Data[holdfastv1.PlanSecretKey] = "answer", "answer"
	values := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: outline.ObjectMeta,
		Data: map[string][]byte{holdfastv1.PlanIDKey: []byte("plan-abc"), holdfastv1.PlanKey: []byte("+ size = 3")},
	}
	answer := viewtest.Archived(recordOf("app", "uid", approvedRun()))
	answer.Plan = &holdfastv1.Plan{ID: "plan-abc", ConfigMap: "answer"}
	c := newCluster(t, outline, values)
	c.AlwaysAnswer(answer)
	assert.Equal(t, "+ size = 3\n\nPlan:    plan-abc\nRun:     app-2: apply, succeeded 25h ago\nApprover: jo (unverified)\n",
		c.expect(0, "plan", "app", "--run", "app-2"))
	c.Refuse("secrets", denied("secrets"))
	assert.Regexp(t, `(?s)^create bucket.*you lack the right to get Secrets`, c.expect(0, "plan", "app", "--run", "app-2"))
	c.Refuse("configmaps", denied("configmaps"))
	assert.Equal(t, "Error: you lack the right to get ConfigMaps in the namespace team, and a past plan comes in one\n",
		c.expect(1, "plan", "app", "--run", "app-2"))

	c = newCluster(t, viewtest.Stack("app", viewtest.Ready, hasRun, viewtest.Planned), viewtest.PlanConfigMap("- beside"))
	assert.Regexp(t, `(?s)^- beside.*Approve: holdfast approve`, c.expect(0, "plan", "app", "--run", "app-1"))
	assert.Contains(t, c.expect(1, "plan", "app", "--run", "app-0"), "is not beside its object, and this installation has no archive")
}
