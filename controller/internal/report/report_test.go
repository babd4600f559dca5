package report_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/report"
	"holdfast.dev/holdfast/internal/contract"
)

var errEtcd = apierrors.NewInternalError(errors.New("etcdserver: leader changed"))

func TestARecordReplacesOnlyTheVersionThatItsWorkflowExpects(t *testing.T) {
	f := controllertest.New(t)
	ref, ctx := f.Create("app"), t.Context()
	first := f.NextReport(ref, contract.Record{SucceededRevision: "1"})
	for range 2 {
		reply, err := f.Report.Report(ctx, first)
		require.NoError(t, err)
		assert.Equal(t, contract.Reply{Granted: true, Stored: first.Record.Version()}, reply)
	}

	for _, sequence := range []int64{1, 9} {
		restored := first
		restored.Record.Sequence, restored.Record.SucceededRevision = sequence, "of an older Temporal"
		require.ErrorIs(t, controllertest.Err(f.Report.Report(ctx, restored)), report.ErrBehind)
	}

	ahead := f.NextReport(ref, contract.Record{})
	ahead.After.Sequence, ahead.Record.Sequence = 5, 6
	reply, err := f.Report.Report(ctx, ahead)
	require.NoError(t, err)
	assert.Equal(t, "1", reply.Older.SucceededRevision)
	assert.Equal(t, "1", f.Live(ref).Record.SucceededRevision)
}

func TestARefusedRecordOfABackupsStackIsReported(t *testing.T) {
	f := controllertest.New(t)
	ref, own := f.Create("app"), controllertest.Deployment("prod")
	own.Confirmed = true
	request := f.NextReport(ref, contract.Record{Deployed: own})
	f.SetRawRecord(ref, []byte(`{"format":2,"uid":"old","sequence":9,"deployed":{"identity":{"backend":"s3://state","stack":"dev"}}}`))
	lift := f.BeforeWrites(func(o client.Object) error {
		if _, isRecord := o.(*holdfastv1.OrphanRecord); isRecord {
			return errEtcd
		}
		return nil
	})
	reply, err := f.Report.Report(t.Context(), request)
	require.NoError(t, err)
	require.NotNil(t, reply.Refusal)
	assert.Equal(t, request.After, reply.Stored, "the workflow must not take the backup's status as seen")

	lift()
	reply, err = f.Report.Report(t.Context(), request)
	require.NoError(t, err)
	assert.NotNil(t, reply.Older)
	assert.Equal(t, []string{"dev"}, f.OrphanedStacks())
}
