package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
)

func planOf(changes ...plandoc.Change) *plandoc.Document {
	return &plandoc.Document{Format: plandoc.Format, Engine: "tofu", Changes: changes}
}

func TestAFailedApplyIsOnRecord(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		job := jobOf(contract.Apply)
		job.Site.Place, job.ReviewedDocument = contract.InPod, planOf(plandoc.Change{Address: "reviewed", Action: plandoc.Create})
		began := time.Now().UTC()
		at := func(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }
		a := r.started(job, "one\n", "\n", "two\nthree")
		pass(10 * time.Second) // The messages have waited for the worker, and one has the time of a clock that is wrong.
		for _, message := range []runnerapi.Message{
			{Version: &runrecord.Version{Name: "tofu", Version: "1.10.0"}}, {Version: &runrecord.Version{Name: "tofu", Version: "1.10.0"}},
			{Stage: &runnerapi.Stage{Description: "Applying\x1b[2J", At: at(1)}},
			{Step: &runnerapi.Step{Resource: "planned", Action: "create", At: at(1), Done: true, DryRun: true}},
			{Step: &runnerapi.Step{Resource: "kept", Action: "refresh", At: at(1)}},
			{Step: &runnerapi.Step{Resource: "kept", Action: "same", At: at(1), Done: true}},
			{Step: &runnerapi.Step{Resource: "bucket", Action: "create", At: at(2)}},
			{Step: &runnerapi.Step{Resource: "bucket", Action: "create", At: at(3)}},
			{Step: &runnerapi.Step{Resource: "queue", Action: "delete", At: at(3)}},
			{Step: &runnerapi.Step{Resource: "db", Action: "update", At: at(3)}},
			{Step: &runnerapi.Step{Resource: "bucket", Action: "create", At: at(4), Done: true}},
			{Step: &runnerapi.Step{Resource: "db", Action: "update", At: at(999), Done: true, Failed: true}},
		} {
			a.Observe(message)
		}
		ended := resultOf(contract.Failed, "db: denied")
		ended.Site, ended.Plan = job.Site, &snapshot.Plan{Document: planOf()}
		a.End(ended)
		assert.Equal(t, contract.Failed, r.kept().Outcome(), "the log is there when End returns")

		want := []runrecord.Attempt{{
			Format: runrecord.Format, StartedAt: began, EndedAt: at(10), Outcome: contract.Failed, Message: "db: denied",
			Site: job.Site, Worker: "worker-0", Pod: "runner-0", Versions: []runrecord.Version{{Name: "tofu", Version: "1.10.0"}},
			Steps: []runrecord.Step{
				{Description: "Starting the runner", StartedAt: began, EndedAt: at(1)}, {Description: "Applying", StartedAt: at(1), EndedAt: at(10)},
			},
			Resources: []runrecord.Resource{
				{Address: "bucket", Action: "create", Outcome: contract.Succeeded, StartedAt: at(2), EndedAt: at(4)},
				{Address: "db", Action: "update", Outcome: contract.Failed, StartedAt: at(3), EndedAt: at(10)},
				{Address: "queue", Action: "delete", Outcome: contract.Interrupted, StartedAt: at(3)},
			},
			Log: runrecord.Log{Lines: 4, Bytes: 15},
		}}
		records, _ := r.kept().Records()
		assert.Equal(t, asJSON(t, want), asJSON(t, records))
		assert.Equal(t, asJSON(t, want), asJSON(t, r.deliver(testKey).Attempts))
		assert.Equal(t, []string{"one", "", "two", "three"}, r.archived(testKey))
		plan, err := r.reader.Plan(t.Context(), testKey)
		require.NoError(t, err)
		assert.Equal(t, "reviewed", plan.Changes[0].Address)
	})
}

func TestAPlanListsWhatItFound(t *testing.T) {
	plan := planOf(plandoc.Change{Address: "a", Action: plandoc.Delete}, plandoc.Change{Address: "b", Action: plandoc.Move})
	for operation, want := range map[contract.Operation][]runrecord.Resource{
		contract.PlanHeld: {{Address: "a", Action: "delete"}, {Address: "b", Action: "move"}},
		contract.Apply:    {{Address: "b", Action: "move", Outcome: contract.Succeeded}},
	} {
		withRig(t, func(t *testing.T, r *rig) {
			ended := resultOf(contract.Succeeded, "")
			ended.Plan = &snapshot.Plan{Document: plan}
			r.started(jobOf(operation)).End(ended)
			assert.Equal(t, want, r.deliver(testKey).Attempts[0].Resources)
		})
	}
}

func TestAHugeApplyKeepsItsFailures(t *testing.T) {
	b := newBuilder("worker")
	for i := range maxResources + 10 {
		b.step(runnerapi.Step{Resource: fmt.Sprint(i), Action: "create"})
		b.step(runnerapi.Step{Resource: fmt.Sprint(i), Action: "create", Done: true, Failed: i == maxResources+9})
	}
	record := b.finish(contract.Apply, resultOf(contract.Failed, "Denied."), nil)
	require.Len(t, record.Resources, maxResources+1)
	assert.Equal(t, contract.Failed, record.Resources[maxResources].Outcome)
	assert.Equal(t, "Denied. (9 more resources are not listed.)", record.Message)
}

func TestWhatIsNoRunWritesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var output bytes.Buffer
		o := r.options
		o.Output = &output
		r.start(o)
		drift := contract.Result{Outcome: contract.Succeeded, Drift: &contract.Drift{Count: 1, Resources: []string{"db"}}}
		knownDrift := jobOf(contract.CheckDrift)
		knownDrift.Run.KnownDrift = drift.Drift
		for job, result := range map[*runnerapi.Job]contract.Result{
			{Fetch: &contract.FetchRequest{}}: {Outcome: contract.Failed},
			jobOf(contract.ReadState):         {Outcome: contract.Failed},
			jobOf(contract.CheckDrift):        {Outcome: contract.Succeeded, Drift: &contract.Drift{}},
			knownDrift:                        drift,
		} {
			a := r.started(job, runlogtest.Noise(10_000)...)
			pass(time.Minute)
			a.End(runnerapi.Result{Result: result})
		}
		r.Begin(jobOf(contract.Apply)).End(runnerapi.Result{Result: contract.Result{Redirect: "other"}})
		pass(time.Hour)

		assert.Zero(t, r.writes.Load())
		assert.Empty(t, output.String())
		_, err := r.reader.Log(t.Context(), testKey, "", 1)
		assert.ErrorIs(t, err, archive.ErrNotFound)
	})
}

func TestADriftCheckThatFindsSomethingIsKeptWhole(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		lines := runlogtest.Noise(10_000)
		ended := resultOf(contract.Succeeded, "")
		ended.Drift, ended.Drifted = &contract.Drift{Count: 1}, []string{"db"}
		r.started(jobOf(contract.CheckDrift), lines...).End(ended)
		assert.Equal(t, []runrecord.Resource{{Address: "db", Action: "drifted"}}, r.deliver(testKey).Attempts[0].Resources)
		assert.True(t, slices.Equal(lines, r.archived(testKey)))
		assert.Equal(t, contract.CheckDrift, r.kept().Operation)
	})
}

func TestAWaitForALockIsRecordedOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		locked := resultOf(contract.Blocked, "Locked.")
		locked.Reason = contract.ReasonLocked
		try := func() *Attempt {
			defer pass(time.Minute)
			return r.started(jobOf(contract.Apply), "locking")
		}
		try().End(locked)
		pass(time.Minute)
		writes := r.writes.Load()
		for range 100 {
			try().End(locked)
		}
		assert.Equal(t, writes, r.writes.Load())

		a := try()
		a.Observe(runnerapi.Message{Step: &runnerapi.Step{Resource: "db", Action: "create"}})
		pass(time.Minute)
		assert.Empty(t, r.kept().Outcome(), "an attempt that gets the lock can be followed")
		a.End(resultOf(contract.Succeeded, ""))
		assert.Len(t, r.deliver(testKey).Attempts, 2)
		assert.Equal(t, []string{"locking", "locking"}, r.archived(testKey))
	})
}

func TestATryThatOutlastsThoseThatMetALockIsFollowed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for _, lasts := range []time.Duration{5 * time.Minute, 20 * time.Second, 25 * time.Second} {
			a := r.started(jobOf(contract.Plan), "locking")
			pass(lasts)
			a.End(resultOf(contract.Blocked, "Locked."))
		}
		a := r.started(jobOf(contract.Plan), "planning")
		pass(70 * time.Second)
		assert.Empty(t, r.kept().Outcome())
		a.End(resultOf(contract.Succeeded, ""))
		r.deliver(testKey)
		assert.Equal(t, []string{"locking", "planning"}, r.archived(testKey))
	})
}

func TestARunThatHasWaitedForItsRunnerIsFollowedFromItsStart(t *testing.T) {
	for _, outcome := range []contract.Outcome{contract.Blocked, contract.Interrupted} {
		withRig(t, func(t *testing.T, r *rig) {
			for range 10 {
				r.Begin(jobOf(contract.Plan)).End(resultOf(outcome, "There is no pod yet."))
				pass(time.Minute)
			}
			a := r.started(jobOf(contract.Plan), "planning")
			pass(time.Minute)
			assert.Empty(t, r.kept().Outcome())
			a.End(resultOf(contract.Succeeded, ""))
			assert.Len(t, r.deliver(testKey).Attempts, 2)
		})
	}
}

func TestAnAttemptWithNoRunnerSaysWhy(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		a := r.Begin(jobOf(contract.Apply))
		a.Observe(runnerapi.Message{Log: "This run takes place in a pod."})
		a.End(resultOf(contract.Failed, "The pod cannot start."))
		assert.Equal(t, contract.Failed, r.kept().Outcome())
		r.deliver(testKey)
		assert.Equal(t, []string{"This run takes place in a pod.", "The pod cannot start."}, r.archived(testKey))
	})
}

