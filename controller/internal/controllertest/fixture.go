// Package controllertest runs the controller's real parts on a fake cluster that can fail any write. It serves the
// Terraform kind. The fake cluster is also the cache, which therefore never lags. Nothing runs in the background: a
// test calls what it wants done.
package controllertest

import (
	"context"
	"testing"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/parts"
	"holdfast.dev/holdfast/controller/internal/workflow/workflowtest"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// Namespace is where Create puts objects. The operator's own namespace is "system".
const Namespace = "team"

// DesiredDigest is the digest of the desired state that NextReport takes the controller to have observed.
const DesiredDigest = "desired"

// Fixture is one controller on one fake cluster.
type Fixture struct {
	*parts.Parts

	// Emitted has the events of all objects, in order.
	Emitted []contract.Event

	t           *testing.T
	beforeWrite func(client.Object) error
	cluster     *struct{ client.Client }
	tracker     clienttesting.ObjectTracker
}

// New returns a Fixture whose cluster has the namespaces "team" and "other", the Terraform CRD and Flux's GitRepository.
func New(t *testing.T) *Fixture {
	t.Helper()
	f := &Fixture{t: t}
	k := terraform.Kind()
	// The fake cluster takes its indexes when it is built, and the parts declare them, so the parts get a client that is
	// completed later.
	cluster := &struct{ client.Client }{}
	f.cluster = cluster
	f.Parts = parts.New(parts.Environment{
		Clients: kube.Clients{Cache: cluster, Cluster: cluster, Namespace: "system"},
		Served:  []kind.Kind{k}, Key: snapshot.Key("key"), Events: (*eventLog)(&f.Emitted), Log: logr.Discard(),
	}, parts.Options{
		Temporal:      temporalconn.Client{Client: workflowtest.New(contract.WorkflowQueue)},
		SweepInterval: time.Hour, SnapshotGrace: time.Hour, StateBackupRetention: time.Hour,
		MaxSnapshotBytes: snapshot.DefaultMaxBytes, SnapshotBudgetBytes: snapshot.DefaultBudgetBytes,
	})
	f.Sources.Watch = func(schema.GroupVersionKind) error { return nil }
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = f.CollectSoon.Start(ended) // This ends its queue's goroutines.
	})

	scheme := runtime.NewScheme()
	schemes := runtime.NewSchemeBuilder(
		corev1.AddToScheme, coordinationv1.AddToScheme, apiextensionsv1.AddToScheme, holdfastv1.AddToScheme, terraformv1.AddToScheme,
		sourcev1.AddToScheme)
	require.NoError(t, schemes.AddToScheme(scheme))
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{sourcev1.GroupVersion})
	mapper.Add(sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind), meta.RESTScopeNamespace)
	// The default tracker keeps managed fields, which nothing here reads, and which take most of a write's time.
	f.tracker = clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())
	b := fake.NewClientBuilder().WithScheme(scheme).WithGlobalResourceVersionCounter().WithInterceptorFuncs(f.interceptWrites()).
		WithRESTMapper(mapper).WithObjectTracker(f.tracker).
		WithStatusSubresource(k.New(), &holdfastv1.OrphanRecord{}, &holdfastv1.RolloutStrategy{}, &holdfastv1.StackRollout{}).
		WithStatusSubresource(&holdfastv1.StackQuery{}).
		WithStatusSubresource(&holdfastv1.StackOperation{}).
		WithObjects(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: k.CRD}})
	for _, name := range []string{Namespace, "other"} {
		b.WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Finalizers: []string{"test/keep"}}})
	}
	for _, index := range f.Indexes() {
		b.WithIndex(index.Of, index.Name, index.Keys)
	}
	cluster.Client = b.Build()
	return f
}

type eventLog []contract.Event

func (l *eventLog) Emit(_ *object.Object, e contract.Event)                     { *l = append(*l, e) }
func (l *eventLog) EmitForRollout(_ *holdfastv1.StackRollout, e contract.Event) { *l = append(*l, e) }
func (l *eventLog) EmitForStrategy(_ *holdfastv1.RolloutStrategy, e contract.Event) {
	*l = append(*l, e)
}

func (l *eventLog) EmitForOperation(_ *holdfastv1.StackOperation, e contract.Event) {
	*l = append(*l, e)
}

// Err returns the error of a call that also returns a value.
func Err[T any](_ T, err error) error { return err }
