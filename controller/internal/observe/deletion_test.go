package observe_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fluxartifact"
)

func TestATerminatingNamespaceHurriesTheTriesWithoutAnAccount(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	record := f.Deploy(ref, &snapshot.Retained{})
	record.Deployed.Change.Inputs = f.Put(ref, &snapshot.Inputs{Placement: f.Live(ref).Spec.Inputs.Placement})
	f.SetRecord(ref, record)
	s := f.Delete(ref, nil)
	assert.GreaterOrEqual(t, f.Observe(s).Policy.MaxBackoff, 10*time.Minute)

	require.NoError(t, f.Cluster.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ref.Namespace}}))
	desired := f.Observe(s)
	assert.Nil(t, desired.Deletion.Obstacle)
	assert.Equal(t, 10*time.Second, desired.Policy.MaxBackoff)
}

func TestADestroyUsesThePresentRevisionOnlyIfItIsNamedAndNeeded(t *testing.T) {
	present := source.Spec{Artifact: &fluxartifact.Artifact{Digest: "v2"}}
	for name, test := range map[string]struct {
		retention contract.Retention
		named     string
		source    source.Spec
		used      bool
	}{
		"named":              {contract.RetainedNothing, "v2", present, true},
		"not named":          {contract.RetainedNothing, "", present, false},
		"another is named":   {contract.RetainedNothing, "v3", present, false},
		"there is no source": {contract.RetainedNothing, "v2", source.Spec{}, false},
		"all is retained":    {contract.RetainedAll, "v2", present, false},
	} {
		f := controllertest.New(t)
		ref := f.Create("app")
		record := f.Deploy(ref, &snapshot.Retained{})
		record.Deployed.Retention = test.retention
		f.SetRecord(ref, record)
		s := f.Delete(ref, map[string]string{holdfastv1.DestroyRevisionAnnotation: test.named})
		s.Spec.Source = test.source

		desired := f.Observe(s)
		assert.Equal(t, test.used, desired.Deletion.FromSpec, name)
		assert.Equal(t, test.used, desired.Change.Revision == "v2", name)
		assert.NotEmpty(t, desired.Deletion.DeployedInputs, "%s: the deployment still has its snapshots", name)
		assert.Equal(t, record.Deployed.Change.Inputs, desired.Change.Inputs, "the inputs are those that were deployed")
	}
}

func TestADeletionIsNeverDescribedWithoutItsDependents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errEtcd := apierrors.NewInternalError(errors.New("etcdserver: leader changed"))
		f := controllertest.New(t)
		ref := f.Create("base")
		f.SetRecord(ref, contract.Record{Deployed: controllertest.Deployment("base")})
		deleted := f.Delete(ref, nil)
		require.Nil(t, f.Refusals.Lasting(ref, errEtcd))
		time.Sleep(time.Hour) // Elsewhere, an error that has lasted this long becomes the desired state's problem.
		f.Prerequisites.Cluster = interceptor.NewClient(nil, interceptor.Funcs{
			List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return errEtcd },
		})
		assert.ErrorIs(t, controllertest.Err(f.Observer.Observe(t.Context(), deleted)), errEtcd)
	})
}

func TestWhatIsObservedOfADeletion(t *testing.T) {
	for name, test := range map[string]struct {
		dependent, orphaned, crdDeleted bool
		dependents                      int
		obstacle                        contract.Reason
	}{
		"nothing is in the way":    {},
		"a dependent lives":        {dependent: true, dependents: 1},
		"a dependent was orphaned": {dependent: true, orphaned: true, dependents: 1},
		"the CRD has been deleted": {crdDeleted: true, obstacle: contract.ReasonCRDDeleted},
	} {
		f := controllertest.New(t)
		ref := f.Create("base")
		f.Deploy(ref, &snapshot.Retained{})
		if test.dependent {
			app, deployed := f.Create("app"), controllertest.Deployment("app")
			deployed.Prerequisites = []contract.ObjectRef{ref.WithoutUID()}
			f.SetRecord(app, contract.Record{Deployed: deployed})
			if test.orphaned {
				f.ForceFinalize(app)
			}
		}
		if test.crdDeleted {
			crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: f.Served[0].CRD}}
			require.NoError(t, f.Cluster.Delete(t.Context(), crd))
		}

		deletion := f.Observe(f.Delete(ref, nil)).Deletion
		assert.Len(t, deletion.Dependents, test.dependents, name)
		assert.Equal(t, test.obstacle, ptr.Deref(deletion.Obstacle, contract.Problem{}).Reason, name)
		assert.Equal(t, 24*time.Hour, deletion.Deadline.Sub(deletion.Since), name)
	}
}

func TestDestroyInputsActsOnlyIfItWasSetDuringTheDeletion(t *testing.T) {
	for setAfter, acts := range map[time.Duration]bool{-time.Hour: false, time.Hour: true} {
		f := controllertest.New(t)
		ref := f.Create("app")
		f.Deploy(ref, &snapshot.Retained{})
		o := f.Delete(ref, map[string]string{holdfastv1.DestroyInputsAnnotation: holdfastv1.CurrentInputs})
		entry := metav1.ManagedFieldsEntry{Time: new(metav1.NewTime(time.Now().Add(setAfter)))}
		require.NoError(t, json.Unmarshal([]byte(`{"fieldsV1": {"f:`+holdfastv1.DestroyInputsAnnotation+`": {}}}`), &entry))
		o.Resource.SetManagedFields([]metav1.ManagedFieldsEntry{entry})
		assert.Equal(t, acts, f.Observe(o).Deletion.UsePresentValues)
	}
}
