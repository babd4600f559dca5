package runlog_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
)

type part = holdfastv1.RunLogPart

var query = &metav1.ObjectMeta{Namespace: "team", Name: "query", UID: "query-uid"}

func words(first int64, text string) part {
	return runlog.NewPart(first, []byte(strings.ReplaceAll(text, " ", "\n")+"\n"))
}

func cut(first, lines int64) part {
	return part{FirstLine: first, Lines: lines, Missing: holdfastv1.LinesCut}
}

func lost(first, lines int64) part {
	return part{FirstLine: first, Lines: lines, Missing: holdfastv1.LinesLost}
}

func entry(startedAt int64, outcome contract.Outcome, parts ...part) holdfastv1.RunLogAttempt {
	return holdfastv1.RunLogAttempt{StartedAt: startedAt, Outcome: string(outcome), Parts: parts}
}

func logOf(entries ...holdfastv1.RunLogAttempt) *runlog.Log {
	return runlog.Join(*runlog.Answer(query, 0, run, entries...))[0]
}

func TestPartsAreReadOnceAndGapsAreMarked(t *testing.T) {
	damaged := words(1, "b c")
	damaged.Data = damaged.Data[:5]
	for want, parts := range map[string][]part{
		"a b c d":              {words(2, "c d"), words(0, "a b c")},
		"a <lost 2> d":         {words(0, "a"), words(3, "d")},
		"<lost 1> b":           {words(1, "b")},
		"a <cut 1> c <cut 1>":  {words(0, "a"), cut(1, 3), words(2, "c")},
		"a <lost 0>":           {words(0, "a"), lost(1, 0)},
		"a <lost 2> d damaged": {words(0, "a"), damaged, words(3, "d damaged")},
	} {
		l := logOf(entry(1, "", parts...))
		assert.Equal(t, "<began> "+want, strings.Join(read(t, l, l), " "))
	}
}

func TestDataThatUnpacksWithoutEndIsDamaged(t *testing.T) {
	huge := strings.Repeat("a", 16<<20)
	attempt := entry(1, contract.Failed, words(0, "a "+huge))
	attempt.Record = runlog.NewPart(0, []byte(`{"message":"`+huge+`"}`)).Data
	l := logOf(attempt)
	assert.True(t, slices.Equal([]string{"<began>", "a", "<lost 1>", "<failed>"}, read(t, l)))
	records, _ := l.Records()
	assert.Zero(t, len(records)) //nolint:testifylint // Empty would print them.
}

func TestASummaryWithAnImpossibleSizeIsNone(t *testing.T) {
	for size, valid := range map[string]bool{"3000": true, "-1": false, "9000000000000000000": false} {
		_, ok := runlog.SummaryOf(&metav1.ObjectMeta{Namespace: "team", Annotations: map[string]string{
			"holdfast.dev/summary": `{"object":{"namespace":"team"},"storedBytes":` + size + `}`,
		}})
		assert.Equal(t, valid, ok, size)
	}
}

func TestTheArchiveAndKubernetesFillEachOthersGaps(t *testing.T) {
	kept := logOf(entry(1, contract.Interrupted, words(0, "a"), cut(1, 2), words(3, "d")), entry(2, contract.Failed, words(0, "e f")))
	for want, pages := range map[string][]holdfastv1.RunLogAttempt{
		"a b c d":        {entry(1, "", words(0, "a b")), entry(1, "", words(2, "c d")), entry(2, "", words(0, "e"))},
		"a b <lost 1> d": {entry(1, "", lost(0, 1), words(1, "b"), lost(2, 0)), entry(2, contract.Failed, lost(0, 2))},
		"a b <cut 1> d":  {entry(1, "", words(0, "a b"))},
		"a <cut 2> d":    {entry(2, "", words(0, "e f"))},
	} {
		var logs []*runlog.Log
		for _, page := range pages {
			logs = append(logs, kept.Under(logOf(page)))
		}
		assert.Equal(t, "<began> "+want+" <interrupted> <began> e f <failed>", strings.Join(read(t, append(logs, kept)...), " "))
	}
}

func TestRunsAreOrderedByTheirNamesAndNotByWorkersClocks(t *testing.T) {
	later := runlogtest.Run(run.Object, contract.Plan, began.Add(time.Second))
	logs := runlog.Join(*runlog.Answer(query, 0, later, entry(1, "")), *runlog.Answer(query, 1, run, entry(2, "")))
	assert.Equal(t, []runlog.Run{run, later}, []runlog.Run{logs[0].Run, logs[1].Run})
}

func TestAnAnswerIsNotOneOfTheKeptLogs(t *testing.T) {
	answer := runlog.Answer(query, 0, run, entry(1, contract.Failed))
	_, kept := runlog.SummaryOf(answer)
	assert.False(t, kept)
	ofObject, err := labels.Parse(runlog.ObjectSelector(run.Object.Name))
	assert.NoError(t, err)
	assert.False(t, ofObject.Matches(labels.Set(answer.Labels)))
}
