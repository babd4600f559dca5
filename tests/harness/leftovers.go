package harness

import (
	"errors"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Kept lists the snapshots and ledgers that the operator holds for objects of this name.
func (w *World) Kept(name string) []string {
	w.t.Helper()
	var secrets corev1.SecretList
	require.NoError(w.t, w.Client.List(w.t.Context(), &secrets, client.InNamespace(devenv.Namespace), client.HasLabels{snapshot.OwnerLabel}))
	var names []string
	for _, secret := range secrets.Items {
		if owner, _ := snapshot.OwnerOf(&secret); owner.Namespace == w.Namespace && owner.Name == w.blank(name).GetName() {
			names = append(names, secret.Name)
		}
	}
	return names
}

// SharedSources counts the sources that the namespace's objects share, and adds up the data of all that is held for them.
func (w *World) SharedSources() (sources, totalBytes int) {
	w.t.Helper()
	var secrets corev1.SecretList
	require.NoError(w.t, w.Client.List(w.t.Context(), &secrets, client.InNamespace(devenv.Namespace)))
	shared := map[string]bool{}
	for _, secret := range secrets.Items {
		if secret.Labels[snapshot.SourceOfLabel] == w.Namespace {
			shared[snapshot.NameOf(secret.Name)] = true
		} else if owner, _ := snapshot.OwnerOf(&secret); owner.Namespace != w.Namespace {
			continue
		}
		for _, value := range secret.Data {
			totalBytes += len(value)
		}
	}
	return len(shared), totalBytes
}

// WorkflowRuns reports whether the object has an open workflow.
func (w *World) WorkflowRuns(name string) bool {
	w.t.Helper()
	described, err := w.Workflows.DescribeWorkflow(w.t.Context(), w.WorkflowID(name), "")
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return false
	}
	require.NoError(w.t, err)
	return described.Status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// AwaitNoTrace waits until the objects are gone, with their snapshots, workflows and metric series.
func (w *World) AwaitNoTrace(names ...string) {
	w.t.Helper()
	w.AwaitGone(names...)
	for _, name := range names {
		labels := []string{`namespace="` + w.Namespace + `"`, `name="` + w.blank(name).GetName() + `"`}
		w.Await("the last trace of "+name+" to go", func() error {
			kept := w.Kept(name)
			series := slices.DeleteFunc(strings.Split(w.ControllerMetrics(), "\n"), func(line string) bool { return !hasAll(line, labels) })
			return errors.Join(
				Unless(len(kept) == 0, "Secrets remain: %v", kept),
				Unless(len(series) == 0, "series remain: %v", series),
				Unless(!w.WorkflowRuns(name), "its workflow is running"))
		})
	}
}
