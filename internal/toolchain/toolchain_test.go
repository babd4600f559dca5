package toolchain

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bareMachine has an empty cache, and only the returned folder on PATH.
func bareMachine(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv(FromPathVariable, "")
	t.Setenv("HOLDFAST_CACHE", t.TempDir())
	return dir
}

func writeScript(path, body string) error {
	return os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o700)
}

// localSource installs etcd by calling a function.
type localSource struct {
	condaPackage
	do func(bin string) error
}

func newLocalSource(do func(bin string) error) localSource {
	return localSource{condaPackage{name: "local", version: "1", provides: []string{Etcd}}, do}
}

func (s localSource) install(_ context.Context, _, bin string) error { return s.do(bin) }

func TestPinBeatsPathUnlessOverridden(t *testing.T) {
	own := filepath.Join(bareMachine(t), Etcd)
	require.NoError(t, writeScript(own, ""))
	bin := cache{dir: os.Getenv("HOLDFAST_CACHE")}.bin(catalog[Etcd])
	require.NoError(t, os.MkdirAll(bin, 0o700))
	require.NoError(t, writeScript(filepath.Join(bin, Etcd), ""))

	tools, err := Ensure(t.Context(), io.Discard, Etcd)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(bin, Etcd), tools.Path(Etcd))
	assert.Equal(t, []string{bin}, tools.Dirs())

	t.Setenv(FromPathVariable, "helm, etcd")
	tools, err = Ensure(t.Context(), io.Discard, Etcd)
	require.NoError(t, err)
	assert.Equal(t, own, tools.Path(Etcd))
	assert.Empty(t, tools.Dirs())

	_, err = Ensure(t.Context(), io.Discard, Helm)
	require.ErrorContains(t, err, "HOLDFAST_FROM_PATH asks for your own helm")
}

func TestMissingMicromambaIsOneMessageBeforeAnyBuild(t *testing.T) {
	require.NoError(t, writeScript(filepath.Join(bareMachine(t), "go"), "exit 1"))
	var progress bytes.Buffer
	_, err := Ensure(t.Context(), &progress, Pulumi, Etcd, Temporal)
	require.ErrorContains(t, err, "micromamba is needed to install etcd, temporal: get it from https://")
	assert.NotContains(t, err.Error(), "\n")
	assert.Empty(t, progress.String())
}

func TestFailedInstallQuotesTheInstaller(t *testing.T) {
	require.NoError(t, writeScript(filepath.Join(bareMachine(t), "micromamba"), "echo no space left >&2; exit 1"))
	_, err := Ensure(t.Context(), io.Discard, Etcd)
	require.ErrorContains(t, err, "install etcd")
	require.ErrorContains(t, err, "no space left")
}

func TestUnknownProgramListsTheChoices(t *testing.T) {
	_, err := Ensure(t.Context(), io.Discard, "kubctl")
	require.ErrorContains(t, err, Kubectl)
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	dir := t.TempDir()
	progress, progressWriter := io.Pipe()
	second := make(chan error, 1)
	again := newLocalSource(func(string) error { return errors.New("installed twice") })
	first := newLocalSource(func(bin string) error {
		go func() { second <- cache{dir: dir, progress: progressWriter}.install(t.Context(), again) }()
		line, err := bufio.NewReader(progress).ReadString('\n')
		assert.Equal(t, "Waiting for another process to install etcd\n", line)
		return errors.Join(err, progress.Close(), writeScript(filepath.Join(bin, Etcd), ""))
	})
	require.NoError(t, cache{dir: dir, progress: io.Discard}.install(t.Context(), first))
	require.NoError(t, <-second)
}

func TestInterruptedInstallIsDoneAgain(t *testing.T) {
	c := cache{dir: t.TempDir(), progress: io.Discard}
	var half string
	interrupted := newLocalSource(func(bin string) error {
		half = filepath.Join(bin, Etcd)
		return errors.Join(writeScript(half, "half"), context.Canceled)
	})
	require.ErrorIs(t, c.install(t.Context(), interrupted), context.Canceled)
	assert.False(t, c.has(interrupted))

	whole := newLocalSource(func(bin string) error { return writeScript(filepath.Join(bin, Etcd), "") })
	require.NoError(t, c.install(t.Context(), whole))
	assert.True(t, c.has(whole))
	assert.NoFileExists(t, half)
}

func TestGoVersionsMatchThePins(t *testing.T) {
	for _, src := range catalog {
		p, ok := src.(goProgram)
		if !ok {
			continue
		}
		mod, err := p.pin(".mod")
		require.NoError(t, err)
		// The package's module is the longest one whose path begins the package's.
		var module, version string
		for line := range strings.Lines(string(mod)) {
			fields := strings.Fields(line)
			if len(fields) >= 2 && strings.HasPrefix(p.pkg+"/", fields[0]+"/") && len(fields[0]) > len(module) {
				module, version = fields[0], fields[1]
			}
		}
		assert.Equal(t, "v"+p.version, version, p.name)
	}
}
