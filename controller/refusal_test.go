package controller

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

var errEtcd = apierrors.NewInternalError(errors.New("etcdserver: leader changed"))

func TestADeletionIsNeverDescribedWithoutItsDependents(t *testing.T) {
	f := newFixture(t)
	ref := f.create("base")
	f.writeRecord(ref, contract.Record{Deployed: deployment("base")})
	deleted := f.deleteWith(ref, nil)
	f.refusedSince.Store(named(ref), time.Now().Add(-time.Hour))
	f.cluster = interceptor.NewClient(f.cluster.(client.WithWatch), interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return errEtcd },
	})
	assert.ErrorIs(t, second(f.observe(t.Context(), deleted)), errEtcd)
}

func TestAPassingErrorIsNoRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ref := &controller{}, contract.ObjectRef{Name: "app"}
		assert.Nil(t, c.persistentRefusal(ref, errEtcd))
		time.Sleep(refusalLasts)
		assert.Nil(t, c.persistentRefusal(ref, errors.New("connection refused")))
		assert.NotNil(t, c.persistentRefusal(ref, errEtcd))
	})
}

func TestARefusedRecordOfABackupsStackIsReported(t *testing.T) {
	f := newFixture(t)
	ref, own := f.create("app"), deployment("prod")
	own.Confirmed = true
	report := f.next(ref, contract.Record{Deployed: own})
	f.writeLifecycle(ref, []byte(`{"format":2,"uid":"old","sequence":9,"deployed":{"identity":{"backend":"s3://state","stack":"dev"}}}`))
	lift := f.beforeWrites(func(o client.Object) error {
		if _, isRecord := o.(*holdfastv1.OrphanRecord); isRecord {
			return errEtcd
		}
		return nil
	})
	verdict, err := f.report(t.Context(), report)
	require.NoError(t, err)
	require.NotNil(t, verdict.Refusal)
	assert.Equal(t, report.After, verdict.Stored, "the workflow must not take the backup's status as seen")

	lift()
	verdict, err = f.report(t.Context(), report)
	require.NoError(t, err)
	assert.NotNil(t, verdict.Older)
	assert.Equal(t, []string{"dev"}, f.orphanedStacks())
}
