package controller

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

// fixture is a controller of Terraforms on a fake cluster, with no Temporal.
type fixture struct {
	*controller

	t *testing.T
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, apiextensionsv1.AddToScheme, holdfastv1.AddToScheme, terraformv1.AddToScheme)
	require.NoError(t, builder.AddToScheme(scheme))
	k := terraform.Kind()
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(k.New(), &holdfastv1.OrphanRecord{}).WithGlobalResourceVersionCounter().
		WithIndex(k.New(), relations, func(object client.Object) []string { return indexKeys(newSubject(k, object)) }).
		WithIndex(&corev1.Secret{}, ownerIndex, ownerKeys).
		WithInterceptorFuncs(interceptor.Funcs{Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			object.SetCreationTimestamp(metav1.Now())
			return c.Create(ctx, object, options...)
		}}).
		WithObjects(
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Finalizers: []string{"test/hold"}}},
			&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: k.CRD}}).Build()
	c := &controller{
		Options: Options{Namespace: "system", Kinds: []kind.Kind{k}, SnapshotGrace: time.Hour, SnapshotBudgetBytes: snapshot.DefaultBudgetBytes},
		cache:   cluster, cluster: cluster, log: logr.Discard(), kinds: map[string]kind.Kind{k.Name: k}, key: snapshot.Key("key"),
		snapshots: &snapshot.Store{Client: cluster, Namespace: "system", MaxBytes: snapshot.DefaultMaxBytes},
		ledgers:   &ledger.Store{Client: cluster, Namespace: "system"},
		sources:   &source.Resolver{Cache: cluster, Cluster: cluster, Poller: source.NewPoller(func(string) {})},
		events:    &recorder{kubernetes: map[string]record.EventRecorder{k.Name: &record.FakeRecorder{}}},
		link:      &link{sent: map[contract.ObjectRef]sentState{}, doubts: map[contract.ObjectRef]doubt{}}, queue: &queue{}, claims: newClaims(), sightings: newSightings(),
		storage: newStorage(), turns: keymutex.NewHashed(1),
	}
	t.Cleanup(c.storage.settled.ShutDown)
	return fixture{c, t}
}

// create makes a Terraform that is destroyed on deletion.
func (f fixture) create(name string) contract.ObjectRef {
	f.t.Helper()
	object := &terraformv1.Terraform{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID("uid-" + name), Finalizers: []string{terraform.Kind().Finalizer}},
		Spec: terraformv1.TerraformSpec{
			SourceRef: holdfastv1.SourceReference{Kind: "GitRepository", Name: name}, Interval: "1h", RetryInterval: "10m",
			ApprovePlan: terraformv1.ApproveAuto, DestroyResourcesOnDeletion: true,
		},
	}
	require.NoError(f.t, f.cluster.Create(f.t.Context(), object))
	return newSubject(terraform.Kind(), object).ref
}

func (f fixture) live(ref contract.ObjectRef) *subject {
	f.t.Helper()
	s, err := f.read(f.t.Context(), f.cluster, ref)
	require.NoError(f.t, err)
	return s
}

// writeLifecycle puts a record in the status as it is, and shows nothing of it.
func (f fixture) writeLifecycle(ref contract.ObjectRef, raw []byte) {
	f.t.Helper()
	s := f.live(ref)
	s.Lifecycle().Lifecycle = &apiextensionsv1.JSON{Raw: raw}
	require.NoError(f.t, f.writeStatus(f.t.Context(), s))
}

func (f fixture) writeRecord(ref contract.ObjectRef, r contract.Record) {
	f.t.Helper()
	r.Format, r.UID, r.Sequence = 1, ref.UID, 1
	raw, err := json.Marshal(r)
	require.NoError(f.t, err)
	f.writeLifecycle(ref, raw)
}

func (f fixture) put(ref contract.ObjectRef, doc snapshot.Document) string {
	f.t.Helper()
	name, err := f.snapshots.Put(f.t.Context(), f.key, ref, doc)
	require.NoError(f.t, err)
	return name
}

// deleteWith deletes the object, and then annotates it.
func (f fixture) deleteWith(ref contract.ObjectRef, annotations map[string]string) *subject {
	f.t.Helper()
	require.NoError(f.t, f.cluster.Delete(f.t.Context(), f.live(ref).object))
	s := f.live(ref)
	s.object.SetAnnotations(annotations)
	require.NoError(f.t, f.cluster.Update(f.t.Context(), s.object))
	return f.live(ref)
}

func (f fixture) forceFinalize(ref contract.ObjectRef) {
	f.t.Helper()
	released, err := f.heedForceFinalize(f.t.Context(), f.deleteWith(ref, map[string]string{holdfastv1.ForceFinalizeAnnotation: "now"}))
	require.NoError(f.t, err)
	require.True(f.t, released)
}

func (f fixture) onlyOrphan() orphan {
	f.t.Helper()
	orphans, err := f.orphans(f.t.Context(), f.cluster)
	require.NoError(f.t, err)
	require.Len(f.t, orphans, 1)
	return orphans[0]
}
