package controller

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func largeSource() *snapshot.Retained {
	doc := &snapshot.Retained{Archive: make([]byte, 64<<10)}
	_, _ = rand.Read(doc.Archive)
	return doc
}

// deploy records that the object has fetched and deployed the files, and that its workflow has heard of nothing since.
func (f fixture) deploy(ref contract.ObjectRef, files *snapshot.Retained) contract.Record {
	f.t.Helper()
	fetched := contract.Fetched{
		Change:   contract.Change{Inputs: f.put(ref, &snapshot.Inputs{}), Source: "source-" + rand.Text(), Revision: "v1"},
		Identity: contract.Identity{Backend: "s3://state", Stack: ref.Name}, DestroyFiles: f.put(ref, files), Retention: contract.RetainedAll,
	}
	record := contract.Record{Fetched: &fetched, Deployed: &contract.Deployment{Fetched: fetched}, Status: contract.Status{Phase: contract.PhaseReady}}
	f.writeRecord(ref, record)
	f.link.remember(ref, &sentState{object: ref, snapshots: fetched.Change.Snapshots()})
	return record
}

func (f fixture) sharedSources() int {
	f.t.Helper()
	secrets, err := f.snapshots.List(f.t.Context(), f.cluster, client.HasLabels{snapshot.SourceOfLabel})
	require.NoError(f.t, err)
	names := map[string]bool{}
	for _, secret := range secrets {
		names[snapshot.NameOf(secret.Name)] = true
	}
	return len(names)
}

func (f fixture) opens(ref contract.ObjectRef, retained string) error {
	return f.snapshots.Get(f.t.Context(), ref, retained, &snapshot.Retained{})
}

func TestARevisionGoesWhenItsLastObjectMovesOn(t *testing.T) {
	f, old, next := newFixture(t), largeSource(), largeSource()
	a, b := f.create("a"), f.create("b")
	f.deploy(a, old)
	lagging := f.deploy(b, old)

	f.deploy(a, next)
	require.NoError(t, f.collectOf(t.Context(), a))
	assert.NoError(t, f.opens(b, lagging.Deployed.DestroyFiles))

	current := f.deploy(b, next)
	require.NoError(t, f.collectOf(t.Context(), b))
	assert.Equal(t, 1, f.sharedSources())
	assert.NoError(t, f.opens(b, current.Deployed.DestroyFiles))
}

func TestInputsStoredDuringAReleaseGoWithTheObject(t *testing.T) {
	f := newFixture(t)
	summary := prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "unused"}, nil)
	f.metrics = &metrics{duration: summary, queueWait: summary}
	ref := f.create("a")
	f.link.remember(ref, &sentState{object: ref})
	require.NoError(t, f.letGo(t.Context(), f.deleteWith(ref, nil), contract.Record{}, nil))
	// A reconcile that began before the release stores them after it.
	late := f.put(ref, &snapshot.Inputs{})
	f.link.outage = errors.New("the fixture has no Temporal")

	_, err := f.reconcile(t.Context(), named(ref))
	require.NoError(t, err)
	assert.ErrorIs(t, f.snapshots.Get(t.Context(), ref, late, &snapshot.Inputs{}), snapshot.ErrUnusable)
}

func TestFilesThatMayBeOnTheirWayIntoAStatusKeepTheirGrace(t *testing.T) {
	old := largeSource()
	for name, doubt := range map[string]func(fixture, contract.ObjectRef, contract.Record){
		"fetched again": func(f fixture, ref contract.ObjectRef, _ contract.Record) { f.put(ref, old) },
		"a run may fall back on them": func(f fixture, ref contract.ObjectRef, r contract.Record) {
			r.Current, r.Status.Phase = &contract.Run{}, contract.PhaseStalled
			f.writeRecord(ref, r)
		},
		"the status lags": func(f fixture, ref contract.ObjectRef, r contract.Record) {
			f.link.remember(ref, &sentState{object: ref, snapshots: []string{r.Fetched.Change.Inputs, "source-newer"}})
		},
		"a rollout fetches too": func(f fixture, ref contract.ObjectRef, _ contract.Record) {
			s := f.live(ref)
			s.Lifecycle().Released = rollout.Promotions{Pins: []rollout.Pin{{}}}.Status(ref.UID)
			require.NoError(t, f.writeStatus(t.Context(), s))
		},
	} {
		f := newFixture(t)
		ref := f.create("app")
		first := f.deploy(ref, old)
		doubt(f, ref, f.deploy(ref, largeSource()))
		require.NoError(t, f.collectSnapshots(t.Context()))
		assert.NoError(t, f.opens(ref, first.Deployed.DestroyFiles), name)
	}
}

