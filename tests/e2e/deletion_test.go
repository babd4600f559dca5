package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// awaitOrphaned waits for the object to go, and returns the record that it left.
func awaitOrphaned(t *testing.T, w *harness.World, name, reason string) holdfastv1.OrphanRecord {
	t.Helper()
	w.AwaitGone(name)
	records := slices.DeleteFunc(w.Orphans(), func(record holdfastv1.OrphanRecord) bool { return record.Spec.Object.Name != name })
	require.Len(t, records, 1)
	assert.Equal(t, reason, records[0].Spec.Reason)
	return records[0]
}

// deployGraph deploys stacks, each with one thing of its own name, and its prerequisites.
func deployGraph(w *harness.World, graph map[string][]string) {
	for name, prerequisites := range graph {
		w.Program(name, things{name: "a"})
		w.Stack(name, needs(prerequisites...))
	}
	for name := range graph {
		w.AwaitReady(name)
	}
}

func TestDiamondIsDestroyedLeavesFirst(t *testing.T) {
	w := harness.Shared(t)
	deployGraph(w, map[string][]string{"root": nil, "left": {"root"}, "right": {"root"}, "leaf": {"left", "right"}})
	gate := w.Cloud.Hold(localcloud.Delete, "leaf")
	w.Delete("root", "right", "leaf", "left")
	w.AwaitGate(gate)
	w.AwaitReason("root", "WaitingForDependents", "/left", "/right")
	w.AwaitReason("left", "WaitingForDependents", "/leaf")
	w.AwaitReason("right", "WaitingForDependents", "/leaf")
	gate.Release()

	w.AwaitNoTrace("leaf", "left", "right", "root")
	deletes := w.Writes()[4:]
	require.Len(t, deletes, 4)
	assert.Equal(t, []string{"delete leaf", "delete root"}, []string{deletes[0], deletes[3]})
	w.Replay("root")
}

