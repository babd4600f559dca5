package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"holdfast.dev/holdfast/internal/toolchain"
)

// BinDir holds the binaries under test.
func BinDir() string { return filepath.Join(workDir, "bin") }

// buildBinaries fills BinDir. All suites build into one folder of the checkout, where Go links only
// what has changed. Each then runs a copy, which a later build cannot replace under its tests.
func buildBinaries() error {
	built := filepath.Join(Root(), "bin", "tested")
	if err := os.MkdirAll(built, 0o750); err != nil {
		return err
	}
	lock := flock.New(built + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }() // The lock ends with the process anyway.

	build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", built+"/",
		"./cmd/...", "./tests/localcloud/cmd/...", "./tests/nodehost/"+NodeHost)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if err := os.CopyFS(BinDir(), os.DirFS(built)); err != nil {
		return err
	}
	if toolchain.FromPath(NodeHost) {
		return os.Remove(filepath.Join(BinDir(), NodeHost))
	}
	return nil
}
