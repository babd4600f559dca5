package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/npmregistry"
)

func TestTypeScriptExample(t *testing.T) {
	w := harness.Shared(t)
	registry := npmregistry.Start(t, npmregistry.Options{})
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", harness.TypeScriptProject(t, "site"))

	secret, manifest, _ := strings.Cut(example(t, "typescript/stack.yaml"), "---\n")
	var stack pulumiv1.Stack
	type strict pulumiv1.Stack // A Stack's own decoder takes any field.
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), (*strict)(&stack)))
	stack.Spec.ProjectRepo = repo.HTTPURL()
	harness.UseRegistry(registry)(&stack.Spec)
	w.Apply(secret + "---\n" + string(harness.JSON(stack).Raw))

	w.AwaitReady("typescript")
	assert.Equal(t, []string{"create site"}, w.Writes())
	site := w.Site()
	assert.Equal(t, "Welcome", site.Greeting)
	assert.True(t, filepath.IsAbs(site.Folder) && strings.HasSuffix(site.Folder, "/site/public"), site.Folder)
	assert.Positive(t, registry.Downloads())
}
