package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

// example reads a file of examples/, with its Stacks pointed at the world's cloud.
func example(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "examples", name))
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "  envRefs:\n", "  envRefs:\n    LOCALCLOUD_ENDPOINT: {type: Literal, literal: {value: $CLOUD}}\n")
}

func TestGitAndFluxExamples(t *testing.T) {
	w := harness.Shared(t)
	files := map[string]string{"site/Pulumi.yaml": example(t, "git/project/Pulumi.yaml")}
	server := gitserver.Start(t)
	server.RequireBasicAuth("git", "your-token")
	repo := server.NewRepo("infra")
	repo.Commit("main", files)
	w.Apply(strings.ReplaceAll(example(t, "git/stack.yaml"), "https://git.example.com/infra.git", repo.HTTPURL()))

	w.InstallFluxCRD("gitrepositories")
	w.Apply(example(t, "flux/stack.yaml"))
	w.Publish("gitrepository/infra", w.Artifact("main@sha1:1234", files))

	w.AwaitReady("site")
	w.AwaitReady("site-preview")
	assert.Equal(t, "https://example.com", w.Value("site"))
}

// The environment is the test's own, so that no other test installs Flux's CRDs in it.
func TestTerraformExample(t *testing.T) {
	examples := filepath.Join(harness.Root(), "examples")
	w := harness.Isolated(t, devenv.Options{Examples: examples})
	files, err := filepath.Glob(filepath.Join(examples, "terraform", "*.yaml"))
	require.NoError(t, err)
	var manifests []string
	for _, file := range files {
		manifests = append(manifests, example(t, filepath.Join("terraform", filepath.Base(file))))
	}
	all := strings.Replace(strings.Join(manifests, "---\n"), "  vars:\n",
		"  runnerPodTemplate: {spec: {env: [{name: LOCALCLOUD_ENDPOINT, value: $CLOUD}]}}\n  vars:\n", 1)
	w.Apply(all)
	w.AwaitValue("app", "app", "10.0.0.0/16")
	assert.NotContains(t, w.Run("kubectl", "get", "crds"), "toolkit.fluxcd.io")

	w.Run("kubectl", "delete", "-f", w.File("all.yaml", all))
	assert.Equal(t, []string{"create network", "create app", "delete app", "delete network"}, w.Writes())
}

func TestPrerequisitesExampleSavedOnWindows(t *testing.T) {
	w := harness.Shared(t)
	w.Apply("\ufeff" + strings.ReplaceAll(example(t, "prerequisites/stacks.yaml"), "\n", "\r\n"))
	w.AwaitReady("cluster")
	w.Run("kubectl", "delete", "stack/network", "stack/cluster")
	assert.Equal(t, []string{"create network", "create cluster", "delete cluster", "delete network"}, w.Writes())
}
