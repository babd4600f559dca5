package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func TestALongRetryIntervalHoldsNoNamespace(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", harness.Things{"a": "1"}.Module(), func(spec *terraformv1.TerraformSpec) { spec.RetryInterval = "1h" })
	w.AwaitReady("terraform/app")
	w.Cloud.Fail(localcloud.Delete, "a", "no account")

	w.Run("kubectl", "delete", "namespace", w.Namespace, "--wait=false")
	w.AwaitGone("terraform/app")
	require.Len(t, w.Orphans(), 1)
	assert.Equal(t, "NamespaceTerminating", w.Orphans()[0].Spec.Reason)
}
