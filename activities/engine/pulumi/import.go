package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
)

const verbImport = "import"

// importing is `pulumi import`. The Automation API's own has no events, so they are read from a file when the command has
// ended. The id is not on the command line, as it may be a secret.
func (e *pulumiEngine) importing(file stackop.ImportFile, flags ...string) operation {
	return func(ctx context.Context, to sinks) error {
		input, eventLog := filepath.Join(e.job.Scratch, "import.json"), filepath.Join(e.job.Scratch, "import-events.json")
		text, err := json.Marshal(file)
		if err == nil {
			err = errors.Join(os.WriteFile(input, text, 0o600), os.WriteFile(eventLog, nil, 0o600))
		}
		if err != nil {
			return err
		}
		args := slices.Concat([]string{
			verbImport, "--file", input, "--event-log", eventLog, "--generate-code=false", "--suppress-outputs", "--suppress-progress",
			"--message=" + e.message(),
		}, flags, e.onOwnStack())
		// The CLI has the flag --event-log only with this variable.
		_, _, _, err = e.cli.Run(ctx, "", nil, to.stdout, to.stderr, []string{"PULUMI_DEBUG_COMMANDS=true"}, args...)
		if replayErr := replayEvents(eventLog, to.events); err == nil {
			return replayErr
		}
		return err
	}
}

// importFlags are those of an import that is not a preview.
func importFlags(protect bool) []string {
	return []string{"--yes", "--skip-preview", "--protect=" + strconv.FormatBool(protect)}
}

// replayEvents sends the events of a file.
func replayEvents(path string, to []chan<- events.EngineEvent) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var event events.EngineEvent
		if err := decoder.Decode(&event.EngineEvent); err != nil {
			return err
		}
		for _, receiver := range to {
			receiver <- event
		}
	}
	return nil
}
