// Package viewtest has a fake API server, and objects to put in it, for the tests of views, requests and front ends.
package viewtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/orphanview"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// Now is the time at which the fake clock stands.
var Now = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

// Token is the token of a request that is made at Now.
const Token = "2030-01-02T12:00:00Z"

// User is the name by which the cluster knows its client.
const User = "approver@example.com"

// userReviews is the resource through which a client asks who it is. It stores nothing.
const userReviews = "selfsubjectreviews"

// Cluster is a fake API server.
type Cluster struct {
	*dynamicfake.FakeDynamicClient

	t *testing.T
}

// NewCluster returns a cluster that serves every kind, and contains the objects. It has no archive.
func NewCluster(t *testing.T, objects ...runtime.Object) *Cluster {
	t.Helper()
	lists := map[schema.GroupVersionResource]string{
		orphanview.Resource:                              "OrphanRecordList",
		rolloutview.Resource:                             "StackRolloutList",
		rolloutview.StrategyResource:                     "RolloutStrategyList",
		corev1.SchemeGroupVersion.WithResource("events"): "EventList",
	}
	lists[corev1.SchemeGroupVersion.WithResource("namespaces")] = "NamespaceList"
	lists[appsv1.SchemeGroupVersion.WithResource("deployments")] = "DeploymentList"
	lists[holdfastv1.GroupVersion.WithResource("runlogs")] = "RunLogList"
	for _, kind := range kinds.All() {
		lists[kind.Resource] = kind.Name + "List"
	}
	var stored []runtime.Object
	for _, o := range objects {
		stored = append(stored, Unstructured(t, o))
	}
	c := &Cluster{t: t, FakeDynamicClient: dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, stored...)}
	c.PrependReactor("create", userReviews, func(clienttesting.Action) (bool, runtime.Object, error) {
		review := &unstructured.Unstructured{Object: map[string]any{}}
		return true, review, unstructured.SetNestedField(review.Object, User, "status", "userInfo", "username")
	})
	c.AlwaysAnswer(holdfastv1.StackQueryStatus{Result: holdfastv1.QueryNoArchive})
	return c
}

// Unstructured converts an object.
func Unstructured(t *testing.T, o runtime.Object) *unstructured.Unstructured {
	t.Helper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	require.NoError(t, err)
	return &unstructured.Unstructured{Object: fields}
}

// Reader reads the cluster, by the fake clock.
func (c *Cluster) Reader() *view.Reader {
	return &view.Reader{Client: c, Now: func() time.Time { return Now }}
}

// Get reads the Stack of that name.
func (c *Cluster) Get(name string) *view.Object {
	c.t.Helper()
	o, err := c.Reader().Get(c.t.Context(), Ref(name))
	require.NoError(c.t, err)
	return o
}

// Refuse fails every later call on a resource, or with "*" on all.
func (c *Cluster) Refuse(resource string, err error) {
	c.PrependReactor("*", resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err })
}

// ThenBecomes makes every later watch show these versions of an object.
func (c *Cluster) ThenBecomes(versions ...runtime.Object) {
	c.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		watcher := watch.NewRaceFreeFake()
		for _, version := range versions {
			watcher.Modify(Unstructured(c.t, version))
		}
		return true, watcher, nil
	})
}

// ThenGoes makes every later watch show a deletion.
func (c *Cluster) ThenGoes() {
	c.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		watcher := watch.NewRaceFreeFake()
		watcher.Delete(&unstructured.Unstructured{})
		return true, watcher, nil
	})
}

// Writes lists the body of each patch so far, and the verb of each creation and deletion.
func (c *Cluster) Writes() []string {
	var writes []string
	for _, action := range c.Actions() {
		if patch, ok := action.(clienttesting.PatchAction); ok {
			writes = append(writes, string(patch.GetPatch()))
		} else if verb := action.GetVerb(); verb == "create" && action.GetResource().Resource != userReviews || verb == "delete" {
			writes = append(writes, verb)
		}
	}
	return writes
}