func TestAFetchDuringACollectionKeepsItsFiles(t *testing.T) {
	f, old := newFixture(t), largeSource()
	ref := f.create("app")
	f.deploy(ref, old)
	f.deploy(ref, largeSource())
	listed, err := f.holdingsOf(t.Context(), f.cluster, client.HasLabels{snapshot.OwnerLabel})
	require.NoError(t, err)

	reverted := f.put(ref, old)
	require.NoError(t, f.collect(t.Context(), ref, listed[ref]))
	assert.NoError(t, f.opens(ref, reverted))
}

func TestASharedSourceOutlivesOnlyAnOrphan(t *testing.T) {
	f, files := newFixture(t), largeSource()
	orphaned, destroyed := f.create("orphaned"), f.create("destroyed")
	left := f.deploy(orphaned, files)
	f.deploy(destroyed, files)
	f.forceFinalize(orphaned)
	require.NoError(t, f.letGo(t.Context(), f.deleteWith(destroyed, nil), contract.Record{}, nil))
	f.SnapshotGrace = 0
	require.NoError(t, f.collectSnapshots(t.Context()))
	require.NoError(t, f.opens(orphaned, left.Deployed.DestroyFiles))

	f.SnapshotGrace = time.Hour
	require.NoError(t, f.cluster.Delete(t.Context(), new(f.onlyOrphan().OrphanRecord)))
	require.NoError(t, f.collectOf(t.Context(), orphaned))
	assert.Zero(t, f.sharedSources())
}

func TestTheLastReleaseTakesASharedSourceAtOnce(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	f.deploy(ref, largeSource())
	require.Equal(t, 1, f.sharedSources())
	require.NoError(t, f.letGo(t.Context(), f.deleteWith(ref, nil), contract.Record{}, nil))
	assert.Zero(t, f.sharedSources())
}

func TestPressureEndsTheGraceOfAnUnnamedSource(t *testing.T) {
	f := newFixture(t)
	own := &corev1.Secret{}
	own.Namespace, own.Name = f.Namespace, f.put(f.create("app"), largeSource())
	require.NoError(t, f.cluster.Delete(t.Context(), own))
	left, err := f.snapshots.List(t.Context(), f.cluster, client.HasLabels{snapshot.SourceOfLabel})
	require.NoError(t, err)
	for _, secret := range left {
		f.countSnapshots(func() {}).OnAdd(&secret, false)
	}

	require.NoError(t, f.collectSnapshots(t.Context()))
	assert.Equal(t, 1, f.sharedSources())
	f.SnapshotBudgetBytes = f.storage.tally.Bytes()
	require.NoError(t, f.collectSnapshots(t.Context()))
	assert.Zero(t, f.sharedSources())
}

func TestAnAttemptKeepsTheDeploymentThatItMayFallBackOn(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	first := f.deploy(ref, largeSource())
	retry := f.deploy(ref, largeSource())
	retry.Status.Phase, retry.Current = contract.PhaseStalled, &contract.Run{Fallback: &contract.Fallback{Deployed: first.Deployed}}
	f.writeRecord(ref, retry)
	f.SnapshotGrace = 0
	require.NoError(t, f.collectSnapshots(t.Context()))
	assert.NoError(t, f.opens(ref, first.Deployed.DestroyFiles))
}

func TestRestoredSecretsWaitForTheOrphanRecordThatNamesThem(t *testing.T) {
	f, gone := newFixture(t), contract.ObjectRef{Kind: "Terraform", Namespace: "team", Name: "app", UID: "gone"}
	retained := f.put(gone, largeSource())
	restored, err := f.snapshots.List(t.Context(), f.cluster, client.HasLabels{snapshot.SourceOfLabel})
	require.NoError(t, err)
	for _, secret := range restored {
		f.countSnapshots(func() {}).OnAdd(&secret, false)
	}
	f.SnapshotBudgetBytes = f.storage.tally.Bytes()
	require.True(t, f.underPressure(), "a full budget is no reason to lose them")
	require.NoError(t, f.collectSnapshots(t.Context()))
	require.NoError(t, f.opens(gone, retained))
	f.SnapshotGrace = 0
	require.NoError(t, f.collectSnapshots(t.Context()))
	assert.Error(t, f.opens(gone, retained))
}

func TestASnapshotIsLostWithItsSharedSource(t *testing.T) {
	f := newFixture(t)
	retained := f.put(f.create("app"), largeSource())
	lost, err := f.missing(t.Context(), []string{retained, "", "inputs-gone"})
	require.NoError(t, err)
	assert.Equal(t, []string{"inputs-gone"}, lost)

	require.NoError(t, f.cluster.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(f.Namespace), client.HasLabels{snapshot.SourceOfLabel}))
	lost, err = f.missing(t.Context(), []string{retained})
	require.NoError(t, err)
	assert.Equal(t, []string{retained}, lost)
}