func TestWaitForDependentsEnds(t *testing.T) {
	t.Parallel()
	waiting := func(t *testing.T) *harness.World {
		w := harness.Shared(t)
		deployGraph(w, map[string][]string{"parent": nil, "child": {"parent"}})
		w.Delete("parent")
		w.AwaitReason("parent", "WaitingForDependents", "/child")
		return w
	}
	t.Run("when the dependency is dropped", func(t *testing.T) {
		w := waiting(t)
		w.Edit("child", func(s *spec) { s.Prerequisites = nil })
		w.AwaitGone("parent")
		assert.Equal(t, []string{"child"}, w.Names())
	})
	t.Run("at the timeout", func(t *testing.T) {
		w := waiting(t)
		w.Edit("parent", func(s *spec) { s.FinalizeTimeout = "1s" })
		assert.Contains(t, awaitOrphaned(t, w, "parent", "FinalizeTimeout").Spec.Message, "/child")
		assert.Equal(t, []string{"child", "parent"}, w.Names())
	})
	t.Run("when an orphaned dependent is destroyed", func(t *testing.T) {
		w := waiting(t)
		w.Edit("child", func(s *spec) { s.Suspend = true })
		w.Delete("child")
		record := awaitOrphaned(t, w, "child", "Suspended")
		w.AwaitReason("parent", "WaitingForDependents", record.Name)
		assert.Equal(t, []string{"child", "parent"}, w.Names())

		w.Put(&record, func() { record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"} })
		w.AwaitNoTrace("parent", "child")
		assert.Equal(t, []string{"delete child", "delete parent"}, w.Writes()[2:])
		assert.Empty(t, w.Orphans())
	})
}

func TestEveryCascadeFinishes(t *testing.T) {
	w := harness.Shared(t)
	cascades := map[string][]string{"foreground": nil, "background": nil, "orphan": nil}
	deployGraph(w, cascades)
	for cascade := range cascades {
		w.Run("kubectl", "delete", "stack", cascade, "--cascade="+cascade, "--wait=false")
	}
	w.AwaitNoTrace("foreground", "background", "orphan")
	assert.Empty(t, w.Names())
}

func TestDeleteDuringAnUpdateAndRecreate(t *testing.T) {
	w := harness.Shared(t)
	run := holdRuns(w, map[string]localcloud.Op{"app": localcloud.Create})["app"]
	w.Delete("app")
	w.AwaitReason("app", "StackProcessing", "The deletion goes on when this run has ended")
	w.Program("app", things{"other": "a"})
	run.gate.Release()

	w.Await("the name to be free", func() error { return w.Client.Create(t.Context(), w.NewStack("app")) })
	w.AwaitRuns("app", 1)
	assert.Equal(t, []string{"create app_1", "create app_2", "delete app_2", "delete app_1", "create other"}, w.Writes())
	w.Replay("app")
}

func TestForcedOutAndRecreatedDuringARun(t *testing.T) {
	w := harness.Shared(t)
	run := holdRuns(w, map[string]localcloud.Op{"app": localcloud.Create})["app"]
	w.Delete("app")
	w.Annotate("app", holdfastv1.ForceFinalizeAnnotation, "now")
	record := awaitOrphaned(t, w, "app", "ForceFinalized")

	w.Stack("app")
	held := w.AwaitStatus("app", "to wait", func(s harness.Status) bool {
		return len(s.Conditions) > 1 && s.Conditions[1].Reason != "StackProcessing"
	})
	assert.Equal(t, "EarlierAttemptRunning", held.Conditions[1].Reason, "not every backend has a lock")
	run.gate.Release()
	w.AwaitRuns("app", 1)
	assert.Equal(t, []string{"create app_1", "create app_2"}, w.Writes())

	w.Put(&record, func() { record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"} })
	w.Await("the destroy to be refused", func() error { return harness.Unless(w.Orphans()[0].Status.Message != "", "it is not") })
	assert.Contains(t, w.Orphans()[0].Status.Message, "now owns the stack")
	assert.Equal(t, []string{"app_1", "app_2"}, w.Names())
}

func TestBrokenSpecIsStillDestroyed(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "a"})
	// One that is set before the deletion must not turn it into an orphan.
	w.Annotate("app", holdfastv1.ForceFinalizeAnnotation, "too early")
	w.AwaitEvent("app", "RequestIgnored", "before the object was deleted")
	w.Edit("app", func(s *spec) {
		s.ProgramRef.Name, s.Stack, s.Backend = "missing", "other", "nonsense"
		s.EnvRefs["LOCALCLOUD_ENDPOINT"] = harness.FromSecret("missing", "key")
	})
	w.AwaitStatus("app", "to stall", func(s harness.Status) bool { return !s.Ready() })
	w.Delete("app")
	w.AwaitNoTrace("app")
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
}

func TestDeletionsThatDestroyNothing(t *testing.T) {
	w := harness.Shared(t)
	w.Program("undeployed", things{"undeployed": "${no.such}"})
	w.Stack("undeployed")
	w.Stack("sourceless")
	deployGraph(w, map[string][]string{"kept": nil, "previewed": nil, "stripped": nil})
	w.AwaitEvent("undeployed", "StackUpdateFailure")
	w.AwaitReason("sourceless", "SourceUnavailable")
	w.Edit("kept", func(s *spec) { s.DestroyOnFinalize = false })
	w.Edit("previewed", func(s *spec) { s.Preview = true })
	w.Cloud.Fail(localcloud.Delete, "stripped", "")

	w.Delete("kept", "undeployed", "sourceless", "previewed", "stripped")
	w.AwaitReason("stripped", "RetryingAfterFailure")
	require.NoError(t, w.Client.Patch(t.Context(), w.Get("stripped"), client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":null}}`))))

	w.AwaitNoTrace("kept", "undeployed", "sourceless", "stripped")
	record := awaitOrphaned(t, w, "previewed", "PreviewOnly")
	assert.Len(t, w.Orphans(), 1)
	assert.NotEmpty(t, w.Kept("previewed"))
	require.NoError(t, w.Client.Delete(t.Context(), &record))
	w.AwaitNoTrace("previewed")
	assert.Equal(t, []string{"kept", "previewed", "stripped"}, w.Names())
	w.ExcuseLoss() // Whoever removes a finalizer by hand asks for no record.
}

func TestDependentsInACycleDoNotWaitForEachOther(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("hen", things{"hen": "a"})
	w.Deploy("egg", things{"egg": "a"}, needs("hen"))
	// It needs no run, so nothing holds the cycle back from being recorded.
	w.Edit("hen", needs("egg"))
	w.AwaitReady("hen")

	w.Run("kubectl", "delete", "stack/hen", "stack/egg")
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
}

// Pulumi has a provider's config in the state, and only the program tells it of another.
func TestADestroyUsesAProvidersRotatedConfig(t *testing.T) {
	w := harness.Shared(t)
	rotate := func(token string) {
		w.Cloud.RequireToken(token)
		w.Secret("cloud", map[string]string{"token": token})
	}
	rotate("the-first-token")
	w.Deploy("app", things{"a": "1"}, func(s *spec) {
		s.SecretsRef = map[string]pulumiv1.ResourceRef{"localcloud:token": harness.FromSecret("cloud", "token")}
	})
	w.Cloud.RequireToken("the-second-token")
	w.Delete("app")
	w.AwaitReason("app", "RetryingAfterFailure", "unauthorized")
	rotate("the-second-token")
	w.AwaitNoTrace("app")
	assert.Empty(t, w.Names())
}
