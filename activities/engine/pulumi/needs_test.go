package pulumi

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/snapshot"
)

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o700))
	}
}

func TestInspectNamesWhatTheProjectNeeds(t *testing.T) {
	root := t.TempDir()
	writeFiles(t, root, map[string]string{
		"infra/prod/Pulumi.yaml": `
name: site
runtime: nodejs
main: ../program/index.ts
stackConfigDir: ../../config
plugins: {providers: [{name: own, path: ../../providers/own}, {name: baked, path: /opt/baked}]}
packages: {parts: ../../parts, random: random@4.0.0}`,
		"infra/program/index.ts": "", "infra/program/package.json": `{"dependencies": {"lib": "file:../../lib"}}`,
		"infra/tsconfig.json": "", "yarn.lock": "", "lib/index.js": "", "parts/index.ts": "",
		"infra/staging/Pulumi.yaml": "", "videos/large.mp4": "",
	})
	eng, err := New(&engine.Job{
		Root: root, Dir: filepath.Join(root, "infra/prod"), Env: map[string]string{}, DefaultBackend: "s3://state",
		Inputs: &snapshot.Inputs{Options: json.RawMessage(`{"stack": {"name": "dev"}}`)},
	})
	require.NoError(t, err)
	project, err := eng.Inspect(t.Context())
	require.NoError(t, err)

	var want []string
	for _, name := range []string{"config", "infra/prod", "infra/program", "infra/tsconfig.json", "lib", "parts", "providers/own", "yarn.lock"} {
		want = append(want, filepath.Join(root, name))
	}
	assert.Equal(t, want, project.Needs)
}
