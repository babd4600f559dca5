package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/npmregistry"
)

// javaScriptProject has the TypeScript project's dependencies, and spares each run the compiler.
func javaScriptProject(t *testing.T, program string) harness.Files {
	files := harness.TypeScriptProject(t, ".")
	files["Pulumi.yaml"] = "{name: app, main: index.js, runtime: {name: nodejs, options: {typescript: false}}}"
	files["index.js"] = program
	return files
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func TestLifeOfAnInstall(t *testing.T) {
	w := harness.Shared(t)
	registry := npmregistry.Start(t, npmregistry.Options{TLS: true})
	registry.RequireToken("the-right-token")
	// npm writes this file at the end of each install.
	const program = `exports.installedAt = String(require("fs").statSync("node_modules/.package-lock.json").mtimeMs);`
	files := javaScriptProject(t, program)
	files[".npmrc"], files["ca.pem"] = registry.NPMRC("NPM_TOKEN")+"\ncafile=ca.pem\n", registry.CA
	repo := gitserver.Start(t).NewRepo("infra")
	first := repo.Commit("main", files)
	push := func(files harness.Files) {
		commit := repo.Commit("main", files)
		w.Edit("app", func(s *spec) { s.Commit = commit })
	}
	installedAt := func() string {
		w.AwaitReady("app")
		return w.Run("kubectl", "get", "stack/app", "-o", "jsonpath={.status.outputs.installedAt}")
	}

	t.Log("The installer's own error shows.")
	w.Secret("npm", map[string]string{"token": "an-expired-token"})
	w.Stack("app", fromGit(repo.HTTPURL(), ""), harness.UseRegistry(registry), func(s *spec) {
		s.Commit, s.EnvRefs["NPM_TOKEN"] = first, harness.FromSecret("npm", "token")
	})
	failed := w.AwaitReason("app", "WorkspaceFailed", "Cannot install the project's dependencies")
	assert.Contains(t, firstLine(failed.Message), "npm error Unable to authenticate")
	assert.NotContains(t, failed.Message, "exit status")

	t.Log("An install that is killed halfway is done again.")
	gate := registry.Hold("@pulumi/pulumi")
	w.Secret("npm", map[string]string{"token": "the-right-token"})
	w.Await("the install to be under way", func() error { return harness.Unless(gate.Waiting() > 0, "nothing is at the gate") })
	require.NoError(t, w.RunnerOf("app").KillSession())
	gate.Release()
	installed := installedAt()
	require.NotEmpty(t, installed)

	t.Log("A stack trace starts with what was thrown.")
	push(harness.Files{"index.js": `console.error("some noise"); throw new Error("no region is set");`})
	failed = w.AwaitReason("app", "RetryingAfterFailure", "index.js:1")
	assert.Equal(t, "Error: no region is set", firstLine(failed.Message))

	t.Log("Neither an edit nor a failed run costs an install.")
	push(harness.Files{"index.js": program + "// edited"})
	assert.Equal(t, installed, installedAt())

	t.Log("A new dependency does.")
	registry.Publish(harness.Files{"package.json": `{"name": "@acme/naming", "version": "1.0.0"}`, "index.js": ""})
	push(harness.Files{
		"package.json": harness.WithDependency(t, files["package.json"], "@acme/naming", "1.0.0"), "index.js": program + `require("@acme/naming");`,
	})
	assert.NotEqual(t, installed, installedAt())
}

func TestCreateInsideApplyWithAProviderOnThePath(t *testing.T) {
	w := harness.Shared(t)
	registry := npmregistry.Start(t, npmregistry.Options{})
	registry.Publish(harness.Files{
		"package.json": `{"name": "@acme/localcloud", "version": "1.0.0", "pulumi": {"resource": true, "name": "localcloud", "version": "1.0.0"}}`,
	})
	files := javaScriptProject(t, `
const { CustomResource } = require("@pulumi/pulumi");
const thing = (name, value) => new CustomResource("`+harness.ThingType+`", name, { name, value }, { version: "1.0.0" });
thing("network", "a").id.apply(id => thing("subnet", id));`)
	files["package.json"] = harness.WithDependency(t, files["package.json"], "@acme/localcloud", "1.0.0")
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", files)

	// The registry refuses every download of a plugin.
	w.Stack("app", fromGit(repo.HTTPURL(), "main"), harness.UseRegistry(registry), func(s *spec) {
		s.RequireApproval, s.EnvRefs["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "Destructive", harness.Literal("false")
	})
	w.AwaitRuns("app", 1)
	assert.Equal(t, []string{"create network", "create subnet"}, w.Writes())
}
