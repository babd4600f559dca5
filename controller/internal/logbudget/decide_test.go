package logbudget

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
)

var now = time.UnixMilli(1_900_000_000_000)

const (
	ok     = contract.Succeeded
	failed = contract.Failed
	apply  = contract.Apply
)

func object(path string) contract.ObjectRef {
	namespace, name, _ := strings.Cut(path, "/")
	return contract.ObjectRef{Kind: "Stack", Namespace: namespace, Name: name, UID: path}
}

// ran is the one chunk, of 100 bytes, of a run of some minutes ago.
func ran(name, path string, minutesAgo int, operation contract.Operation, outcome contract.Outcome) *chunk {
	at := now.Add(-time.Duration(minutesAgo) * time.Minute)
	return &chunk{name: name, created: at, Summary: runlog.Summary{
		Run: runlogtest.Run(object(path), operation, at), FirstAttempt: 1, LastAttempt: 1, Outcome: outcome, LogBytes: 10, StoredBytes: 100,
	}}
}

// of is a chunk of some attempts of one run.
func of(name string, first, last int64, outcome contract.Outcome) *chunk {
	c := ran(name, "a/x", 1, apply, outcome)
	c.FirstAttempt, c.LastAttempt = first, last
	return c
}

func all(string) bool { return true }

func describe(d decision) string {
	var steps []string
	for _, deleted := range d.deletions {
		steps = append(steps, fmt.Sprintf("%s %s", deleted.name, deleted.cause))
	}
	for _, chunks := range d.merges {
		var names []string
		for _, c := range chunks {
			names = append(names, c.name)
		}
		slices.Sort(names)
		steps = append(steps, strings.Join(names, "+"))
	}
	slices.Sort(steps)
	return strings.Join(steps, ", ")
}

func TestWhatIsKeptOfAnObject(t *testing.T) {
	large := func(c *chunk) *chunk { c.LogBytes = runlog.MaxBytes; return c }
	var blocked []*chunk
	for i := range int64(9) {
		blocked = append(blocked, of(fmt.Sprint(i), i, i, contract.Blocked))
	}
	for name, c := range map[string]struct {
		chunks []*chunk
		want   string
	}{
		"a success replaces a success": {[]*chunk{ran("old", "a/x", 9, apply, ok), ran("new", "a/x", 1, apply, ok)}, "old superseded"},
		"a retry spares the failure": {
			[]*chunk{ran("1", "a/x", 9, apply, failed), ran("2", "a/x", 8, apply, failed), ran("3", "a/x", 0, apply, "")}, "1 superseded",
		},
		"plans and checks spare the failure and the apply": {[]*chunk{
			ran("failure", "a/x", 9, apply, failed), ran("apply", "a/x", 8, apply, ok),
			ran("plan", "a/x", 7, contract.Plan, ok), ran("drift", "a/x", 6, contract.CheckDrift, ok),
		}, "plan superseded"},
		"an apply that may yet be refused spares the change": {[]*chunk{ran("1", "a/x", 9, apply, ok), ran("2", "a/x", 0, apply, "")}, ""},
		"so does one that was refused": {[]*chunk{
			ran("change", "a/x", 9, apply, ok), ran("refused", "a/x", 8, apply, contract.Blocked), ran("plan", "a/x", 7, contract.Plan, ok),
		}, "refused superseded"},
		"but not one that began before it was blocked": {[]*chunk{
			ran("old", "a/x", 9, apply, ok), of("a", 1, 1, contract.Interrupted), of("b", 2, 2, contract.Blocked),
		}, "old superseded"},
		"the repair spares the operation that it follows": {[]*chunk{
			ran("failure", "a/x", 9, apply, failed), ran("older", "a/x", 8, contract.Operate, contract.Interrupted),
			ran("lost", "a/x", 7, contract.Operate, ""), ran("repair", "a/x", 6, apply, ok),
		}, "older superseded"},
		"also if that fails": {
			[]*chunk{ran("lost", "a/x", 7, contract.Operate, contract.Interrupted), ran("repair", "a/x", 6, apply, failed)}, "",
		},
		"objects are apart":                      {[]*chunk{ran("1", "a/x", 9, apply, ok), ran("2", "b/x", 1, apply, ok)}, ""},
		"a live attempt is left alone":           {[]*chunk{of("a", 1, 1, ""), of("b", 1, 1, "")}, ""},
		"an ended attempt's live chunks go":      {[]*chunk{of("a", 1, 1, ""), of("end", 1, 1, ok), of("b", 1, 1, "")}, "a replaced, b replaced"},
		"a lost worker's chunks are merged":      {[]*chunk{of("a", 1, 1, ""), of("b", 1, 1, ""), of("live", 2, 2, "")}, "a+b"},
		"an attempt that was merged ends":        {[]*chunk{of("merged", 1, 2, ""), of("end", 2, 2, ok)}, "end+merged"},
		"a merge that was cut short is redone":   {[]*chunk{of("merged", 1, 2, ok), of("a", 1, 1, contract.Blocked)}, "a+merged"},
		"attempts too large together":            {[]*chunk{large(of("a", 1, 1, contract.Interrupted)), of("b", 2, 2, ok)}, "a+b"},
		"a few small attempts are not rewritten": {blocked[:8], ""},
		"many are":                               {blocked, "0+1+2+3+4+5+6+7+8"},
	} {
		assert.Equal(t, c.want, describe(decide(c.chunks, all, 1<<20, now)), name)
	}
}

