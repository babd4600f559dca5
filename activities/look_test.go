package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fetch"
)

func TestAFetchSaysThatItsSourceIsOverTheBudget(t *testing.T) {
	store := &snapshot.Store{Client: fake.NewFakeClient(), Namespace: "system", MaxBytes: snapshot.DefaultMaxBytes}
	_, err := snapshot.EnsureKey(t.Context(), store.Client, store.Namespace, nil)
	require.NoError(t, err)
	require.NoError(t, store.PublishBudget(t.Context(), 1, snapshot.NewTally()))

	a, files := &Activities{Snapshots: store}, make([]byte, 100<<10)
	result := a.storeFetched(t.Context(), contract.FetchRequest{Object: contract.ObjectRef{Namespace: "team", UID: "uid"}}, runner.Result{
		Result:   contract.Result{Outcome: contract.Succeeded, Fetched: &contract.Fetched{Retention: contract.RetainedAll}},
		Retained: &snapshot.Retained{Archive: files}, KeptSource: &snapshot.Source{Location: fetch.Location{Archive: files}},
	})
	require.Equal(t, contract.Succeeded, result.Outcome)
	assert.Equal(t, contract.RetainedOverBudget, result.Fetched.Retention)
	assert.Empty(t, result.Fetched.ArtifactSnapshot)
	assert.True(t, result.OverBudget)
}
