package operationview_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/operationview"
)

func TestBackupsAreReadOnlyFromTheOperatorsNamespace(t *testing.T) {
	cluster, state := fake.NewFakeClient(), snapshot.Compress([]byte("{}"))
	put := func(in, of string) string {
		request := contract.RunRequest{Object: contract.ObjectRef{Namespace: of, UID: in + of}, StackOperation: &contract.StackOperation{Name: "op"}}
		name, err := statecopy.Store{Client: cluster, Namespace: in}.PutBackup(t.Context(), request, state, time.Now())
		require.NoError(t, err)
		return name
	}
	genuine, forged := put("system", "team"), put("team", "team")
	put("system", "other")

	store := statecopy.Store{Client: cluster, Namespace: "system"}
	backups, err := operationview.Backups(t.Context(), store, "team")
	require.NoError(t, err)
	require.Len(t, backups, 1)
	assert.Equal(t, genuine, backups[0].Name)
	read, err := operationview.BackedUpState(t.Context(), store, genuine)
	require.NoError(t, err)
	assert.Equal(t, state, read)
	_, err = operationview.BackedUpState(t.Context(), store, forged)
	assert.Equal(t, operationview.NoSuchBackup, view.CodeOf(err))
}
