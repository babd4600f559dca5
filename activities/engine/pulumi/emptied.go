package pulumi

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
)

// requireResources fails if the state should hold a resource and holds none, which to the CLI is a new
// stack, or if it holds one that may be someone else's. That has to be found out before an operation that writes.
func (e *Engine) requireResources(ctx context.Context) error {
	if !e.job.Unproven && (!e.job.ResourcesExpected || e.sawResources || e.folderHoldsResources()) {
		return nil
	}
	if err := e.open(ctx); err != nil {
		return err
	}
	e.job.Observer.Stage("Reading the state")
	var exported struct {
		Deployment state `json:"deployment"`
	}
	err := e.withStack(ctx, e.options.Stack, func() error {
		// Its secrets stay encrypted, which spares the second that a passphrase costs.
		printed, err := e.cli.run(ctx, nil, "stack", "export", "--stack", e.options.Stack.Name)
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(printed), &exported)
	})
	if err != nil {
		return fmt.Errorf("reading the state: %w", err)
	}
	return e.vet(exported.Deployment)
}

// vet is requireResources for a state that has been read.
func (e *Engine) vet(s state) error {
	if e.sawResources = s.populated(); e.job.ResourcesExpected && !e.sawResources {
		return engine.StateEmptied(e.describeStack())
	}
	if e.job.Unproven && e.sawResources {
		return engine.ErrUnproven
	}
	return nil
}

// folderHoldsResources spares a process where the state is a plain file. In any doubt it is false, and the CLI is asked.
func (e *Engine) folderHoldsResources() bool {
	if !e.backend.isFolder() {
		return false
	}
	file := filepath.Join(strings.TrimPrefix(e.backend.name, "file://"), ".pulumi", "stacks", e.project.Name.String(), path.Base(e.options.Stack.Name)+".json")
	for _, compressed := range []string{".gz", ".zst"} {
		if _, err := os.Stat(file + compressed); err == nil {
			return false // The CLI reads whichever is newest.
		}
	}
	var stored struct {
		Checkpoint struct {
			Latest state `json:"latest"`
		} `json:"checkpoint"`
	}
	text, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(text, &stored) == nil && stored.Checkpoint.Latest.populated()
}

func (e *Engine) describeStack() string {
	return fmt.Sprintf("%s/%s in %s", e.project.Name, e.options.Stack.Name, e.backend.name)
}
