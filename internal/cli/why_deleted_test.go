package cli

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"holdfast.dev/holdfast/internal/view/orphanview"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestWhyOfADeletedObjectNamesItsOrphanRecord(t *testing.T) {
	orphan := viewtest.OrphanRecord("Its destroy failed.")
	orphan.Namespace = "holdfast-system"
	c := newCluster(t, orphan)
	assert.Regexp(t, "old was not found.*\nstack/old was deleted, and left the orphan record left; "+
		"see `holdfast orphans -n team`. Its destroy failed.\n$", c.expect(1, "why", "old"))
	for _, another := range [][]string{{"typo"}, {"tf/old"}, {"old", "-n", "other"}, {"old", "-n", "holdfast-system"}} {
		assert.NotContains(t, c.expect(1, append([]string{"why"}, another...)...), "orphan")
	}

	forbidden := apierrors.NewForbidden(orphanview.Resource.GroupResource(), "", errors.New("no"))
	c.PrependReactor("list", orphanview.Resource.Resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() != orphan.Namespace, nil, forbidden
	})
	assert.Contains(t, c.expect(1, "why", "stack/old"), "`holdfast orphans -n holdfast-system`")
	c.Refuse(orphanview.Resource.Resource, forbidden)
	assert.NotContains(t, c.expect(1, "why", "old"), "orphan")
}
