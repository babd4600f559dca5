package tofu

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

// scriptedCLI is a shell script. Its job has no observer, so a command that logged anything would panic.
func scriptedCLI(t *testing.T, script string, env map[string]string) *cli {
	dir := t.TempDir()
	path := filepath.Join(dir, "tofu")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
	return &cli{job: &engine.Job{Dir: dir}, path: path, env: env}
}

func TestAReadGetsTheVariablesAndNoDebugLog(t *testing.T) {
	env := map[string]string{"TF_VAR_passphrase": "key", "TF_LOG": "trace", "TF_LOG_CORE": "trace", "TF_LOG_PROVIDER": "trace", "TF_LOG_PATH": "log"}
	c := scriptedCLI(t, `echo "$* $TF_VAR_passphrase$TF_LOG$TF_LOG_CORE$TF_LOG_PROVIDER$TF_LOG_PATH"`, env)
	printed, err := c.read(t.Context(), "state", "pull")
	require.NoError(t, err)
	assert.Equal(t, "state pull key\n", string(printed))
}

func TestAPlanKeepsEveryDigit(t *testing.T) {
	c := scriptedCLI(t, `echo '{"format_version": "1.2", "output_changes": {"n": {"after": 9007199254740993}}}'`, nil)
	p, err := c.showPlan(t.Context(), "tfplan")
	require.NoError(t, err)
	assert.Equal(t, json.Number("9007199254740993"), p.OutputChanges["n"].After)
}
