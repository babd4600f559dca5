package waitview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
	"holdfast.dev/holdfast/internal/view/waitview"
)

func TestTreesMarkRepeatsAndCycles(t *testing.T) {
	c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Needs("db", "net")), viewtest.Stack("db", viewtest.Ready, viewtest.Needs("net", "typo")), viewtest.Stack("net", viewtest.Ready), viewtest.Stack("x", viewtest.Ready, viewtest.Needs("x")))
	listing, err := c.Reader().List(t.Context(), view.Scope{})
	require.NoError(t, err)
	trees := waitview.Trees(t.Context(), c.Reader(), listing.Objects, waitview.TreeOptions{})
	require.Len(t, trees, 2)
	assert.Equal(t, view.PhaseMissing, trees[0].Children[0].Children[1].Phase)
	assert.True(t, trees[0].Children[1].Repeated)
	assert.False(t, trees[0].Children[1].Cycle)
	assert.True(t, trees[1].Children[0].Cycle)

	trees = waitview.Trees(t.Context(), c.Reader(), listing.Objects, waitview.TreeOptions{Top: c.Get("net"), Dependents: true})
	require.Len(t, trees, 1)
	assert.Len(t, trees[0].Children, 2)
}
