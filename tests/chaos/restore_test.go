package chaos

import (
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/devenv"
)

// backUp copies a store, and returns what puts the copy back.
func (c *trial) backUp(r restore) (putBack func()) {
	var act func()
	switch r {
	case olderTemporal:
		backup, err := c.BackUpTemporal()
		require.NoError(c.t, err)
		act = func() { require.NoError(c.t, backup.Restore(c.t.Context())) }
	case olderStatuses:
		saved := c.Objects()
		act = func() {
			for _, object := range saved {
				c.putStatusBack(object)
			}
		}
	case lostSnapshots:
		act = func() {
			var snapshots corev1.SecretList
			require.NoError(c.t, c.Client.List(c.t.Context(), &snapshots, client.InNamespace(devenv.Namespace), client.MatchingFields{"type": "holdfast.dev/snapshot"}))
			for _, secret := range snapshots.Items {
				c.lost = append(c.lost, secret.Name)
				require.NoError(c.t, client.IgnoreNotFound(c.Client.Delete(c.t.Context(), &secret)))
			}
		}
	default:
		return func() {}
	}
	return func() {
		c.restored++
		c.t.Logf("restore %d: %s", c.restored, r)
		act()
	}
}

func (c *trial) putStatusBack(saved unstructured.Unstructured) {
	require.NoError(c.t, client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := saved.DeepCopy()
		if err := c.Client.Get(c.t.Context(), client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		live.Object["status"] = saved.Object["status"]
		return c.Client.Status().Update(c.t.Context(), live)
	})))
}