func TestAnOrphanRecordsDestroyIsForAdministrators(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		job := jobOf(contract.Destroy)
		job.Run.ForOrphanRecord = true
		r.started(job, "destroying").End(resultOf(contract.Failed, ""))
		assert.Equal(t, "operator", r.kept().Object.Namespace)
		key := archive.Key{Object: object, Run: testRun}
		assert.Len(t, r.deliver(key).Attempts, 1)
		assert.Equal(t, []string{"destroying"}, r.archived(key))
	})
}

func TestTheWorkersOutputHasEveryLineWithItsRun(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var output bytes.Buffer
		o := r.options
		o.Output, o.Archive, o.Outbox = &output, nil, nil
		r.start(o)
		r.started(jobOf(contract.Apply), slices.Repeat([]string{`say "again"`}, 500)...).End(resultOf(contract.Succeeded, ""))
		r.Flush(t.Context())
		const line = `"msg":"say \"again\"","object":"Stack team/app","namespace":"team","run":"` + testRun + `","operation":"apply"}` + "\n"
		assert.Equal(t, 500, strings.Count(output.String(), line))
		assert.EqualValues(t, 1, r.writes.Load(), "a short run with no archive is one write")
	})
}

func TestNoStoreDelaysARun(t *testing.T) {
	for _, refusal := range []error{apierrors.NewForbidden(runlog.Resource.GroupResource(), "", errors.New("terminating")), errors.New("down")} {
		withRig(t, func(t *testing.T, r *rig) {
			r.hangs.Store(true)
			r.refusal.Store(&refusal)
			began := time.Now()
			r.started(jobOf(contract.Apply), runlogtest.Noise(20_000)...).End(resultOf(contract.Failed, ""))
			assert.Equal(t, began, time.Now())
		})
	}
}

func TestANamespaceThatCannotBeReadDoesNotHoldUpARun(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.readsFail.Store(true)
		began := time.Now()
		a := r.started(jobOf(contract.Apply), runlogtest.Noise(20_000)...)
		pass(2 * segmentAge)
		a.Observe(runnerapi.Message{Log: "end"})
		a.End(resultOf(contract.Succeeded, ""))
		assert.Less(t, time.Since(began), 3*segmentAge)

		r.readsFail.Store(false)
		pass(time.Hour)
		r.deliver(testKey)
		lines := r.archived(testKey)
		assert.Equal(t, []string{"<lost>", "end"}, []string{lines[0], lines[len(lines)-1]})
	})
}

func TestALongRunIsArchivedAsItGoes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		a := r.started(jobOf(contract.Apply), "creating")
		pass(segmentAge)
		assert.Contains(t, r.archived(testKey), "creating")
		a.End(resultOf(contract.Succeeded, ""))
	})
}

func TestTheSpoolOutlastsAnOutageAndARestart(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.hangs.Store(true)
		lines := runlogtest.Noise(20_000)
		r.started(jobOf(contract.Apply), lines...).End(resultOf(contract.Succeeded, ""))
		pass(time.Hour)
		r.Flush(t.Context())
		assert.True(t, r.deliver(testKey).Attempts[0].Log.Lost)

		require.NoError(t, os.WriteFile(filepath.Join(r.options.Dir, "0-cut-short.json"), []byte(`{"key":`), 0o600))
		r.start(r.options)
		r.hangs.Store(false)
		pass(time.Hour)
		assert.True(t, slices.Equal(lines, r.archived(testKey)))
		left, err := os.ReadDir(r.options.Dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestWhatAFullSpoolDropsIsMarkedAsLost(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.hangs.Store(true)
		r.spool.maxBytes = blockBytes
		a := r.started(jobOf(contract.Apply), "spooled")
		pass(time.Minute)
		a.Observe(runnerapi.Message{Log: "dropped"})
		pass(time.Minute)
		r.hangs.Store(false)
		pass(time.Hour)
		a.Observe(runnerapi.Message{Log: "after"})
		a.End(resultOf(contract.Succeeded, ""))
		pass(time.Hour)
		r.deliver(testKey)
		assert.Equal(t, []string{"spooled", "<lost>", "after"}, r.archived(testKey))
	})
}

func heapBytes() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func TestALogOf50MBIsNeverInMemory(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		const count = 50_000
		lineOf := func(i int) string {
			return strings.Repeat(runlogtest.NoiseLine(i)+runlogtest.NoiseLine(-i), 8)[:999]
		}
		r.hangs.Store(true) // The bucket is in memory.
		before := heapBytes()
		a := r.started(jobOf(contract.Apply))
		for i := range count {
			if a.Observe(runnerapi.Message{Log: lineOf(i)}); i%10_000 == 9_999 {
				assert.Less(t, heapBytes()-before, int64(6<<20))
			}
		}
		a.End(resultOf(contract.Succeeded, ""))
		r.hangs.Store(false)
		pass(time.Hour)

		assert.Equal(t, runrecord.Log{Lines: count, Bytes: 50_000_000}, r.deliver(testKey).Attempts[0].Log)
		lines := r.archived(testKey)
		require.Len(t, lines, count)
		for i, line := range lines {
			require.Equal(t, lineOf(i), line)
		}
	})
}
