package fence

import (
	"cmp"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

func TestAnAttemptAsksItsPredecessorToStopAndWaitsOutItsGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, object := t.Context(), contract.ObjectRef{UID: "uid"}
		cluster := fake.NewFakeClient(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "node"},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
		store := &ledger.Store{Client: cluster, Namespace: "system"}
		place := ledger.Place{Node: "node", Namespace: "system", Pod: "deleted", PodUID: "deleted", GraceSeconds: 720}
		require.NoError(t, store.Grant(ctx, object, ledger.Permit{Ticket: "next"}))
		require.NoError(t, store.Update(ctx, object, func(l *ledger.Ledger) error {
			l.Attempts = []ledger.Attempt{{Ticket: "earlier", Place: place}}
			return nil
		}))
		var asked []ledger.Place
		fence := &Fence{
			Ledgers: store, Prover: &Prover{Cluster: cluster, Self: ledger.Place{PodUID: "ours", GraceSeconds: 60}},
			Abandon: func(_ context.Context, place ledger.Place) { asked = append(asked, place) },
		}
		open := func() *contract.Result {
			answer, err := fence.NewEntry(contract.RunRequest{Object: object, Ticket: "next"}, ledger.Place{}, false).Open(ctx, func(string) {})
			require.NoError(t, err)
			return answer
		}

		request := contract.RunRequest{Object: object, Ticket: "next"}
		assert.Nil(t, fence.KnownWait(ctx, request), "no attempt has missed the pod yet")
		assert.Contains(t, open().Message, "may run on until 2000-01-01T00:12:00Z")
		assert.Equal(t, []ledger.Place{place}, asked)
		time.Sleep(11 * time.Minute)
		assert.Equal(t, contract.Blocked, open().Outcome)
		assert.Equal(t, open(), fence.KnownWait(ctx, request))
		unlocked := request
		unlocked.LocksToBreak = []string{"earlier"}
		assert.Nil(t, fence.KnownWait(ctx, unlocked))
		time.Sleep(time.Minute)
		assert.Nil(t, fence.KnownWait(ctx, request))
		assert.Nil(t, open())
	})
}

func TestNoEngineFollowsALostAttemptThatMayHaveReachedAResource(t *testing.T) {
	lost := ledger.Attempt{Ticket: "lost", Run: "run", EndedAt: time.Now()}
	harmless, finished := lost, lost
	harmless.ReachedNoResource, finished.Result = true, &contract.Result{Outcome: contract.Succeeded}
	for name, test := range map[string]struct {
		attempts []ledger.Attempt
		answer   contract.Outcome
	}{
		"it left no result":      {[]ledger.Attempt{lost}, contract.Failed},
		"the ledger has lost it": {nil, contract.Failed},
		"it finished":            {[]ledger.Attempt{finished}, contract.Succeeded},
		"it reached no resource": {[]ledger.Attempt{harmless}, ""},
	} {
		ctx, request := t.Context(), contract.RunRequest{Object: contract.ObjectRef{UID: "uid"}, Run: "run", Ticket: "next", NotAfter: "lost"}
		store := &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}
		require.NoError(t, store.Grant(ctx, request.Object, ledger.Permit{Ticket: "next"}))
		require.NoError(t, store.Update(ctx, request.Object, func(l *ledger.Ledger) error {
			l.Attempts = test.attempts
			return nil
		}))
		answer, err := (&Fence{Ledgers: store}).NewEntry(request, ledger.Place{}, false).Open(ctx, func(string) {})
		require.NoError(t, err)
		assert.Equal(t, test.answer, cmp.Or(answer, &contract.Result{}).Outcome, name)
	}
}
