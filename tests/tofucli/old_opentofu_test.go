package tofucli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// disguise puts a tofu on the PATH that says it is OpenTofu 1.9, and is another executable in all else.
func disguise(t *testing.T, executable string) {
	path, err := exec.LookPath(executable)
	require.NoError(t, err)
	folder := t.TempDir()
	script := fmt.Appendf(nil, "#!/bin/sh\n[ \"$1\" = version ] && exec echo OpenTofu v1.9.4\nexec '%s' \"$@\"\n", path)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "tofu"), script, 0o700))
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// Before 1.10, OpenTofu had the force-unlock that Terraform still has, which sends an HTTP backend no id.
func TestAnOldOpenTofuReleasesNoHTTPLockThatWasTakenSinceTheCheck(t *testing.T) {
	disguise(t, "terraform")
	s, g := newStack(t, tofuopts.OpenTofu), &gitLab{held: annsLock}
	s.useGitLab(g)
	bobs := heldLock{ID: "bobs", Who: "bob", Created: annsLock.Created}
	err := s.plan(func(lock engine.Lock) bool {
		g.hold(bobs)
		return lock.ID == "anns"
	})
	assert.Equal(t, bobs, g.holder())
	requireLocked(t, err, "bobs", "locked by bob")
}

func TestAnOldOpenTofusUnlockHasTheBackendsHeaders(t *testing.T) {
	disguise(t, "tofu")
	s, g := newStack(t, tofuopts.OpenTofu), &gitLab{held: annsLock}
	s.useGitLab(g)
	delete(s.env, "TF_HTTP_PASSWORD")
	const header = `headers = { Authorization = "Basic cm9ib3Q6dGhlLXRva2Vu" }` // It stands for robot:the-token.
	s.options.CustomBackend = strings.Replace(s.options.CustomBackend, `username       = "robot"`, header, 1)
	require.NoError(t, s.plan(breakByID("anns")))
	assert.Empty(t, g.holder())
}
