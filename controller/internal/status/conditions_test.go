package status_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func lack(t *testing.T, f *controllertest.Fixture, ref contract.ObjectRef) metav1.Condition {
	t.Helper()
	return ptr.Deref(meta.FindStatusCondition(*f.Live(ref).Adapter.Conditions(), holdfastv1.DestroyNeedsSourceCondition), metav1.Condition{})
}

func TestTheConditionFollowsWhatIsDeployed(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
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
		require.NoError(t, controllertest.Err(f.Report.Report(t.Context(), f.NextReport(ref, record))))
		assert.Equal(t, test.reason, lack(t, f, ref).Reason, test.retention)
		assert.Contains(t, lack(t, f, ref).Message, test.cure)
	}
}

func TestTheConditionGoesWhenNoDestroyIsAskedFor(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	f.SetRecord(ref, contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{Retention: contract.RetainedNothing}}})
	require.NoError(t, f.Status.Show(t.Context(), f.Live(ref), nil))
	require.NotZero(t, lack(t, f, ref))

	tf, ok := f.Live(ref).Resource.(*terraformv1.Terraform)
	require.True(t, ok)
	tf.Spec.DestroyResourcesOnDeletion = false
	require.NoError(t, f.Cluster.Update(t.Context(), tf))
	require.NoError(t, f.Status.Show(t.Context(), f.Live(ref), nil))
	assert.Zero(t, lack(t, f, ref))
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
		f := controllertest.New(t)
		ref := f.Create("app")
		f.SetRecord(ref, contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{
			Change: contract.Change{Source: f.Put(ref, &snapshot.Source{Local: test.local})}, Runtime: test.runtime, DestroyFiles: f.Put(ref, &test.retained),
		}}})
		require.NoError(t, f.Status.Show(t.Context(), f.Live(ref), nil))
		assert.Equal(t, test.reason, lack(t, f, ref).Reason, name)

		version := f.Live(ref).Resource.GetResourceVersion()
		require.NoError(t, f.Status.Show(t.Context(), f.Live(ref), nil))
		assert.Equal(t, version, f.Live(ref).Resource.GetResourceVersion(), name)
	}
}
