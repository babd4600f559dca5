package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

// loggedRun is an apply of the Stack "app" that began some minutes ago.
type loggedRun struct {
	runlog.Run
	at time.Time
}

func loggedAt(minutesAgo int, uid string) loggedRun {
	object, at := viewtest.Ref("app"), viewtest.Now.Add(-time.Duration(minutesAgo)*time.Minute)
	object.UID = uid
	return loggedRun{runlogtest.Run(object, contract.Apply, at), at}
}

func (r loggedRun) record(outcome contract.Outcome) contract.Run {
	return contract.Run{Name: r.Name, Operation: r.Operation, StartedAt: r.at, Outcome: outcome}
}

// chunk has a line for each word, from the line first on. The word "…" stands for ten lines that are cut.
func (r loggedRun) chunk(attempt int, first int64, words string, outcome contract.Outcome) *holdfastv1.RunLog {
	entry := holdfastv1.RunLogAttempt{StartedAt: r.at.UnixMilli() + int64(attempt)*1000, Outcome: string(outcome)}
	name := fmt.Sprintf("%s-%d-%d-%d%s", r.Name, attempt, first, len(words), outcome)
	for word := range strings.FieldsSeq(words) {
		part := runlog.NewPart(first, []byte(word+"\n"))
		if word == "…" {
			part = holdfastv1.RunLogPart{FirstLine: first, Lines: 10, Missing: holdfastv1.LinesCut}
		}
		entry.Parts, first = append(entry.Parts, part), first+part.Lines
	}
	chunk := runlog.Answer(&metav1.ObjectMeta{}, 0, r.Run, entry)
	chunk.TypeMeta = metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "RunLog"}
	chunk.ObjectMeta = metav1.ObjectMeta{
		Namespace: viewtest.Namespace, Name: name, Labels: map[string]string{holdfastv1.LogOfLabel: "app"}, CreationTimestamp: metav1.NewTime(r.at),
	}
	return chunk
}

func withRuns(runs ...contract.Run) viewtest.Edit {
	return func(_ *pulumiv1.Stack, record *contract.Record) {
		if runs[0].Outcome == "" {
			record.Current, runs = &runs[0], runs[1:]
		}
		record.History = runs
	}
}

var attemptHeader = regexp.MustCompile(`--- apply app-\w+, attempt of \S+`)

// logs returns the command's output on one line, with each attempt's header as ">".
func (c *cluster) logs(code int, args ...string) string {
	c.t.Helper()
	output := c.expect(code, append([]string{"logs", "app"}, args...)...)
	return strings.Join(strings.Fields(attemptHeader.ReplaceAllString(output, ">")), " ")
}

// archiveHas answers questions for runs, and those for a log with one page after another.
func (c *cluster) archiveHas(runs []runrecord.Run, pages ...*holdfastv1.RunLog) {
	for _, page := range pages {
		page.Name, page.Labels = "page-"+page.Name, nil
		require.NoError(c.t, c.Tracker().Add(viewtest.Unstructured(c.t, page)))
	}
	c.Answer(func(q holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) {
		if q.Spec.Log == nil {
			return viewtest.Archived(runs...), nil
		}
		n := len(q.Spec.Continue)
		if pages[n] == nil || pages[n].Spec.Run != q.Spec.Log.Run {
			return holdfastv1.StackQueryStatus{Result: holdfastv1.QueryArchiveDown, Message: "the archive is down"}, nil
		}
		status := holdfastv1.StackQueryStatus{Result: holdfastv1.QueryAnswered, RunLogs: []string{pages[n].Name}}
		if n+1 < len(pages) {
			status.Continue = q.Spec.Continue + "+"
		}
		return status, nil
	})
}

func TestLogsChoosesItsRun(t *testing.T) {
	first, failure, retry := loggedAt(9, "uid"), loggedAt(5, "uid"), loggedAt(1, "uid")
	stack := viewtest.Stack("app", viewtest.Running, withRuns(retry.record(""), failure.record(contract.Failed), first.record(contract.Succeeded)))
	c := newCluster(t, stack, failure.chunk(0, 0, "\x1b[31mboom", contract.Failed))
	assert.Equal(t, "--- The run "+retry.Name+" has printed nothing yet.", c.logs(0))
	assert.Equal(t, "> boom --- apply failed", c.logs(0, "--failed"))
	assert.Equal(t, "> boom --- apply failed", c.logs(0, "--run", failure.Name))
	assert.Empty(t, c.Writes(), "a whole log needs no query")
	assert.Regexp(t, "no log of "+first.Name+": Kubernetes keeps only .* this installation has no archive; see `holdfast history stack/app",
		c.logs(1, "--run", first.Name))
	assert.Contains(t, c.logs(1, "--run", "Not a name"), "not the name of a run")

	require.NoError(t, c.Tracker().Add(viewtest.Unstructured(t, retry.chunk(0, 0, "again", ""))))
	assert.Equal(t, "> again", c.logs(0))
	assert.Contains(t, c.expect(0, "__complete", "logs", "app", "--run", ""), failure.Name)
}

