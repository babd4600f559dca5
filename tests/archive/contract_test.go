package archive

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/harness"
)

var (
	team          = archive.Scope{Namespace: "team", NamespaceUID: "u1"}
	administrator = archive.Scope{Administrator: true}
	somePlan      = plandoc.New(plandoc.Document{Engine: "tofu", Changes: []plandoc.Change{{Address: "a.b", Action: plandoc.Create}}})
)

func TestContract(t *testing.T) {
	moto := harness.StartMoto(t)
	useOnly(t, moto.URL)
	for name, test := range map[string]func(*testing.T, *rig){
		"listing": testListing, "logs": testLogs, "lost-workers": testLostWorkers, "plans": testPlans,
		"unreadable": testUnreadable, "retention": testRetention, "outlived-namespace": testOutlivedNamespace,
	} {
		t.Run("folder/"+name, func(t *testing.T) { test(t, newRig(t, archive.InFolder(t.TempDir()))) })
		t.Run("s3/"+name, func(t *testing.T) { test(t, newRig(t, inS3(t, address.Flags{URL: moto.Bucket(name)}))) })
	}
}

func testListing(t *testing.T, r *rig) {
	long := strings.Repeat("a.b-", 63) + "c"
	put := func(object, namespaceUID string, ago time.Duration) archive.Key {
		return r.record(key(object, namespaceUID, noon.Add(-ago)), contract.Run{})
	}
	var (
		newest     = put("Stack/team/web", "u1", 0)
		twin       = put("Terraform/team/web", "u1", 0)
		neighbour  = put("Stack/team-b/web", "u2", time.Second)
		longNamed  = put("Stack/team/"+long, "u1", time.Minute)
		orphan     = put("Stack/team/web", "", 2*time.Minute)
		similar    = put("Stack/team/web-2", "u1", 3*time.Hour)
		lastMonth  = put("Stack/team/web", "u1", 20*24*time.Hour)
		lastTenant = put("Stack/team/web", "u0", 40*24*time.Hour)
	)
	web := archive.Scope{Namespace: "team", NamespaceUID: "u1", Kind: "Stack", Name: "web"}
	for name, test := range map[string]struct {
		query    archive.Query
		expected []archive.Key
	}{
		"an object, through its UIDs": {archive.Query{Scope: web, Limit: 1}, []archive.Key{newest, lastMonth}},
		"a long name":                 {archive.Query{Scope: archive.Scope{Namespace: "team", NamespaceUID: "u1", Name: long}}, []archive.Key{longNamed}},
		"a namespace":                 {archive.Query{Scope: team, Limit: 2}, []archive.Key{twin, newest, longNamed, similar, lastMonth}},
		"since":                       {archive.Query{Scope: team, Since: noon.Add(-time.Minute)}, []archive.Key{twin, newest, longNamed}},
		"since, within a period":      {archive.Query{Scope: team, Since: noon.Add(-time.Second)}, []archive.Key{twin, newest}},
		"until":                       {archive.Query{Scope: team, Until: noon.Add(-time.Minute), Limit: 1}, []archive.Key{similar, lastMonth}},
		"a later namespace":           {archive.Query{Scope: archive.Scope{Namespace: "team", NamespaceUID: "u3"}}, nil},
		"every namespace of a name": {
			archive.Query{Scope: archive.Scope{Administrator: true, Namespace: "team", Kind: "Stack", Name: "web"}},
			[]archive.Key{newest, orphan, lastMonth, lastTenant},
		},
		"all": {
			archive.Query{Scope: administrator, Limit: 3},
			[]archive.Key{twin, newest, neighbour, longNamed, orphan, similar, lastMonth, lastTenant},
		},
	} {
		assert.Equal(t, test.expected, r.list(test.query), name)
	}

	for _, hidden := range []archive.Key{neighbour, orphan, lastTenant} {
		_, err := r.Find(t.Context(), team, hidden.Run)
		assert.ErrorIs(t, err, archive.ErrNotFound)
		found, err := r.Find(t.Context(), administrator, hidden.Run)
		require.NoError(t, err)
		assert.Equal(t, hidden, found)
	}
	_, err := r.Find(t.Context(), team, newest.Run)
	assert.ErrorContains(t, err, "name the kind")
	found, err := r.Find(t.Context(), web, newest.Run)
	require.NoError(t, err)
	assert.Equal(t, newest, found)
}

