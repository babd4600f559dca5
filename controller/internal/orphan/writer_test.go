package orphan_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

func TestAnOrphanRecordOf010SaysItInItsStatus(t *testing.T) {
	f := controllertest.New(t)
	owner := f.Create("app")
	deployment, err := json.Marshal(contract.OrphanDeployment{Format: 1, Deployment: contract.Deployment{Fetched: contract.Fetched{
		DestroyFiles: f.Put(owner, &snapshot.Retained{Refetch: true}),
	}}})
	require.NoError(t, err)
	record := &holdfastv1.OrphanRecord{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: orphan.Name(owner, contract.Identity{})}}
	record.Spec.Object, record.Spec.Message, record.Spec.Deployment.Raw = holdfastv1.ObjectReference(owner), "It was suspended.", deployment
	require.NoError(t, f.Cluster.Create(t.Context(), record))

	require.NoError(t, f.Orphans.ExplainLegacy(t.Context()))
	explained := f.OnlyOrphan()
	assert.Contains(t, explained.Status.Message, "It was suspended. Nothing of the source is retained")
	require.NoError(t, f.Orphans.ExplainLegacy(t.Context()))
	assert.Equal(t, explained.ResourceVersion, f.OnlyOrphan().ResourceVersion)
}

func TestStoredNamesStay(t *testing.T) {
	owner := contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid"}
	identity := contract.Identity{Backend: "s3://state", Project: "app", Stack: "dev"}
	assert.Equal(t, "s3://state app dev", identity.Key())
	assert.Equal(t, "state-65d52cb228a8ba3a40b669af1d83b241", statecopy.Name(owner, identity))
	assert.Equal(t, "stack-team-app-65d52cb2", orphan.Name(owner, identity))
}
