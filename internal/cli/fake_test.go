package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
)

var (
	testNow = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	// widgets is a second kind, for what only shows with several.
	widgets = kind{name: "Widget", resource: schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}}
	ready   = contract.Status{Phase: contract.PhaseReady, Reason: contract.ReasonUpToDate, Message: "Up to date."}
	running = contract.Status{Phase: contract.PhaseRunning, Reason: contract.ReasonApplying, Message: "Updating."}
	failing = contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonRunFailed, Message: "Quota exceeded.", Next: "Tries again soon."}
)

const testToken = "2030-01-02T12:00:00Z"

// cluster is a fake API server, with a user at a keyboard.
type cluster struct {
	*dynamicfake.FakeDynamicClient

	t *testing.T
	// typed is what the user answers. Empty means that there is no terminal.
	typed string
}

func newCluster(t *testing.T, objects ...runtime.Object) *cluster {
	t.Helper()
	lists := map[schema.GroupVersionResource]string{kinds[0].resource: "StackList", widgets.resource: "WidgetList", orphanResource: "OrphanRecordList", eventResource: "EventList"}
	for i, o := range objects {
		objects[i] = unstructure(t, o)
	}
	return &cluster{t: t, FakeDynamicClient: dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, objects...)}
}

func unstructure(t *testing.T, o runtime.Object) *unstructured.Unstructured {
	t.Helper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	require.NoError(t, err)
	return &unstructured.Unstructured{Object: fields}
}

// run runs the tool in the namespace "team", and returns its output and errors together.
func (c *cluster) run(args ...string) (string, int) {
	c.t.Helper()
	kubeconfig := filepath.Join(c.t.TempDir(), "kubeconfig")
	require.NoError(c.t, os.WriteFile(kubeconfig, []byte(`{"current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "team"}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://unused.invalid"}}]}`), 0o600))
	a := newApp("holdfast")
	a.rules.Precedence, a.kinds = []string{kubeconfig}, []kind{kinds[0], widgets}
	a.now = func() time.Time { return testNow }
	a.client = func() (dynamic.Interface, error) { return c, nil }
	a.interactive = func(any) bool { return c.typed != "" }

	var output bytes.Buffer
	root := newRoot(a)
	root.SetArgs(args)
	root.SetIn(strings.NewReader(c.typed))
	root.SetOut(&output)
	root.SetErr(&output)
	code := execute(c.t.Context(), root)
	return output.String(), code
}

func (c *cluster) expect(code int, args ...string) string {
	c.t.Helper()
	output, got := c.run(args...)
	require.Equal(c.t, code, got, output)
	return output
}

func (c *cluster) refuse(resource string, err error) {
	c.PrependReactor("*", resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err })
}

// thenBecomes makes a watch show these versions of an object.
func (c *cluster) thenBecomes(versions ...runtime.Object) {
	c.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		watcher := watch.NewRaceFreeFake()
		for _, version := range versions {
			watcher.Modify(unstructure(c.t, version))
		}
		return true, watcher, nil
	})
}

// writes lists the bodies of the patches, and "delete" for each deletion.
func (c *cluster) writes() []string {
	var writes []string
	for _, action := range c.Actions() {
		if patch, ok := action.(clienttesting.PatchAction); ok {
			writes = append(writes, string(patch.GetPatch()))
		} else if action.GetVerb() == "delete" {
			writes = append(writes, "delete")
		}
	}
	return writes
}

type edit func(*pulumiv1.Stack, *contract.Record)

// stack is a Stack that has had the status for five minutes, as the controller shows it.
func stack(name string, status contract.Status, edits ...edit) *pulumiv1.Stack {
	s := &pulumiv1.Stack{
		TypeMeta:   metav1.TypeMeta{APIVersion: pulumiv1.GroupVersion.String(), Kind: "Stack"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: "uid", Generation: 1, Finalizers: []string{pulumiv1.StackFinalizer}},
	}
	status.Since = testNow.Add(-5 * time.Minute)
	record := contract.Record{Status: status}
	showStatus(s, status, string(status.Reason))
	for _, edit := range edits {
		edit(s, &record)
	}
	encoded, _ := json.Marshal(record)
	s.Status.Lifecycle = &apiextensionsv1.JSON{Raw: encoded}
	return s
}

func showStatus(s *pulumiv1.Stack, status contract.Status, reason string) {
	conditions.Set(&s.Status.Conditions, status, 1, conditions.Reasons{Ready: "Other", Detail: reason})
}

func waitingFor(reason contract.Reason, names ...string) contract.Status {
	status := contract.Status{Phase: contract.PhaseWaiting, Reason: reason, Message: "Waiting.", Next: "Goes on later."}
	for _, name := range names {
		status.Blockers = append(status.Blockers, contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: name})
	}
	return status
}

func needs(names ...string) edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		for _, name := range names {
			s.Spec.Prerequisites = append(s.Spec.Prerequisites, pulumiv1.PrerequisiteRef{Name: name})
		}
	}
}

func deleting(s *pulumiv1.Stack, _ *contract.Record) {
	s.DeletionTimestamp = new(metav1.NewTime(testNow))
}

func suspended(s *pulumiv1.Stack, _ *contract.Record) { s.Spec.Suspend = true }

func locked(_ *pulumiv1.Stack, r *contract.Record) {
	r.Setback = &contract.Setback{Message: "Locked by ada.", Locks: []string{"a"}}
}

func inFlight(_ *pulumiv1.Stack, r *contract.Record) { r.Current = &contract.Run{Name: "run"} }

func planned(s *pulumiv1.Stack, _ *contract.Record) {
	s.Status.Plan = &holdfastv1.Plan{Pending: "plan-abc", ConfigMap: "app-plan", Summary: &holdfastv1.PlanSummary{Delete: 2}}
}

func interrupted(resources ...string) edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		for _, resource := range resources {
			s.Status.InterruptedCreates = append(s.Status.InterruptedCreates, holdfastv1.InterruptedCreate{Resource: resource})
		}
	}
}