func testLogs(t *testing.T, r *rig) {
	k, first, second := key("Stack/team/web", "u1", noon), noon.Add(1234567*time.Nanosecond), noon.Add(time.Second)
	lost := func() (lost []bool) {
		run, err := r.Get(t.Context(), k)
		require.NoError(t, err)
		for _, attempt := range run.Attempts {
			lost = append(lost, attempt.Log.Lost)
		}
		return lost
	}
	_, err := r.Log(t.Context(), k, "", 1<<20)
	assert.ErrorIs(t, err, archive.ErrNotFound)

	r.segment(k, first, 0, "ab")
	r.segment(k, first, 0, "ab")
	assert.Equal(t, []string{"ab[awaited 0]"}, r.log(k, 1<<20), "a run that has not ended")

	r.segment(k, first, 2, "cdefghij")
	r.segment(k, first, 10, "k")
	r.segment(k, second, 2, "C")
	r.attempt(k, second, runrecord.Log{Lines: 6})
	r.attempt(k, first, runrecord.Log{Lines: 11})
	r.record(k, contract.Run{EndedAt: noon})
	assert.Equal(t, []string{"abcdefghijk[awaited 2]C[awaited 3]"}, r.log(k, 1<<20))
	assert.Equal(t, []bool{false, false}, lost())

	r.now = noon.Add(archive.UploadWindow + time.Second)
	assert.Equal(t, []string{"ab", "cdefghij", "k", "[lost 2]C", "[lost 3]"}, r.log(k, 1))
	assert.Equal(t, []bool{false, true}, lost())

	r.segment(k, second, 0, "AB")
	r.segment(k, second, 3, "DEF")
	assert.Equal(t, []string{"abcdefghijkABCDEF"}, r.log(k, 1<<20))
	assert.Equal(t, []bool{false, false}, lost(), "late segments close their gaps")

	r.now = noon
	r.attempt(k, second.Add(time.Second), runrecord.Log{Lines: 4, Lost: true})
	assert.Equal(t, []bool{false, false, true}, lost(), "a worker that has given up is believed at once")
}

func testLostWorkers(t *testing.T, r *rig) {
	k, killed, last := key("Stack/team/web", "u1", noon), noon.Add(time.Second), noon.Add(2*time.Second)
	r.segment(k, killed, 0, "ab")
	r.segment(k, last, 0, "A")
	r.attempt(k, last, runrecord.Log{Lines: 1})
	r.record(k, contract.Run{EndedAt: noon, LostAttempts: 2})

	run, err := r.Get(t.Context(), k)
	require.NoError(t, err)
	require.Len(t, run.Attempts, 3)
	for i, expected := range []runrecord.Log{{Lost: true}, {Lines: 2, Lost: true}, {Lines: 1}} {
		assert.Equal(t, expected, run.Attempts[i].Log, i)
	}
	assert.Equal(t, contract.Interrupted, run.Attempts[1].Outcome)
	assert.Contains(t, run.Attempts[0].Message, "Its worker was lost")
	assert.Contains(t, run.Attempts[1].Message, "Its worker was lost")
	assert.Equal(t, []string{"[lost 0]ab[lost 0]A"}, r.log(k, 1<<20))
}

func testOutlivedNamespace(t *testing.T, r *rig) {
	begun := key("Stack/team/web", "u1", noon)
	r.segment(begun, noon, 0, "ab")
	r.attempt(begun, noon, runrecord.Log{Lines: 2})
	r.deliver(r.outbox.PutPlan(t.Context(), begun, noon, somePlan))
	r.segment(key("Stack/team/other", "u0", noon), noon, 0, "xy")
	ended := r.record(key("Stack/team/web", "", noon), contract.Run{EndedAt: noon})

	assert.Equal(t, []string{"ab"}, r.log(ended, 1<<20))
	run, err := r.Get(t.Context(), ended)
	require.NoError(t, err)
	assert.Len(t, run.Attempts, 1)
	_, err = r.Plan(t.Context(), ended)
	assert.NoError(t, err)

	// A tenant can write any run's name into a status.
	forged := r.record(key("Stack/team/web", "u2", noon), contract.Run{EndedAt: noon})
	assert.Equal(t, []string{""}, r.log(forged, 1<<20))
}

