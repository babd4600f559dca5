package harness

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/toolchain/pins"
	"holdfast.dev/holdfast/tests/npmregistry"
)

// NodeHost is Pulumi's language host for Node. BinDir has the one of tests/nodehost,
// unless HOLDFAST_FROM_PATH names it.
const NodeHost = "pulumi-language-nodejs"

// Files are a source's files, by path.
type Files = map[string]string

// TypeScriptProject is examples/typescript/project with its lock file, in the folder dir
// of a source. Its dynamic provider keeps one thing, "site", whose value is a [Site].
func TypeScriptProject(tb testing.TB, dir string) Files {
	tb.Helper()
	files := Files{path.Join(dir, "package-lock.json"): pins.NodeLock}
	for _, name := range []string{"Pulumi.yaml", "package.json", "tsconfig.json", "index.ts"} {
		content, err := os.ReadFile(filepath.Join(Root(), "examples", "typescript", "project", name))
		require.NoError(tb, err)
		files[path.Join(dir, name)] = string(content)
	}
	return files
}

// Site is the value of the TypeScript project's thing.
type Site struct {
	// Greeting is the config key "greeting", or else the literal "Hello" in index.ts.
	Greeting string `json:"greeting"`
	// Folder is "public" in the program's __dirname.
	Folder string `json:"folder"`
}

// Site returns what the TypeScript project has deployed.
func (w *World) Site() Site {
	w.t.Helper()
	var site Site
	require.NoError(w.t, json.Unmarshal(JSON(w.Value("site")).Raw, &site))
	return site
}

// WithDependency returns a package.json with one more dependency.
func WithDependency(tb testing.TB, packageJSON, name, version string) string {
	tb.Helper()
	var manifest map[string]any
	require.NoError(tb, json.Unmarshal([]byte(packageJSON), &manifest))
	dependencies, ok := manifest["dependencies"].(map[string]any)
	require.True(tb, ok, "the package.json has no dependencies")
	dependencies[name] = version
	return string(JSON(manifest).Raw)
}

// UseRegistry is the edit that has a Stack's npm and Pulumi ask this registry and no other server.
func UseRegistry(registry *npmregistry.Registry) func(*pulumiv1.StackSpec) {
	return func(s *pulumiv1.StackSpec) {
		for name, value := range map[string]string{
			"NPM_CONFIG_REGISTRY":        registry.URL,
			"NPM_CONFIG_AUDIT":           "false",
			"NPM_CONFIG_FUND":            "false",
			"NPM_CONFIG_UPDATE_NOTIFIER": "false",
			"NPM_CONFIG_FETCH_RETRIES":   "0",
			// A pod has no offline mode to turn plugin downloads away.
			"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES": ".*=" + registry.URL + "/-/plugins",
			"PULUMI_API":                           registry.URL + "/-/pulumi",
			"PULUMI_SKIP_UPDATE_CHECK":             "true",
		} {
			s.EnvRefs[name] = Literal(value)
		}
	}
}