func TestLogsOfADeletedObject(t *testing.T) {
	older, last := loggedAt(9, "older"), loggedAt(5, "earlier")
	chunks := []runtime.Object{older.chunk(0, 0, "boom", contract.Failed), last.chunk(0, 0, "gone", contract.Succeeded)}
	c := newCluster(t, chunks...)
	assert.Equal(t, "--- stack/app has been deleted. > gone --- apply succeeded", c.logs(0, "-f"))
	assert.Contains(t, c.logs(1, "--failed"), "no run of app is known to have failed")

	c = newCluster(t, append(chunks, viewtest.Stack("app", viewtest.Ready))...)
	assert.Contains(t, c.logs(1), "stack/app has had no run yet")
	assert.Equal(t, "--- This run is of an earlier object named stack/app. > gone --- apply succeeded", c.logs(0, "--run", last.Name))

	c = newCluster(t)
	assert.Contains(t, c.logs(1), "app was not found in namespace team")
	c.archiveHas([]runrecord.Run{{Object: last.Object, Run: last.record(contract.Succeeded)}}, last.chunk(0, 0, "gone", contract.Succeeded))
	assert.Equal(t, "--- stack/app has been deleted. > gone --- apply succeeded", c.logs(0))
}

func TestLogsReadsWhatIsCutFromTheArchive(t *testing.T) {
	run := loggedAt(5, "uid")
	withCutLog := func() *cluster {
		return newCluster(t, viewtest.Stack("app", viewtest.Ready), run.chunk(0, 0, "start … end", contract.Succeeded))
	}
	const cut = "lines are cut here, as Kubernetes keeps 256 KiB of a run's log;"
	assert.Equal(t, "> start --- 10 "+cut+" this installation has no archive end --- apply succeeded", withCutLog().logs(0))

	c := withCutLog()
	lost := run.chunk(0, 4, "… end", contract.Succeeded)
	lost.Spec.Attempts[0].Parts = []holdfastv1.RunLogPart{runlog.NewPart(4, []byte("4\n")), {FirstLine: 5, Lines: 7, Missing: holdfastv1.LinesLost}}
	c.archiveHas(nil, run.chunk(0, 0, "start 1 2 3", ""), lost)
	assert.Equal(t, "> start 1 2 3 4 --- 6 lines are lost here end --- apply succeeded", c.logs(0))

	c = withCutLog()
	c.archiveHas(nil, run.chunk(0, 0, "start 1 2 3", ""), loggedAt(1, "").chunk(0, 0, "", ""))
	assert.Equal(t, "> start 1 2 3 --- 7 "+cut+" the archive is down end --- apply succeeded", c.logs(0))

	c = newCluster(t, viewtest.Stack("app", viewtest.Ready))
	c.archiveHas(nil, run.chunk(0, 0, "start 1", ""), loggedAt(1, "").chunk(0, 0, "", ""))
	assert.Equal(t, "> start 1 Error: the rest of the log cannot be read, because the archive is down", c.logs(1, "--run", run.Name))
}

func TestLogsNeedsOneRight(t *testing.T) {
	run := loggedAt(5, "uid")
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready), run.chunk(0, 0, "line", contract.Succeeded))
	forbidden := apierrors.NewForbidden(runlog.Resource.GroupResource(), "", errors.New("no"))
	for _, kind := range kinds.All() {
		c.Refuse(kind.Resource.Resource, forbidden)
	}
	assert.Equal(t, "> line --- apply succeeded", c.logs(0, "-f"))

	c.Refuse("runlogs", forbidden)
	assert.Contains(t, c.logs(1), "you lack the right to list runlogs.holdfast.dev in the namespace team, which the role holdfast-log-reader grants")
}