func testPlans(t *testing.T, r *rig) {
	kept, dropped := key("Stack/team/kept", "u1", noon), key("Stack/team/dropped", "u1", noon)
	_, err := r.Plan(t.Context(), kept)
	assert.ErrorIs(t, err, archive.ErrNotFound)

	r.deliver(r.outbox.PutPlan(t.Context(), kept, noon, somePlan))
	plan, err := r.Plan(t.Context(), kept)
	require.NoError(t, err)
	assert.Equal(t, somePlan.Text(), plan.Text())
	assert.Equal(t, r.keys(""), r.keys("plans/"), "a bucket's policy can tell values by their prefix")

	require.NoError(t, r.outbox.PutPlan(t.Context(), dropped, noon, somePlan))
	entry := r.entries()[0]
	require.NoError(t, r.outbox.MarkLost(t.Context(), &entry))
	r.deliver(r.outbox.Client.Delete(t.Context(), &entry))
	_, err = r.Plan(t.Context(), dropped)
	assert.ErrorIs(t, err, archive.ErrPlanLost)
}

func testUnreadable(t *testing.T, r *rig) {
	later := r.record(key("Stack/team/later", "u1", noon), contract.Run{})
	r.deliver(r.outbox.PutPlan(t.Context(), later, noon, somePlan))
	for _, stored := range append(r.keys("runs/"), r.keys("plans/")...) {
		r.write(stored, snapshot.Compress([]byte(`{"format":99,"novelty":true}`)))
	}
	r.record(key("Stack/team/damaged", "u1", noon.Add(time.Second)), contract.Run{})
	r.write(r.keys("runs/")[1], []byte("not gzip"))
	good := r.record(key("Stack/team/good", "u1", noon.Add(-time.Second)), contract.Run{})

	_, err := r.Get(t.Context(), later)
	assert.ErrorContains(t, err, "needs a later release of Holdfast (unknown format 99)")
	_, err = r.Plan(t.Context(), later)
	assert.ErrorContains(t, err, "needs a later release of Holdfast")
	page, err := r.List(t.Context(), archive.Query{Scope: team})
	require.NoError(t, err)
	require.Len(t, page.Runs, 1)
	assert.Equal(t, good, page.Runs[0].Key)
	require.Len(t, page.Unreadable, 2)
	assert.ErrorContains(t, page.Unreadable[0], "team/damaged at 2027-03-01T12:00:01Z is unreadable: it is damaged")
}

func testRetention(t *testing.T, r *rig) {
	whole := func(start time.Time) {
		k := r.record(key("Stack/team/web", "u1", start), contract.Run{})
		r.attempt(k, start, runrecord.Log{})
		r.segment(k, start, 0, "a")
		require.NoError(t, r.outbox.PutRun(t.Context(), k, runrecord.Run{}))
		require.NoError(t, r.outbox.MarkLost(t.Context(), &r.entries()[0]))
		r.deliver(r.outbox.PutPlan(t.Context(), k, noon, somePlan))
	}
	midnight := noon.Truncate(24 * time.Hour)
	whole(midnight)
	for _, foreign := range []string{"notes.txt", "logs/2020-01-01/access.log", "runs/2020-01-01/7/run.json.gz", "plans/old/x", "index/all/x"} {
		r.write(foreign, []byte("somebody else's"))
	}
	staying := r.keys("")

	whole(midnight.Add(-time.Millisecond))
	whole(midnight.AddDate(-1, 0, 0))
	r.segment(key("Stack/gone/unfinished", "", noon.AddDate(0, 0, -3)), noon, 0, "a")
	r.write(r.keys("logs/2027-02-28/")[0]+".17a9.tmp", []byte("a writer died"))
	runs, err := r.Expire(t.Context(), noon)
	require.NoError(t, err)
	assert.Equal(t, 2, runs)
	assert.Equal(t, staying, r.keys(""))
	assert.Len(t, r.list(archive.Query{Scope: administrator}), 1)
}
