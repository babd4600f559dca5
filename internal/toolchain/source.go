package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/toolchain/pins"
)

// source is a pinned origin of one or more programs.
type source interface {
	programs() []string
	installer() installer
	// key names the source's folder in the cache, and changes with the pin.
	key() string
	// announcement says what is about to be installed and how long that takes.
	announcement() string
	// install puts the programs in bin. All else that it writes goes in work.
	install(ctx context.Context, work, bin string) error
}

// installer is a program that the user must supply.
type installer struct {
	command string
	website string
}

var (
	micromamba = installer{"micromamba", "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"}
	goCommand  = installer{"go", "https://go.dev/dl/"}
)

func (i installer) run(ctx context.Context, dir string, env []string, args ...string) error {
	cmd := exec.CommandContext(ctx, i.command, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	// An interrupt lets the installer stop its own children.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The cause comes last, after what may be hundreds of lines about downloads.
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("%s %s: %w\n%s", i.command, args[0], err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
}

// condaPackage is a package of conda-forge.
type condaPackage struct {
	name     string
	version  string
	provides []string
	// extras are further packages for its prefix, such as those that it needs but does not depend on, as NAME=VERSION.
	extras []string
}

func (p condaPackage) programs() []string { return p.provides }
func (condaPackage) installer() installer { return micromamba }

func (p condaPackage) key() string {
	// With "=" in a program's path, env would take it for an assignment.
	return strings.ReplaceAll(strings.Join(append([]string{p.name, p.version}, p.extras...), "-"), "=", "-")
}

func (p condaPackage) announcement() string {
	return fmt.Sprintf("Installing %s %s from conda-forge (once; under a minute)", strings.Join(p.provides, " and "), p.version)
}

func (p condaPackage) createPrefix(ctx context.Context, work string) (string, error) {
	prefix := filepath.Join(work, "prefix")
	args := []string{
		"create", "--yes", "--quiet", "--prefix", prefix,
		"--channel", "conda-forge", "--override-channels", p.name + "=" + p.version,
	}
	return prefix, micromamba.run(ctx, work, nil, append(args, p.extras...)...)
}

func (p condaPackage) install(ctx context.Context, work, bin string) error {
	prefix, err := p.createPrefix(ctx, work)
	if err != nil {
		return err
	}
	// The prefix's own bin holds dependencies too, which must not shadow the user's programs.
	for _, program := range p.provides {
		if err := os.Symlink(filepath.Join(prefix, "bin", program), filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	return nil
}

// goProgram is a main package whose module files are in the pins package.
type goProgram struct {
	name    string
	version string
	pkg     string
	ldflags string
	tags    string
	takes   string
	// unoptimized trades the program's speed for a shorter build.
	unoptimized bool
	// module names another program, whose module files this one shares.
	module string
}

func (p goProgram) pin(ext string) ([]byte, error) {
	return pins.Files.ReadFile(cmp.Or(p.module, p.name) + ext)
}

func (p goProgram) compilerFlags() []string {
	if !p.unoptimized {
		return nil
	}
	// The standard library stays optimized: it does the heavy work, and is likely to be in the build cache.
	return []string{"-gcflags=all=-dwarf=false -N -l", "-gcflags=std=-dwarf=false"}
}

func (p goProgram) programs() []string { return []string{p.name} }
func (goProgram) installer() installer { return goCommand }

func (p goProgram) key() string {
	mod, _ := p.pin(".mod") // install reports a missing file.
	digest := sha256.Sum256(append(mod, p.ldflags+p.tags+strings.Join(p.compilerFlags(), " ")...))
	return fmt.Sprintf("%s-%s-%x", p.name, p.version, digest[:4])
}

func (p goProgram) announcement() string {
	return fmt.Sprintf("Building %s %s from source (once; %s)", p.name, p.version, p.takes)
}

func (p goProgram) install(ctx context.Context, work, bin string) error {
	for _, ext := range []string{".mod", ".sum"} {
		content, err := p.pin(ext)
		if err != nil {
			return fmt.Errorf("read the pin: %w", err)
		}
		if err := os.WriteFile(filepath.Join(work, "go"+ext), content, 0o600); err != nil {
			return err
		}
	}
	// The program is for this machine, whatever the caller is building for.
	env := []string{"CGO_ENABLED=0", "GOWORK=off", "GOOS=", "GOARCH="}
	args := []string{"build", "-mod=readonly", "-buildvcs=false", "-tags=" + p.tags, "-ldflags=-s -w " + p.ldflags}
	return goCommand.run(ctx, work, env, slices.Concat(args, p.compilerFlags(), []string{"-o", filepath.Join(bin, p.name), p.pkg})...)
}
