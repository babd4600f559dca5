package ownership_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

var inSecret = controllertest.InSecret("app")

func stateWith(resource string) []byte {
	return snapshot.Compress([]byte(`{"version": 4, "resources": [{"type": "` + resource + `", "instances": [{}]}]}`))
}

func keeping(tf *terraformv1.Terraform) { tf.Spec.DestroyResourcesOnDeletion = false }

func takingOver(tf *terraformv1.Terraform) {
	tf.Annotations = map[string]string{holdfastv1.TakeOverAnnotation: controllertest.Namespace}
}

func stateSecret(f *controllertest.Fixture) *corev1.Secret {
	at, _ := f.States.Locate(contract.ObjectRef{Kind: "Terraform", Namespace: controllertest.Namespace}, inSecret)
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: controllertest.Namespace, Name: at.Name}}
}

func writeState(t *testing.T, f *controllertest.Fixture, state []byte) {
	secret := stateSecret(f)
	require.NoError(t, controllertest.Err(controllerutil.CreateOrUpdate(t.Context(), f.Cluster, secret, func() error {
		secret.Data = map[string][]byte{"tfstate": state}
		return nil
	})))
}

// leaveStateInSecret finalizes an object that keeps its resources, and whose state lies beside it.
func leaveStateInSecret(t *testing.T, f *controllertest.Fixture) {
	ref := f.Create("app", keeping)
	f.SetRecord(ref, owning(inSecret))
	writeState(t, f, stateWith("thing"))
	f.ForceFinalize(ref)
}

// recreateNamespace deletes the namespace with any state in it, and makes a new one of that name.
func recreateNamespace(t *testing.T, f *controllertest.Fixture) {
	namespace := &corev1.Namespace{}
	require.NoError(t, f.Cluster.Get(t.Context(), client.ObjectKey{Name: controllertest.Namespace}, namespace))
	namespace.Finalizers = nil
	require.NoError(t, f.Cluster.Update(t.Context(), namespace))
	require.NoError(t, f.Cluster.Delete(t.Context(), namespace))
	require.NoError(t, client.IgnoreNotFound(f.Cluster.Delete(t.Context(), stateSecret(f))))
	require.NoError(t, f.Cluster.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: controllertest.Namespace}}))
}

func tryClaim(t *testing.T, f *controllertest.Fixture, ref contract.ObjectRef, identity contract.Identity) contract.Reply {
	commit := func() (contract.Reply, error) { return contract.Reply{Granted: true}, nil }
	reply, err := f.Ownership.Claim(t.Context(), f.Live(ref), identity, false, commit)
	require.NoError(t, err)
	return reply
}

func noteOn(t *testing.T, f *controllertest.Fixture, identity contract.Identity) *statecopy.Copy {
	note, err := f.States.Copies().Get(t.Context(), leftstack.Name(identity))
	require.NoError(t, err)
	return note
}

func TestANamespaceThatWasMadeAgainIsAnotherNamespace(t *testing.T) {
	f := controllertest.New(t)
	hasLeft()(t, f)
	recreateNamespace(t, f)
	assert.NotNil(t, tryClaim(t, f, f.Create("unasked"), shared).Left)
	assert.True(t, tryClaim(t, f, f.Create("asked", takingOver), shared).Granted)
}

func TestAnOrphanRecordWithoutANoteKeepsOtherNamespacesOff(t *testing.T) {
	f := controllertest.New(t)
	hasLeft(elsewhere)(t, f)
	require.NoError(t, f.States.Copies().Delete(t.Context(), leftstack.Name(shared)))
	assert.NotNil(t, tryClaim(t, f, f.Create("claimant"), shared).Left)
}

func TestANoteGoesOnlyWhenTheNextOwnerIsKnownToHaveDeployed(t *testing.T) {
	f := controllertest.New(t)
	hasLeft()(t, f)
	record := owning(shared)
	for _, confirmed := range []bool{false, true} {
		record.Deployed.Confirmed = confirmed
		require.NoError(t, f.Ownership.ConfirmTakeOver(t.Context(), record))
		assert.Equal(t, confirmed, noteOn(t, f, shared) == nil)
	}
}

func TestAnOrphanRecordsDestroySparesTheStateOfALaterObject(t *testing.T) {
	for uid, kept := range map[string]bool{"uid-app": false, "earlier": true} {
		f := controllertest.New(t)
		leaveStateInSecret(t, f)
		left := contract.Orphan{Deployment: *owning(inSecret).Deployed}
		destroyed := orphan.Decode(*orphan.New(f.Namespace, contract.ObjectRef{UID: uid}, left, 0))
		require.NoError(t, f.Ownership.OrphanDestroyed(t.Context(), destroyed))
		assert.Equal(t, kept, noteOn(t, f, inSecret) != nil, uid)
	}
}

func TestANoteFollowsOnlyAStateThatIsIntact(t *testing.T) {
	f, newer := controllertest.New(t), stateWith("newer")
	leaveStateInSecret(t, f)
	for _, state := range [][]byte{newer, stateWith("damaged")[:20]} {
		writeState(t, f, state)
		require.NoError(t, f.Ownership.FollowLeftStates(t.Context()))
		assert.Equal(t, newer, noteOn(t, f, inSecret).State)
	}
}

func TestNobodyTakesAStackOverUntilItsKeptStateIsBack(t *testing.T) {
	f := controllertest.New(t)
	leaveStateInSecret(t, f)
	recreateNamespace(t, f)
	require.NoError(t, f.Ownership.FollowLeftStates(t.Context()))
	claimant := f.Create("claimant", takingOver)
	reply := tryClaim(t, f, claimant, inSecret)
	require.NotNil(t, reply.Left)
	assert.Equal(t, f.OnlyOrphan().Name, reply.Left.KeptState)

	writeState(t, f, stateWith("another"))
	require.NoError(t, f.Ownership.FollowLeftStates(t.Context()))
	assert.Len(t, f.OrphanedStacks(), 1, "a state with other resources is not the one that was kept")

	writeState(t, f, stateWith("thing"))
	require.NoError(t, f.Ownership.FollowLeftStates(t.Context()))
	assert.Empty(t, f.OrphanedStacks())
	assert.True(t, tryClaim(t, f, claimant, inSecret).Granted)
}

func TestAKeptStateHasACopyWhereverItsMoveUnderAnOrphanRecordStops(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		leaveStateInSecret(t, f)
		recreateNamespace(t, f)
		return func() error { return f.Ownership.FollowLeftStates(t.Context()) }, func(bool) {
			f.Collector.Grace = 0
			require.NoError(t, f.Collector.CollectAll(t.Context()))
			require.NoError(t, f.Ownership.FollowLeftStates(t.Context()))
			record := f.OnlyOrphan()
			assert.Equal(t, contract.ReasonStateKept, record.Reason())
			kept, err := f.States.Copies().Get(t.Context(), record.Spec.StateCopy)
			require.NoError(t, err)
			require.NotNil(t, kept)
			assert.Equal(t, stateWith("thing"), kept.State)
		}
	})
}