func TestLogsFollowsThroughAttemptsRunsAndABrokenWatch(t *testing.T) {
	earlier, run, next := loggedAt(9, "uid"), loggedAt(5, "uid"), loggedAt(1, "uid")
	c := newCluster(t, viewtest.Stack("app", viewtest.Running, withRuns(run.record(""))),
		earlier.chunk(0, 0, "old", contract.Failed), run.chunk(0, 0, "a", ""))
	store := func(chunks ...*holdfastv1.RunLog) {
		for _, chunk := range chunks {
			require.NoError(t, c.Tracker().Add(viewtest.Unstructured(t, chunk)))
		}
	}
	stacks := watch.NewRaceFreeFake()
	c.PrependWatchReactor("stacks", clienttesting.DefaultWatchReactor(stacks, nil))
	watches := 0
	c.PrependWatchReactor("runlogs", func(clienttesting.Action) (bool, watch.Interface, error) {
		chunks := watch.NewRaceFreeFake()
		if watches++; watches == 1 {
			for _, chunk := range []*holdfastv1.RunLog{
				run.chunk(0, 1, "b", ""), loggedAt(2, "another").chunk(0, 0, "foreign", ""), run.chunk(0, 0, "a b c", ""), run.chunk(1, 0, "d …", ""),
			} {
				chunks.Add(viewtest.Unstructured(t, chunk))
			}
			chunks.Error(&metav1.Status{Reason: metav1.StatusReasonExpired})
			store(run.chunk(1, 0, "d … e", contract.Failed), next.chunk(0, 0, "f", ""))
		} else {
			store(next.chunk(0, 0, "f g", contract.Succeeded)) // The object's status overtakes this chunk.
			stacks.Modify(viewtest.Unstructured(t, viewtest.Stack("app", viewtest.Ready)))
		}
		return true, chunks, nil
	})

	assert.Equal(t, "> a b c > d --- 10 lines are cut here, as Kubernetes keeps 256 KiB of a run's log; if there is an archive, "+
		"`holdfast logs stack/app --run "+run.Name+" -n team` reads them e --- apply failed > f g --- apply succeeded", c.logs(0, "-f"))
}

func TestLogsWaitsForALastChunkThatComesAfterTheStatus(t *testing.T) {
	run := loggedAt(5, "uid")
	c := newCluster(t, viewtest.Stack("app", viewtest.Running, withRuns(run.record(""))), run.chunk(0, 0, "a", ""))
	stacks := watch.NewRaceFreeFake()
	stacks.Modify(viewtest.Unstructured(t, viewtest.Stack("app", viewtest.Ready)))
	c.PrependWatchReactor("stacks", clienttesting.DefaultWatchReactor(stacks, nil))
	c.PrependWatchReactor("runlogs", clienttesting.DefaultWatchReactor(watch.NewRaceFreeFake(), nil))
	lists := 0
	c.PrependReactor("list", "runlogs", func(clienttesting.Action) (bool, runtime.Object, error) {
		if lists++; lists == 3 {
			require.NoError(t, c.Tracker().Add(viewtest.Unstructured(t, run.chunk(0, 0, "a b", contract.Succeeded))))
		}
		return false, nil, nil
	})
	assert.Equal(t, "> a b --- apply succeeded", c.logs(0, "-f"))
}

func TestLogsFollowsAnAttemptPastTheMergeOfAnEarlierOne(t *testing.T) {
	run := loggedAt(5, "uid")
	c := newCluster(t, run.chunk(0, 0, "a", contract.Interrupted), run.chunk(1, 0, "b", ""))
	watches := 0
	c.PrependWatchReactor("runlogs", func(clienttesting.Action) (bool, watch.Interface, error) {
		chunks, chunk := watch.NewRaceFreeFake(), run.chunk(0, 0, "a", contract.Interrupted)
		if watches++; watches > 1 {
			chunk = run.chunk(1, 0, "b c", contract.Succeeded)
			require.NoError(t, c.Tracker().Add(viewtest.Unstructured(t, chunk)))
		}
		chunks.Add(viewtest.Unstructured(t, chunk))
		return true, chunks, nil
	})
	assert.Contains(t, c.logs(0, "-f"), "> a --- apply interrupted > b c --- apply succeeded")
}

func TestLogsStopsFollowingALostWorkerWithNoObjectToAsk(t *testing.T) {
	chunk := loggedAt(20, "uid").chunk(0, 0, "a", "")
	chunk.CreationTimestamp = metav1.NewTime(viewtest.Now.Add(time.Second - runlog.SilentFor))
	assert.Contains(t, newCluster(t, chunk).logs(0, "-f"), "> a --- The run "+chunk.Spec.Run+" has printed nothing for 10 minutes")
}

func TestLogsStopsFollowingWhereAPersonIsNeeded(t *testing.T) {
	run := loggedAt(5, "uid")
	c := newCluster(t, viewtest.Stack("app", viewtest.WaitingFor(contract.ReasonAwaitingApproval), withRuns(run.record(contract.Succeeded))))
	assert.Contains(t, c.logs(0, "-f"), "--- there is no log of "+run.Name)
}

func TestWhyAdvisesNoLogForAFetchThatFailed(t *testing.T) {
	fetchFailed := func(_ *pulumiv1.Stack, r *contract.Record) { r.Setback = &contract.Setback{Outcome: contract.Failed} }
	advice := newCluster(t, viewtest.Stack("app", viewtest.Failing, fetchFailed)).expect(3, "why", "app")
	assert.Contains(t, advice, "holdfast retry")
	assert.NotContains(t, advice, "holdfast logs")
}
