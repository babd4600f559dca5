package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
)

// requireResources fails if the state should hold a resource and holds none, which to the CLI is a new
// stack, or if it holds one that may be someone else's. That has to be found out before an operation that writes.
func (e *Engine) requireResources(ctx context.Context) error {
	if !e.job.InDoubt && (!e.job.ResourcesExpected || e.sawResources) {
		return nil
	}
	s, err := e.peek(ctx)
	if errors.Is(err, errNoStack) && e.job.StateExpected {
		return engine.StateMissing(e.describeStack())
	} else if err != nil && !errors.Is(err, errNoStack) {
		return fmt.Errorf("reading the state: %w", err)
	}
	return e.vet(s)
}

// peek reads the state as it was before the job's first operation. Its secrets stay encrypted, which spares the second that a passphrase costs.
func (e *Engine) peek(ctx context.Context) (state, error) {
	if e.peeked != nil {
		return *e.peeked, nil
	}
	if s, certain := e.readFolder(); certain {
		e.peeked = &s
		return s, nil
	}
	if err := e.open(ctx); err != nil {
		return state{}, err
	}
	e.job.Observer.Stage("Reading the state")
	var exported struct {
		Deployment state `json:"deployment"`
	}
	printed, err := e.cli.run(ctx, nil, "stack", "export", "--stack", e.options.Stack.Name)
	if err == nil {
		err = json.Unmarshal([]byte(printed), &exported)
	}
	if err == nil {
		e.peeked = &exported.Deployment
	}
	return exported.Deployment, cause(err)
}

// ReadState implements engine.Engine.
func (e *Engine) ReadState(ctx context.Context) (outcome engine.Outcome, err error) {
	s, err := e.peek(ctx)
	switch {
	case errors.Is(err, errNoStack) && e.job.StateExpected:
		return outcome, engine.StateMissing(e.describeStack())
	case err != nil && !errors.Is(err, errNoStack):
		return outcome, preparing("Cannot read the state", err)
	}
	s.describe(&outcome)
	return outcome, nil
}

// vet is requireResources for a state that has been read.
func (e *Engine) vet(s state) error {
	if e.sawResources = s.populated(); e.job.ResourcesExpected && !e.sawResources {
		return engine.StateEmptied(e.describeStack())
	}
	if e.job.InDoubt && e.sawResources {
		return engine.ErrInDoubt
	}
	return nil
}

// readFolder spares a process where the state is a plain file, or there is none yet. In any doubt the CLI is asked.
func (e *Engine) readFolder() (s state, certain bool) {
	if !e.backend.isFolder() {
		return s, false
	}
	stacks, name := filepath.Join(strings.TrimPrefix(e.backend.name, "file://"), ".pulumi", "stacks"), path.Base(e.options.Stack.Name)+".json"
	file := filepath.Join(stacks, e.project.Name.String(), name)
	// The CLI reads whichever is newest, and an old backend has no folder for each project.
	for _, other := range []string{file + ".gz", file + ".zst", filepath.Join(stacks, name), filepath.Join(stacks, name+".gz")} {
		if _, err := os.Stat(other); err == nil {
			return s, false
		}
	}
	var stored struct {
		Checkpoint struct {
			Latest state `json:"latest"`
		} `json:"checkpoint"`
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, !e.job.StateExpected
	}
	certain = err == nil && json.Unmarshal(text, &stored) == nil && stored.Checkpoint.Latest.populated()
	return stored.Checkpoint.Latest, certain
}

func (e *Engine) describeStack() string {
	return fmt.Sprintf("%s/%s in %s", e.project.Name, e.options.Stack.Name, e.backend.name)
}