func TestASilentAttemptIsMergedLater(t *testing.T) {
	chunks := []*chunk{of("a", 1, 1, ""), of("b", 1, 1, "")}
	next := decide(chunks, all, 1<<20, now).next
	assert.Equal(t, now.Add(runlog.SilentFor-time.Minute), next)
	later := decide(chunks, all, 1<<20, next)
	assert.Equal(t, "a+b", describe(later))
	assert.Zero(t, later.next)
}

func TestADeletedObjectsLogsLastADay(t *testing.T) {
	successor := ran("successor", "a/x", 1, apply, ok)
	successor.Object.UID = "later"
	chunks := []*chunk{ran("failure", "a/x", 9000, apply, failed), ran("destroy", "a/x", 60, contract.Destroy, ok), successor}
	exists := func(uid string) bool { return uid == "later" }

	d := decide(chunks, exists, 1<<20, now)
	assert.Empty(t, describe(d))
	assert.Equal(t, now.Add(23*time.Hour), d.next)
	assert.Equal(t, "destroy expired, failure expired", describe(decide(chunks, exists, 1<<20, d.next)))
}

func TestTheOrderOfEviction(t *testing.T) {
	chunks := []*chunk{
		ran("quiet", "quiet/x", 99, apply, failed),
		ran("noisy1", "noisy/x", 50, apply, failed), ran("noisy2", "noisy/y", 40, apply, failed), ran("noisy3", "noisy/z", 30, apply, failed),
		ran("old", "b/x", 20, apply, ok), ran("new", "b/y", 15, apply, ok), ran("live", "b/z", 0, apply, ""),
	}
	var order []string
	for limit := int64(700); limit >= 0; limit -= 100 {
		for _, d := range decide(chunks, all, limit, now).deletions {
			if !slices.Contains(order, d.name) {
				order = append(order, d.name)
			}
		}
		assert.Len(t, order, int(7-limit/100), "no more is deleted than need be")
	}
	assert.Equal(t, []string{"old", "new", "noisy1", "noisy2", "quiet", "noisy3", "live"}, order)
}

func TestRunsInFlightPushOutNoOtherNamespacesFailureOrRun(t *testing.T) {
	chunks := []*chunk{ran("failure", "quiet/x", 99, apply, failed), ran("running", "calm/x", 9, apply, "")}
	for i := range 4 {
		chunks = append(chunks, ran(fmt.Sprint("noisy", i), fmt.Sprint("noisy/", i), 5-i, apply, ""))
	}
	assert.Equal(t, "noisy0 over_budget, noisy1 over_budget", describe(decide(chunks, all, 400, now)))
}

func TestOneMergeReadsFewChunks(t *testing.T) {
	var chunks []*chunk
	for i := range int64(1000) {
		chunks = append(chunks, of(fmt.Sprint(i), i, i, contract.Interrupted))
	}
	assert.Less(t, len(decide(chunks, all, 1<<20, now).merges[0]), 50)
}

// fleet has three logs for each of 10,000 stacks. The 2,000 stacks of the namespace "noisy" have all just failed with
// logs of the largest size.
func fleet() (chunks []*chunk) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 10_000 {
		path := fmt.Sprintf("team%d/stack%d", i%400, i)
		if i < 2000 {
			path = fmt.Sprintf("noisy/stack%d", i)
		}
		age := 100 + random.IntN(50_000)
		own := []*chunk{ran("f", path, age+2, apply, failed), ran("a", path, age+1, apply, ok), ran("p", path, age, contract.Plan, ok)}
		for _, c := range own {
			c.StoredBytes = 3<<10 + random.Int64N(8<<10)
		}
		if i < 2000 {
			own[0] = ran("f", path, 1+i%50, apply, failed)
			own[0].StoredBytes = runlog.MaxBytes * 4 / 3
		}
		chunks = append(chunks, own...)
	}
	return chunks
}

func TestTheBudgetHoldsAtTenThousandStacks(t *testing.T) {
	chunks := fleet()
	usual := slices.DeleteFunc(slices.Clone(chunks), func(c *chunk) bool { return c.StoredBytes > 100<<10 })
	idle := decide(usual, all, DefaultBytes, now)
	assert.Equal(t, decision{}, idle, "usual logs all fit, and nothing is due")

	deleted := map[*chunk]bool{}
	for _, d := range decide(chunks, all, DefaultBytes, now).deletions {
		deleted[d.chunk] = true
		require.False(t, d.Outcome == failed && d.Object.Namespace != "noisy", "another namespace's failure is deleted")
	}
	kept := slices.DeleteFunc(chunks, func(c *chunk) bool { return deleted[c] })
	var bytes int64
	for _, c := range kept {
		bytes += c.StoredBytes
	}
	assert.LessOrEqual(t, bytes, int64(DefaultBytes))
	assert.Greater(t, bytes, int64(DefaultBytes-2*runlog.MaxBytes))
	assert.Equal(t, decision{}, decide(kept, all, DefaultBytes, now))
}

func BenchmarkDecide(b *testing.B) {
	chunks := fleet()
	for name, limit := range map[string]int64{"within the budget": 1 << 40, "over the budget": DefaultBytes} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decide(chunks, all, limit, now)
			}
		})
	}
}
