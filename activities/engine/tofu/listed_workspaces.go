package tofu

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// A cloud block with tags, and a remote backend with a prefix, list workspaces among which there is no default one. Their
// init fails unless the selected workspace is listed, or only one is. The functions of this file deal with that.

// selectedWorkspaceFile is where the CLI notes the selected workspace.
var selectedWorkspaceFile = filepath.Join(".terraform", "environment")

// notListed matches such a failure. Its group is set if no workspace is listed at all.
var notListed = regexp.MustCompile(`(No existing workspaces)|Currently selected workspace ".*" does not exist`)

// stoppedInit is an init that went no further than the backend, since that does not list the job's workspace.
type stoppedInit struct {
	args      []string
	listEmpty bool
}

func (e *tofuEngine) listsWorkspaces() bool {
	for name := range e.backend.fields("workspaces") {
		// Terraform also takes tags that are a map.
		if argument, _, _ := strings.Cut(name, "."); argument == "tags" || argument == "prefix" {
			return e.stateFile == ""
		}
	}
	return false
}

// initListed runs init with the job's workspace selected. If that does not exist, it leaves the rest to createListed.
func (e *tofuEngine) initListed(ctx context.Context, args []string) error {
	name := e.options.Workspace
	if err := writeWithin(e.job.Dir, map[string][]byte{selectedWorkspaceFile: []byte(name)}); err != nil {
		return err
	}
	err := e.runLocking(ctx, nil, args...)
	if err == nil {
		return nil
	}
	found := notListed.FindStringSubmatch(err.Error())
	switch {
	case found == nil:
		return err
	case name == tofuopts.DefaultWorkspace:
		return problem(contract.ReasonSpecInvalid, tofuopts.WorkspaceFailed,
			"The backend's tags or prefix do not match exactly one workspace. Name one in spec.workspace.")
	}
	e.stopped = &stoppedInit{args: args, listEmpty: found[1] != ""}
	return nil
}

// createListed creates and selects the job's workspace, and finishes the init that stopped for lack of it.
func (e *tofuEngine) createListed(ctx context.Context) error {
	stopped := e.stopped
	e.stopped = nil
	if e.backend.kind != "cloud" {
		if err := e.newWorkspace(ctx); err != nil {
			return err
		}
		return e.runLocking(ctx, nil, stopped.args...)
	}
	// No other command works with a cloud block until init has succeeded, which takes an answer to its question: the name
	// of a first workspace, or the number of one that is listed.
	e.cli.answer = "1\n"
	if stopped.listEmpty {
		e.cli.answer = e.options.Workspace + "\n"
	}
	err := e.runLocking(ctx, nil, slices.Concat(stopped.args, []string{"-input=true"})...)
	e.cli.answer = ""
	if err != nil || stopped.listEmpty {
		return err
	}
	return e.newWorkspace(ctx)
}
