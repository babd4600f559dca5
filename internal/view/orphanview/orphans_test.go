package orphanview_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"holdfast.dev/holdfast/internal/view/orphanview"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestOrphansAreFoundWithRightsInOneNamespace(t *testing.T) {
	c := viewtest.NewCluster(t, viewtest.OrphanRecord("Left."))
	for namespace, want := range map[string]int{"": 1, "team": 1, "operator": 1, "other": 0} {
		listing, err := orphanview.List(t.Context(), c.Reader(), orphanview.Query{Namespace: namespace})
		require.NoError(t, err)
		assert.Len(t, listing.Records, want, namespace)
	}

	errForbidden := apierrors.NewForbidden(orphanview.Resource.GroupResource(), "", errors.New("no"))
	c.PrependReactor("list", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() != "operator", nil, errForbidden
	})
	listing, err := orphanview.List(t.Context(), c.Reader(), orphanview.Query{Fallback: "operator"})
	require.NoError(t, err)
	assert.True(t, listing.OnlyFallback)
	assert.Len(t, listing.Records, 1)
	_, err = orphanview.List(t.Context(), c.Reader(), orphanview.Query{Fallback: "team"})
	assert.ErrorIs(t, err, errForbidden)
}
