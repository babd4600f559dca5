package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func runProgram(s *spec) { s.RunProgram = true }

// readingAFile is a project whose program cannot run without the rest of its source.
func readingAFile(name string) map[string]string {
	return map[string]string{"Pulumi.yaml": things{name: map[string]string{"fn::readFile": "value.txt"}}.ProjectFile(name), "value.txt": "a"}
}

func TestNamespaceDeleted(t *testing.T) {
	w := harness.Shared(t)
	w.Cloud.RequireToken("the cloud's token")
	w.Secret("cloud", map[string]string{"token": "the cloud's token"})
	withToken := func(s *spec) { s.EnvRefs["LOCALCLOUD_TOKEN"] = harness.FromSecret("cloud", "token") }
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", readingAFile("git"))
	w.InstallFluxCRD("gitrepositories")
	w.Apply("---\n{apiVersion: " + harness.FluxAPIVersion + ", kind: GitRepository, metadata: {name: infra}, spec: {url: '" + repo.HTTPURL() + "', interval: 1m}}")
	served := t.Run("deploys while its artifact is served", func(t *testing.T) {
		w := w.With(t)
		w.Publish("gitrepository/infra", w.Artifact("r1", readingAFile("flux")))
		w.Program("inline", things{"inline": "a"})
		w.Stack("inline", withToken)
		w.Stack("git", withToken, runProgram, fromGit(repo.HTTPURL(), "main"), needs("inline"))
		w.Stack("flux", withToken, runProgram, fromFlux("GitRepository", "infra", ""), needs("git"))
		w.AwaitReady("flux")
	})
	require.True(t, served)
	repo.Remove()

	// The first destroy fails, so that all the rest run in a namespace that has been emptied.
	heal := w.Cloud.Fail(localcloud.Delete, "flux", "not yet")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}
	require.NoError(t, w.Client.Delete(t.Context(), namespace))
	w.AwaitReason("flux", "RetryingAfterFailure", "not yet")
	w.Await("the namespace to be emptied", func() error {
		left := w.Run("kubectl", "get", "secrets,programs,gitrepositories", "-o", "name")
		return harness.Unless(left == "", "%s", left)
	})
	heal()
	w.Signal("flux", "retry")

	w.AwaitNoTrace("flux", "git", "inline")
	writes := w.Writes()
	assert.Equal(t, []string{"delete flux", "delete git", "delete inline"}, writes[len(writes)-3:])
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
	w.Run("kubectl", "wait", "--for=delete", "namespace/"+w.Namespace, "--timeout=3m")
}

func TestSourceTooLargeToRetainAndCRDDeleted(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{WorkerArgs: []string{"--max-snapshot-bytes=16384"}})
	files := readingAFile("large")
	var noise strings.Builder
	for noise.Len() < 64<<10 {
		noise.WriteString(rand.Text())
	}
	files["noise"] = noise.String()
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", files)
	w.Stack("large", runProgram, fromGit(repo.HTTPURL(), "main"))
	deployGraph(w, map[string][]string{"parent": nil, "child": {"parent"}})
	w.AwaitReady("large")
	assert.Equal(t, corev1.EventTypeWarning, w.AwaitEvent("large", "SourceNotRetained", "will fetch this revision again").Type)
	repo.Commit("main", map[string]string{"Pulumi.yaml": "not: [a project"})
	w.Delete("large")
	w.AwaitNoTrace("large")
	assert.Equal(t, []string{"child", "parent"}, w.Names())

	written := w.Writes()
	w.Run("kubectl", "delete", "crd", "stacks.pulumi.com")
	records := w.Orphans()
	require.Len(t, records, 2)
	for _, record := range records {
		name := record.Spec.Object.Name
		assert.Equal(t, "CRDDeleted", record.Spec.Reason)
		w.Await("the workflow of "+name+" to end", func() error { return harness.Unless(!w.WorkflowRuns(name), "it runs") })
		assert.NotEmpty(t, w.Kept(name))
	}
	assert.Equal(t, written, w.Writes())
}
