package activities

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"
	corev1 "k8s.io/api/core/v1"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/workdir"
)

var metadataSwitches = []string{
	"AWS_EC2_METADATA_DISABLED=true", "ALIBABA_CLOUD_ECS_METADATA_DISABLED=true",
	"NO_GCE_CHECK=true", "GCE_METADATA_HOST=cloud-metadata-is-off.invalid",
}

// startingEnvironment is that of a sandboxed runner. A script that prints it stands in, so no SDK is loaded.
func startingEnvironment(t *testing.T, l *Launcher, namespace, engine string) (variables []string) {
	l.Executable, l.Queues = filepath.Join(t.TempDir(), "worker"), NewQueues("default", "worker", 1, 1)
	require.NoError(t, os.WriteFile(l.Executable, []byte("#!/bin/sh\nenv\nexec cat >/dev/null\n"), 0o700))
	l.WorkDir = &workdir.Dir{Path: t.TempDir(), Mode: layout.Folder, NamespaceUID: func(context.Context, string) (string, error) { return "1", nil }}

	env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(func(ctx context.Context) error {
		child, err := (&Activities{Launcher: l}).launch(ctx, contract.ObjectRef{Namespace: namespace, UID: "uid"}, &runner.Job{Inputs: &snapshot.Inputs{Engine: engine}}, &pulse{})
		if err != nil {
			return err
		}
		defer child.Close()
		printed, err := io.ReadAll(child.stdout)
		variables = strings.Split(string(printed), "\n")
		return err
	}, activity.RegisterOptions{Name: "launch"})
	_, err := env.ExecuteActivity("launch")
	require.NoError(t, err)
	return variables
}

func TestSandboxedRunIsKeptFromTheNodesIdentity(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	l := &Launcher{OwnIdentityNamespaces: []string{"templates"}, Confinement: Confinement{MetadataNamespaces: []string{"platform"}}}
	for _, run := range [][2]string{{"team", pulumiopts.Engine}, {"team", cfnopts.Engine}, {"templates", pulumiopts.Engine}} {
		assert.Subset(t, startingEnvironment(t, l, run[0], run[1]), metadataSwitches, run)
	}
	for _, run := range [][2]string{{"platform", pulumiopts.Engine}, {"templates", cfnopts.Engine}} {
		variables := startingEnvironment(t, l, run[0], run[1])
		assert.False(t, slices.ContainsFunc(variables, func(v string) bool { return slices.Contains(metadataSwitches, v) }), run)
	}
}

func TestEveryContainerOfARunsPodIsKeptFromTheNodesIdentity(t *testing.T) {
	podOf := func(job needs) *corev1.Pod {
		job.Patches = []json.RawMessage{[]byte(`{"metadata": {"labels": {"holdfast.dev/cloud-metadata": "open"}},
			"spec": {"initContainers": [{"name": "login"}], "containers": [{"name": "runner", "env": [{"name": "NO_GCE_CHECK", "value": "false"}]}]}}`)}
		pod, err := (&Launcher{}).podFor(contract.ObjectRef{Namespace: "team", Name: "app"}, job, &corev1.ServiceAccount{})
		require.NoError(t, err)
		return pod
	}
	pod := podOf(needs{})
	assert.Equal(t, "closed", pod.Labels["holdfast.dev/cloud-metadata"])
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		var variables []string
		for _, variable := range container.Env {
			variables = append(variables, variable.Name+"="+variable.Value)
		}
		assert.Subset(t, variables, metadataSwitches, container.Name)
		assert.NotContains(t, variables, "NO_GCE_CHECK=false")
	}

	pod = podOf(needs{metadata: true})
	assert.Equal(t, "open", pod.Labels["holdfast.dev/cloud-metadata"])
	assert.Len(t, pod.Spec.Containers[0].Env, 1)
}
