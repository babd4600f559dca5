package pulumi

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// clearLocks removes every lock of a stack.
func (e *pulumiEngine) clearLocks(ctx context.Context, stack pulumiopts.Stack) error {
	cancel := func() error {
		_, err := e.cli.run(ctx, nil, "cancel", "--yes", "--stack", stack.Name)
		return err
	}
	if err := cancel(); !errors.Is(err, errNoStack) || e.job.StateExpected {
		return err
	}
	if err := e.createUnderLock(ctx, stack); err != nil {
		return err
	}
	return cancel()
}

// createUnderLock gets past the lock of a `stack init` that died: the CLI neither creates a locked stack nor unlocks a
// missing one. So a stack is created under another name and renamed. A rename locks only the old name, and moves the
// settings file too.
func (e *pulumiEngine) createUnderLock(ctx context.Context, stack pulumiopts.Stack) error {
	standIn := stack
	standIn.Name = path.Join(path.Dir(stack.Name), "holdfast-"+strings.ToLower(rand.Text()))
	if err := os.Rename(e.stackFile(stack.Name), e.stackFile(standIn.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := e.create(ctx, standIn); err != nil {
		return err
	}
	_, err := e.cli.run(ctx, nil, "stack", "rename", "--stack", standIn.Name, stack.Name)
	return err
}
