package request

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestDestroyOrphan(t *testing.T) {
	orphan := viewtest.OrphanRecord("Left.")
	c := viewtest.NewCluster(t, orphan)
	c.ThenGoes()
	r := Client{Reader: c.Reader()}.DestroyOrphan(orphan, true)
	require.NoError(t, r.Send(t.Context()))
	require.Len(t, c.Writes(), 1)
	assert.Contains(t, c.Writes()[0], `"`+holdfastv1.DestroyInputsAnnotation+`":"`+holdfastv1.CurrentInputs+`"`)
	answer, err := r.Await(t.Context())
	require.NoError(t, err)
	assert.Equal(t, OrphanDestroyed, answer.Outcome)
}

func TestDestroyOrphanJoinsAPendingDestroy(t *testing.T) {
	orphan := viewtest.OrphanRecord("Left.")
	orphan.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "earlier"}
	c := viewtest.NewCluster(t, orphan)
	r := Client{Reader: c.Reader()}.DestroyOrphan(orphan, false)
	require.NoError(t, r.Send(t.Context()))
	assert.Empty(t, c.Writes())

	orphan.Status = holdfastv1.OrphanRecordStatus{HandledRequest: "earlier", Message: "Refused: it has an owner."}
	c.ThenBecomes(orphan)
	_, err := r.Await(t.Context())
	assert.Equal(t, NotDestroyed, view.CodeOf(err))
	assert.ErrorContains(t, err, "it has an owner")
}

func TestRestoreNeedsACopyOfTheState(t *testing.T) {
	for _, name := range []string{"", "state-gone"} {
		orphan := viewtest.OrphanRecord("Left.")
		orphan.Spec.StateCopy = name
		_, err := PrepareRestore(t.Context(), fake.NewFakeClient(), orphan)
		assert.Equal(t, view.NoStateCopy, view.CodeOf(err))
	}
}
