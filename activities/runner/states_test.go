package runner

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestAStateCopyPastTheLimitIsNotLaidOutInPart(t *testing.T) {
	job := &runnerapi.Job{Run: &contract.RunRequest{Operation: contract.Destroy}, Inputs: &snapshot.Inputs{}}
	job.Settings.MaxSourceBytes = 4
	file := filepath.Join(t.TempDir(), "state")
	err := newTask(job, nil, report.New(io.Discard, mask.New()), "").unpackState(snapshot.Compress([]byte(`{"resources": []}`)), file)
	assert.ErrorContains(t, err, "over 4 bytes unpacked. Have the administrator raise --max-source-bytes")
	assert.NoFileExists(t, file)
}
