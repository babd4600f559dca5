package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

func TestFailedDestroyThatSawResourcesDidNotEmptyTheState(t *testing.T) {
	for _, populated := range []bool{true, false} {
		ledgers := &ledger.Store{Client: fake.NewClientBuilder().Build(), Namespace: "system"}
		own := &turn{Activities: &Activities{Ledgers: ledgers}, pids: []int{7}, request: contract.RunRequest{Object: contract.ObjectRef{UID: "uid"}, Ticket: "ticket"}}
		require.NoError(t, ledgers.Grant(t.Context(), own.request.Object, ledger.Permit{Ticket: "ticket"}))
		_, err := own.take(t.Context(), nil)
		require.NoError(t, err)
		own.end(t.Context(), contract.Result{Outcome: contract.Failed, ReachedResources: true, State: &contract.StateSummary{Populated: populated}})

		l, err := ledgers.Get(t.Context(), own.request.Object)
		require.NoError(t, err)
		l.Prune()
		assert.Equal(t, !populated, l.Attempts[0].MayHaveEmptied())
	}
}
