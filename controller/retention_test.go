package controller

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func (f fixture) lack(ref contract.ObjectRef) metav1.Condition {
	f.t.Helper()
	return ptr.Deref(meta.FindStatusCondition(*f.live(ref).Conditions(), holdfastv1.DestroyNeedsSourceCondition), metav1.Condition{})
}

func TestTheConditionFollowsWhatIsDeployed(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	for _, test := range []struct {
		retention    contract.Retention
		reason, cure string
	}{
		{contract.RetainedProject, "ProjectOnly", "--max-snapshot-bytes"},
		{contract.RetainedAll, "", ""},
		{contract.RetainedSmallFiles, "SmallFilesOnly", "--max-snapshot-bytes"},
		{contract.RetainedNothing, "NothingRetained", "--max-snapshot-bytes"},
		{contract.RetainedOverBudget, "OverBudget", "--snapshot-budget-bytes"},
		{contract.RetainedInPod, "", ""},
	} {
		record := contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{Retention: test.retention}}}
		require.NoError(t, second(f.report(t.Context(), f.next(ref, record))))
		assert.Equal(t, test.reason, f.lack(ref).Reason, test.retention)
		assert.Contains(t, f.lack(ref).Message, test.cure)
	}
}

func TestTheConditionGoesWhenNoDestroyIsAskedFor(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	f.writeRecord(ref, contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{Retention: contract.RetainedNothing}}})
	require.NoError(t, f.overlay(t.Context(), f.live(ref), nil))
	require.NotZero(t, f.lack(ref))

	object, ok := f.live(ref).object.(*terraformv1.Terraform)
	require.True(t, ok)
	object.Spec.DestroyResourcesOnDeletion = false
	require.NoError(t, f.cluster.Update(t.Context(), object))
	require.NoError(t, f.overlay(t.Context(), f.live(ref), nil))
	assert.Zero(t, f.lack(ref))
}

func TestWhat010DeployedGetsTheConditionInOneWrite(t *testing.T) {
	pack := func(names ...string) []byte {
		files := map[string][]byte{}
		for _, name := range names {
			files[name] = []byte("content")
		}
		archive, err := tarball.PackFiles(files)
		require.NoError(t, err)
		return archive
	}
	stub := pack("infra/Pulumi.yaml", "infra/Pulumi.dev.yaml")
	for name, test := range map[string]struct {
		runtime, local string
		retained       snapshot.Retained
		reason         string
	}{
		"a stub of a Node project":    {runtime: "nodejs", retained: snapshot.Retained{Archive: stub}, reason: "SettingsOnly"},
		"a stub of a YAML project":    {runtime: "yaml", retained: snapshot.Retained{Archive: stub}},
		"a project with runProgram":   {runtime: "nodejs", retained: snapshot.Retained{Archive: pack("Pulumi.yaml", "index.ts")}},
		"a project in the pod":        {runtime: "nodejs", local: "/app", retained: snapshot.Retained{Archive: stub}},
		"a whole module":              {retained: snapshot.Retained{Archive: pack("main.tf")}},
		"a module that was too large": {retained: snapshot.Retained{Archive: pack(), Refetch: true}, reason: "NothingRetained"},
	} {
		f := newFixture(t)
		ref := f.create("app")
		f.writeRecord(ref, contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{
			Change: contract.Change{Source: f.put(ref, &snapshot.Source{Local: test.local})}, Runtime: test.runtime, DestroyFiles: f.put(ref, &test.retained),
		}}})
		require.NoError(t, f.overlay(t.Context(), f.live(ref), nil))
		assert.Equal(t, test.reason, f.lack(ref).Reason, name)

		version := f.live(ref).object.GetResourceVersion()
		require.NoError(t, f.overlay(t.Context(), f.live(ref), nil))
		assert.Equal(t, version, f.live(ref).object.GetResourceVersion(), name)
	}
}

func TestAnOrphanRecordSaysWhatItsDestroyWouldLack(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	record := f.deploy(ref, &snapshot.Retained{})
	record.Deployed.Retention = contract.RetainedOverBudget
	f.writeRecord(ref, record)
	f.forceFinalize(ref)
	assert.Contains(t, f.onlyOrphan().Spec.Message, "used up their budget. A destroy fetches the revision v1 again")
}

func TestAnOrphanRecordOf010SaysItInItsStatus(t *testing.T) {
	f := newFixture(t)
	owner := f.create("app")
	deployment, err := json.Marshal(contract.OrphanDeployment{Format: 1, Deployment: contract.Deployment{Fetched: contract.Fetched{
		DestroyFiles: f.put(owner, &snapshot.Retained{Refetch: true}),
	}}})
	require.NoError(t, err)
	record := &holdfastv1.OrphanRecord{ObjectMeta: f.orphanMeta(owner, contract.Identity{})}
	record.Spec.Object, record.Spec.Message, record.Spec.Deployment.Raw = holdfastv1.ObjectReference(owner), "It was suspended.", deployment
	require.NoError(t, f.cluster.Create(t.Context(), record))

	require.NoError(t, f.explainLegacyOrphans(t.Context()))
	explained := f.onlyOrphan()
	assert.Contains(t, explained.Status.Message, "It was suspended. Nothing of the source is retained")
	require.NoError(t, f.explainLegacyOrphans(t.Context()))
	assert.Equal(t, explained.ResourceVersion, f.onlyOrphan().ResourceVersion)
}
