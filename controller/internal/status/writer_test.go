package status_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestAnObjectThatIsTooLargeGivesUpItsOutputsUntilItIsNot(t *testing.T) {
	f := controllertest.New(t)
	ref, ctx := f.Create("app"), t.Context()
	record := contract.Record{Outputs: f.Put(ref, &snapshot.Outputs{"url": {}})}
	outputs := func(o client.Object) []string { return o.(*terraformv1.Terraform).Status.AvailableOutputs }
	lift := f.BeforeWrites(func(o client.Object) error {
		if len(outputs(o)) > 0 {
			return apierrors.NewInternalError(errors.New("etcdserver: request is too large"))
		}
		return nil
	})
	require.NoError(t, controllertest.Err(f.Report.Report(ctx, f.NextReport(ref, record))))
	assert.Equal(t, record.Outputs, f.Live(ref).Record.Outputs)
	assert.True(t, meta.IsStatusConditionTrue(*f.Live(ref).Adapter.Conditions(), holdfastv1.OutputsOmittedCondition))

	lift()
	require.NoError(t, controllertest.Err(f.Report.Report(ctx, f.NextReport(ref, record))))
	assert.Equal(t, []string{"url"}, outputs(f.Live(ref).Resource))
	assert.False(t, meta.IsStatusConditionTrue(*f.Live(ref).Adapter.Conditions(), holdfastv1.OutputsOmittedCondition))
}
