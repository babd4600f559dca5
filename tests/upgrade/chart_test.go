//go:build upgrade

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

func TestTheReleasedValuesStillRender(t *testing.T) {
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.Helm)
	require.NoError(t, err)
	values := map[string]string{}
	for _, file := range []string{"deploy/helm/values.yaml", "deploy/manifest-values.yaml", "tests/chart/testdata/values.yaml"} {
		values[file] = readReleased(t, file)
	}
	// Its file root lies on no volume, which the chart refuses. The changelog says to mount one.
	values["tests/chart/testdata/values.yaml"] = strings.Replace(values["tests/chart/testdata/values.yaml"], "  allowFileRoots:",
		"  volumes: [{name: state, persistentVolumeClaim: {claimName: state}}]\n  volumeMounts: [{name: state, mountPath: /state}]\n  allowFileRoots:", 1)
	blocks := yamlBlock.FindAllStringSubmatch(readReleased(t, "docs/install.md"), -1)
	require.NotEmpty(t, blocks)
	for i, block := range blocks {
		values[fmt.Sprint("docs/install.md, block ", i+1)] = block[1]
	}

	for name, text := range values {
		home := t.TempDir()
		file := filepath.Join(home, "values.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		helm := exec.CommandContext(t.Context(), tools.Path(toolchain.Helm), "template", "holdfast", filepath.Join(harness.Root(), "deploy", "helm"),
			"--namespace="+devenv.Namespace, "--values="+file, "--set=temporal.trial=true")
		helm.Env = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "absent")}
		output, err := helm.CombinedOutput()
		assert.NoError(t, err, "%s: %s", name, output)
	}
}
