package npmregistry

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
)

func TestPrivateRegistryWithRealNPM(t *testing.T) {
	tools, err := toolchain.Ensure(t.Context(), t.Output(), toolchain.Node, toolchain.NPM)
	require.NoError(t, err)
	r := Start(t, Options{TLS: true})
	r.RequireToken("right")
	r.Publish(map[string]string{"package.json": `{"name": "@acme/own", "version": "1.0.0", "dependencies": {"ms": "*"}}`})
	dir := t.TempDir()
	for name, content := range map[string]string{"package.json": "{}", ".npmrc": r.NPMRC("TOKEN"), "ca.crt": r.CA} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	install := func(env ...string) string {
		cmd := exec.CommandContext(t.Context(), tools.Path(toolchain.NPM),
			"install", "@acme/own", "--registry="+r.URL, "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=0")
		cmd.Dir = dir
		cmd.Env = append([]string{"HOME=" + t.TempDir(), "PATH=" + strings.Join(append(tools.Dirs(), os.Getenv("PATH")), ":")}, env...)
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	const trust = "NODE_EXTRA_CA_CERTS=ca.crt"

	assert.Contains(t, install("TOKEN=right"), "certificate")
	assert.Zero(t, r.Requests())
	assert.Contains(t, install("TOKEN=wrong", trust), "E401")
	assert.Positive(t, r.Requests())
	assert.Zero(t, r.Downloads())

	gate := r.Hold("@acme/own")
	output := make(chan string, 1)
	go func() { output <- install("TOKEN=right", trust) }()
	require.Eventually(t, func() bool { return gate.Waiting() == 1 }, time.Minute, 10*time.Millisecond)
	assert.NoFileExists(t, filepath.Join(dir, "node_modules/@acme/own/package.json"))
	gate.Release()
	assert.Contains(t, <-output, "added 2 packages")
	assert.Equal(t, 2, r.Downloads())
}
