package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"holdfast.dev/holdfast/internal/toolchain"
)

// BinDir holds the binaries under test.
func BinDir() string { return filepath.Join(workDir, "bin") }

// raceFlagsVariable may hold the build flags, in the syntax of GOFLAGS, that came with -race.
// With the same ones, the controller and the worker reuse the packages compiled for the tests.
const raceFlagsVariable = "HOLDFAST_TEST_RACE_FLAGS"

// buildBinaries fills BinDir. If the tests have the race detector, the controller and the worker get it too.
func buildBinaries() error {
	var env []string
	if raced {
		env = []string{"CGO_ENABLED=0"} // As make has built them for the other suites.
	}
	if err := build("tested", env, "./cmd/...", "./tests/localcloud/cmd/...", "./tests/nodehost/"+NodeHost); err != nil {
		return err
	}
	if toolchain.FromPath(NodeHost) {
		if err := os.Remove(filepath.Join(BinDir(), NodeHost)); err != nil {
			return err
		}
	}
	if !raced {
		return nil
	}
	if err := errors.Join(os.Remove(filepath.Join(BinDir(), "controller")), os.Remove(filepath.Join(BinDir(), "worker"))); err != nil {
		return err
	}
	flags := "GOFLAGS=" + os.Getenv("GOFLAGS") + " " + os.Getenv(raceFlagsVariable)
	return build("raced", []string{flags}, "-race", "./cmd/controller", "./cmd/worker")
}

// build adds programs to BinDir. All suites build into one folder of the checkout, where Go links only
// what has changed. Each then runs a copy, which a later build cannot replace under its tests.
func build(folder string, env []string, args ...string) error {
	built := filepath.Join(Root(), "bin", folder)
	if err := os.MkdirAll(built, 0o750); err != nil {
		return err
	}
	lock := flock.New(built + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }() // The lock ends with the process anyway.

	args = append([]string{"build", "-tags=disable_grpc_modules", "-ldflags=-s -w", "-o", built + "/"}, args...) // As the Makefile builds.
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.CopyFS(BinDir(), os.DirFS(built))
}
