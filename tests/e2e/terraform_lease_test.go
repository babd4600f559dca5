package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
)

// A CLI that is killed in its first init leaves a Lease and no state, and force-unlock then fails as init does.
func TestTerraformLeaseFromBeforeItsStateIsOverriddenByItsID(t *testing.T) {
	w := harness.Shared(t)
	for _, workspace := range []string{"default", "blue"} {
		id := "of-" + workspace
		lease := &coordinationv1.Lease{ObjectMeta: w.Meta("lock-tfstate-" + workspace + "-app"), Spec: coordinationv1.LeaseSpec{HolderIdentity: &id}}
		lease.Annotations = map[string]string{
			"app.terraform.io/lock-info": fmt.Sprintf(`{"ID": %q, "Who": "ann@%s", "Created": "2020-01-02T03:04:05Z"}`, id, workspace),
		}
		w.Put(lease, func() {})
	}
	w.Terraform("app", things{"a": "1"}.Module(), func(s *tfSpec) { s.Workspace = "blue" })

	for _, workspace := range []string{"default", "blue"} {
		w.AwaitReason(tfApp, "LockHeld", "ann@"+workspace)
		assert.Equal(t, "of-"+workspace, w.GetTerraform("app").Status.Lock.Pending)
		w.Annotate(tfApp, holdfastv1.UnlockAnnotation, workspace)
	}
	w.AwaitValue(tfApp, "a", "1")
}
