package retention_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestASnapshotIsLostWithItsSharedSource(t *testing.T) {
	f := controllertest.New(t)
	retained := f.Put(f.Create("app"), controllertest.LargeSource())
	lost, err := f.Retention.Lost(t.Context(), retained, "", "inputs-gone")
	require.NoError(t, err)
	assert.Equal(t, []string{"inputs-gone"}, lost)

	require.NoError(t, f.Cluster.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(f.Namespace), client.HasLabels{snapshot.SourceOfLabel}))
	lost, err = f.Retention.Lost(t.Context(), retained)
	require.NoError(t, err)
	assert.Equal(t, []string{retained}, lost)
}
