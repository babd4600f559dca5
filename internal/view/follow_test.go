package view_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestFollowPollsThroughAnOutageWithoutAWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Running))
		o := c.Get("app")
		c.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) { return true, nil, errForbidden })
		gets := 0
		c.PrependReactor("get", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			gets++
			return gets == 2 || gets == 3, nil, apierrors.NewServiceUnavailable("down")
		})
		reader := c.Reader()
		outages, visits := 0, 0
		reader.OnOutage = func(error) { outages++ }
		require.NoError(t, reader.FollowObject(t.Context(), o, func(*view.Object) (bool, error) {
			visits++
			return visits == 2, nil
		}))
		assert.Equal(t, 4, gets)
		assert.Equal(t, 1, outages)
	})
}

func TestHowFollowEnds(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*viewtest.Cluster, *view.Object)
		want    error
	}{
		"timed out": {func(*viewtest.Cluster, *view.Object) {}, view.ErrGaveUp},
		"deleted":   {func(c *viewtest.Cluster, _ *view.Object) { c.ThenGoes() }, view.ErrGone},
		"replaced":  {func(_ *viewtest.Cluster, o *view.Object) { o.UID = "earlier" }, view.ErrGone},
		"forbidden": {func(c *viewtest.Cluster, _ *view.Object) { c.Refuse("*", errForbidden) }, errForbidden},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Running))
			o := c.Get("app")
			test.arrange(c, o)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			assert.ErrorIs(t, c.Reader().FollowObject(ctx, o, func(*view.Object) (bool, error) { return false, nil }), test.want, name)
		})
	}
}
