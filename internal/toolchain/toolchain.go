// Package toolchain finds or installs the external programs that Holdfast's
// local environment, build and tests need.
//
// Each is installed at a pinned version, from conda-forge, npm or a Go module,
// into a cache that every checkout shares. A program on PATH is used instead
// only if HOLDFAST_FROM_PATH names it.
package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// FromPathVariable lists, with commas, the programs to take from PATH in place of their pins.
const FromPathVariable = "HOLDFAST_FROM_PATH"

// FromPath reports whether the user has asked for their own copy of a program.
func FromPath(program string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(os.Getenv(FromPathVariable), ",", " ")), program)
}

// Tools is a set of programs that are ready to run.
type Tools struct {
	paths  map[string]string
	cached []string
}

// Path returns the absolute path of a program, or "" if it was not asked for.
func (t Tools) Path(program string) string { return t.paths[program] }

// Dirs returns the folders to put before PATH so that every program is found by
// name. The programs taken from PATH need none.
func (t Tools) Dirs() []string { return slices.Clone(t.cached) }

// CacheDir returns the folder that programs are installed in: HOLDFAST_CACHE,
// or else holdfast in the user's cache folder.
func CacheDir() (string, error) {
	if dir := os.Getenv("HOLDFAST_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder (set HOLDFAST_CACHE to choose one): %w", err)
	}
	return filepath.Join(dir, "holdfast"), nil
}

// Ensure finds the named programs and installs those that are missing, writing
// a line to progress for each install. Any number of processes may call it at once.
func Ensure(ctx context.Context, progress io.Writer, programs ...string) (Tools, error) {
	dir, err := CacheDir()
	if err != nil {
		return Tools{}, err
	}
	c := cache{dir: dir, progress: progress}

	tools := Tools{paths: map[string]string{}}
	var missing []string
	for _, program := range programs {
		src, ok := catalog[program]
		if !ok {
			return Tools{}, fmt.Errorf("unknown program %q: choose from %s", program, strings.Join(Names(), ", "))
		}
		// A package's programs share a folder, which would come before the user's copy of any.
		if slices.ContainsFunc(src.programs(), FromPath) {
			if tools.paths[program], err = exec.LookPath(program); err != nil {
				return Tools{}, fmt.Errorf("%s asks for your own %s: %w", FromPathVariable, program, err)
			}
			continue
		}
		bin := c.bin(src)
		tools.paths[program] = filepath.Join(bin, program)
		if !slices.Contains(tools.cached, bin) {
			tools.cached = append(tools.cached, bin)
		}
		if !c.has(src) {
			missing = append(missing, program)
		}
	}

	if err := checkInstallers(missing); err != nil {
		return Tools{}, err
	}
	for _, program := range missing {
		if err := c.install(ctx, catalog[program]); err != nil {
			return Tools{}, fmt.Errorf("install %s: %w", program, err)
		}
	}
	return tools, nil
}

// checkInstallers names all that the user must install, before any slow work begins.
func checkInstallers(programs []string) error {
	var errs []error
	for _, inst := range []installer{micromamba, goCommand} {
		needs := slices.DeleteFunc(slices.Clone(programs), func(p string) bool { return catalog[p].installer() != inst })
		if _, err := exec.LookPath(inst.command); err != nil && len(needs) > 0 {
			errs = append(errs, fmt.Errorf("%s is needed to install %s: get it from %s, or put those programs on PATH and name them in %s",
				inst.command, strings.Join(needs, ", "), inst.website, FromPathVariable))
		}
	}
	return errors.Join(errs...)
}
