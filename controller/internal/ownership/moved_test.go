package ownership_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestADestroyIsRuledOutOnlyIfANewerObjectManagesMostOfItsResources(t *testing.T) {
	for name, test := range map[string]struct {
		theirs    []string
		namespace string
		ruledOut  bool
	}{
		"all":                       {theirs: []string{"a", "b", "c", "d"}, ruledOut: true},
		"most":                      {theirs: []string{"a", "b", "c"}, ruledOut: true},
		"half":                      {theirs: []string{"a", "b", "x", "y"}},
		"all, in another namespace": {theirs: []string{"a", "b", "c", "d"}, namespace: "other"},
	} {
		f := controllertest.New(t)
		manage := func(ref contract.ObjectRef, ids []string) {
			record := owning(controllertest.Identity(ref.Name))
			record.Managed = f.Put(ref, snapshot.NewManaged(ids, nil))
			f.SetRecord(ref, record)
		}
		old := f.Create("old")
		manage(old, []string{"a", "b", "c", "d"})
		manage(f.Create("new", func(tf *terraformv1.Terraform) { tf.Namespace = cmp.Or(test.namespace, tf.Namespace) }), test.theirs)

		problem, err := f.Ownership.ManagedByAnother(t.Context(), f.Delete(old, nil))
		require.NoError(t, err)
		assert.Equal(t, test.ruledOut, problem != nil, name)
	}
}
