package observe_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// The id of some resources, such as a random password, is their secret.
func TestAnImportsIDTravelsInASnapshot(t *testing.T) {
	observe := func(id string) (*controllertest.Fixture, contract.Desired) {
		f := controllertest.New(t)
		o := withProgram(f, f.Create("app"), "")
		require.NoError(t, f.Cluster.Create(t.Context(), &holdfastv1.StackOperation{
			ObjectMeta: metav1.ObjectMeta{Namespace: o.Ref.Namespace, Name: "adopt"},
			Spec: holdfastv1.StackOperationSpec{
				StackRef: holdfastv1.StackRef{Kind: "Terraform", Name: "app", UID: o.Resource.GetUID()},
				Import:   &holdfastv1.Import{Resource: "random_password.db", ID: id},
			},
		}))
		desired := f.Observe(o)
		require.NotNil(t, desired.Operations.Next)
		return f, desired
	}
	f, desired := observe("hunter2")
	sent, err := json.Marshal(desired)
	require.NoError(t, err)
	assert.NotContains(t, string(sent), "hunter2")

	_, other := observe("hunter3")
	assert.Equal(t, other.Operations.Next.Key(), desired.Operations.Next.Key(), "the key has no secret, so a guess could be checked against it")

	var stored snapshot.Import
	require.NoError(t, f.Snapshots.Get(t.Context(), desired.Object, desired.Operations.Next.ImportSnapshot, &stored))
	assert.Equal(t, "hunter2", stored.ID)
	assert.Contains(t, desired.Snapshots(), desired.Operations.Next.ImportSnapshot, "or it would be collected while the operation waits")
}
