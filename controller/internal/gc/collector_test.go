package gc_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func sharedSources(t *testing.T, f *controllertest.Fixture) int {
	t.Helper()
	secrets, err := f.Snapshots.List(t.Context(), f.Cluster, client.HasLabels{snapshot.SourceOfLabel})
	require.NoError(t, err)
	names := map[string]bool{}
	for _, secret := range secrets {
		names[snapshot.NameOf(secret.Name)] = true
	}
	return len(names)
}

func opens(t *testing.T, f *controllertest.Fixture, ref contract.ObjectRef, retained string) error {
	return f.Snapshots.Get(t.Context(), ref, retained, &snapshot.Retained{})
}

func TestARevisionGoesWhenItsLastObjectMovesOn(t *testing.T) {
	f, old, next := controllertest.New(t), controllertest.LargeSource(), controllertest.LargeSource()
	a, b := f.Create("a"), f.Create("b")
	f.Deploy(a, old)
	lagging := f.Deploy(b, old)

	f.Deploy(a, next)
	require.NoError(t, f.Collector.Collect(t.Context(), a))
	assert.NoError(t, opens(t, f, b, lagging.Deployed.DestroyFiles))

	current := f.Deploy(b, next)
	require.NoError(t, f.Collector.Collect(t.Context(), b))
	assert.Equal(t, 1, sharedSources(t, f))
	assert.NoError(t, opens(t, f, b, current.Deployed.DestroyFiles))
}

func TestFilesThatMayBeOnTheirWayIntoAStatusKeepTheirGrace(t *testing.T) {
	old := controllertest.LargeSource()
	for name, doubt := range map[string]func(*controllertest.Fixture, contract.ObjectRef, contract.Record){
		"fetched again": func(f *controllertest.Fixture, ref contract.ObjectRef, _ contract.Record) { f.Put(ref, old) },
		"a run may fall back on them": func(f *controllertest.Fixture, ref contract.ObjectRef, r contract.Record) {
			r.Current, r.Status.Phase = &contract.Run{}, contract.PhaseStalled
			f.SetRecord(ref, r)
		},
		"the status lags": func(f *controllertest.Fixture, ref contract.ObjectRef, r contract.Record) {
			f.Deliver(ref, contract.Change{Inputs: r.Fetched.Change.Inputs, Source: "source-newer"})
		},
		"a rollout fetches too": func(f *controllertest.Fixture, ref contract.ObjectRef, _ contract.Record) {
			pinned := rollout.Promotions{Pins: []rollout.Pin{{}}}.Status(ref.UID)
			require.NoError(t, f.Status.WritePromotions(t.Context(), f.Live(ref), pinned))
		},
	} {
		f := controllertest.New(t)
		ref := f.Create("app")
		first := f.Deploy(ref, old)
		doubt(f, ref, f.Deploy(ref, controllertest.LargeSource()))
		require.NoError(t, f.Collector.CollectAll(t.Context()))
		assert.NoError(t, opens(t, f, ref, first.Deployed.DestroyFiles), name)
	}
}

func TestAFetchDuringACollectionKeepsItsFiles(t *testing.T) {
	f, old := controllertest.New(t), controllertest.LargeSource()
	ref := f.Create("app")
	f.Deploy(ref, old)
	f.Deploy(ref, controllertest.LargeSource())

	// The fetch comes after the collector has listed the Secrets, and just before its first delete.
	var reverted string
	var stop func()
	stop = f.BeforeWrites(func(client.Object) error {
		stop()
		reverted = f.Put(ref, old)
		return nil
	})
	require.NoError(t, f.Collector.Collect(t.Context(), ref))
	require.NotEmpty(t, reverted, "the collector tried to delete nothing")
	assert.NoError(t, opens(t, f, ref, reverted))
}

func TestASharedSourceOutlivesOnlyAnOrphan(t *testing.T) {
	f, files := controllertest.New(t), controllertest.LargeSource()
	orphaned, destroyed := f.Create("orphaned"), f.Create("destroyed")
	left := f.Deploy(orphaned, files)
	f.Deploy(destroyed, files)
	f.ForceFinalize(orphaned)
	f.FinalizeDestroyed(destroyed)
	f.Collector.Grace = 0
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	require.NoError(t, opens(t, f, orphaned, left.Deployed.DestroyFiles))

	f.Collector.Grace = time.Hour
	require.NoError(t, f.Cluster.Delete(t.Context(), new(f.OnlyOrphan().OrphanRecord)))
	require.NoError(t, f.Collector.Collect(t.Context(), orphaned))
	assert.Zero(t, sharedSources(t, f))
}

func TestTheLastObjectToGoTakesASharedSourceAtOnce(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	f.Deploy(ref, controllertest.LargeSource())
	require.Equal(t, 1, sharedSources(t, f))
	f.FinalizeDestroyed(ref)
	assert.Zero(t, sharedSources(t, f))
}

func TestPressureEndsTheGraceOfAnUnnamedSource(t *testing.T) {
	f := controllertest.New(t)
	own := &corev1.Secret{}
	own.Namespace, own.Name = f.Namespace, f.Put(f.Create("app"), controllertest.LargeSource())
	require.NoError(t, f.Cluster.Delete(t.Context(), own))
	left, err := f.Snapshots.List(t.Context(), f.Cluster, client.HasLabels{snapshot.SourceOfLabel})
	require.NoError(t, err)
	for _, secret := range left {
		f.Budget.Tally.Add(&secret)
	}

	require.NoError(t, f.Collector.CollectAll(t.Context()))
	assert.Equal(t, 1, sharedSources(t, f))
	f.Budget.Limit = f.Budget.Tally.Bytes()
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	assert.Zero(t, sharedSources(t, f))
}

func TestAnAttemptKeepsTheDeploymentThatItMayFallBackOn(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	first := f.Deploy(ref, controllertest.LargeSource())
	retry := f.Deploy(ref, controllertest.LargeSource())
	retry.Status.Phase, retry.Current = contract.PhaseStalled, &contract.Run{Fallback: &contract.Fallback{Deployed: first.Deployed}}
	f.SetRecord(ref, retry)
	f.Collector.Grace = 0
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	assert.NoError(t, opens(t, f, ref, first.Deployed.DestroyFiles))
}

func TestRestoredSecretsWaitForTheOrphanRecordThatNamesThem(t *testing.T) {
	f, gone := controllertest.New(t), contract.ObjectRef{Kind: "Terraform", Namespace: "team", Name: "app", UID: "gone"}
	retained := f.Put(gone, controllertest.LargeSource())
	restored, err := f.Snapshots.List(t.Context(), f.Cluster, client.HasLabels{snapshot.SourceOfLabel})
	require.NoError(t, err)
	for _, secret := range restored {
		f.Budget.Tally.Add(&secret)
	}
	f.Budget.Limit = 1 // A full budget is no reason to lose them.
	require.Greater(t, f.Budget.Tally.Bytes(), f.Budget.Limit)
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	require.NoError(t, opens(t, f, gone, retained))
	f.Collector.Grace = 0
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	assert.Error(t, opens(t, f, gone, retained))
}
