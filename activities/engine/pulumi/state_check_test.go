package pulumi

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPopulatedStateInAFolderCostsNoProcess(t *testing.T) {
	const state = ".pulumi/stacks/app/dev.json"
	folder := t.TempDir()
	destroy := func() ([]string, error) {
		job := script(t, "")
		job.DefaultBackend, job.StateExpected, job.ResourcesExpected = "file://"+folder, true, true
		_, err := job.engine().Destroy(t.Context())
		return job.commands(), err
	}

	writeFiles(t, folder, map[string]string{state: `{"checkpoint": {"latest": {"resources": [{"type": "cloud:index:Bucket"}]}}}`})
	commands, err := destroy()
	require.NoError(t, err)
	assert.Equal(t, []string{"version", "install", "destroy", "stack"}, commands)

	writeFiles(t, folder, map[string]string{state + ".gz": "what the CLI exports as empty"})
	_, err = destroy()
	assert.ErrorContains(t, err, "no resources")
}

func TestAnOutageSaysNothingOfTheState(t *testing.T) {
	const kms = `error: constructing secrets manager of type "cloud": secrets (code=Unknown): operation error KMS: Decrypt, `
	for stderr, isUnreadable := range map[string]bool{
		kms + "https response error StatusCode: 400, api error DisabledException":                   true,
		kms + "exceeded maximum number of attempts, 3, https response error StatusCode: 503":        false,
		`error: failed to load checkpoint: blob (key ".pulumi/stacks/app/dev.json") (code=Unknown)`: false,
	} {
		assert.Equal(t, isUnreadable, unreadable([]string{"up", "--stack", "dev"}, stderr) != nil, stderr)
	}
}
