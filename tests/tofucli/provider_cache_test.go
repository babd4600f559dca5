//go:build linux

package tofucli

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

// initialize runs nothing but init.
func (s *stack) initialize() run {
	s.t.Helper()
	r := s.start()
	require.NoError(s.t, r.Probe(s.t.Context()))
	return r
}

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info
}

func content(t *testing.T, path string) string {
	t.Helper()
	read, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(read)
}

// filesNamed lists the plain files of a name beneath the folders.
func filesNamed(name string, folders ...string) (found []string) {
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == name && entry.Type().IsRegular() {
				found = append(found, path)
			}
			return nil
		})
	}
	return found
}

func TestASecondRunDownloadsAndUnpacksNothing(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		p := nullProvider(t, "linux")
		mirror := s.useProvider(p)
		for name, checksums := range map[string][]string{
			"no lock file":                  nil,
			"a lock file":                   {p.h1(), p.zh()},
			"a lock file from another host": {nullProvider(t, "darwin").h1(), p.zh()},
		} {
			s.cache, s.options.Upgrade = t.TempDir(), false
			s.commitLockFile(checksums...)
			mirror.downloads.Store(0)
			first := stat(t, s.initialize().installed("1.0.0"))
			for _, s.options.Upgrade = range []bool{false, true} {
				r := s.initialize()
				again := stat(t, r.installed("1.0.0"))
				assert.True(t, os.SameFile(first, again) && first.ModTime().Equal(again.ModTime()), "with %s", name)
				assert.Len(t, filesNamed(providerFile, s.cache, r.job.Dir, r.job.Scratch), 1, "with %s", name)
			}
			assert.EqualValues(t, 1, mirror.downloads.Load(), "with %s", name)
		}
	})
}

func TestADownloadedProviderAndACachedOneBothRun(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		p := nullProvider(t, "linux")
		mirror := s.useProvider(p)
		s.commitLockFile(p.zh())
		// In the folder layout, the cache is a link.
		link := filepath.Join(t.TempDir(), "cache")
		require.NoError(t, os.Symlink(s.cache, link))
		s.cache = link

		applied, err := s.start().Apply(t.Context())
		require.NoError(t, err)
		assert.True(t, applied.State.Populated)
		destroyed, err := s.start().Destroy(t.Context())
		require.NoError(t, err)
		assert.False(t, destroyed.State.Populated)
		assert.EqualValues(t, 1, mirror.downloads.Load())
	})
}

func TestAnUpgradeFindsANewerVersionThanTheCachedOne(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		older, newer := nullProvider(t, "older"), nullProvider(t, "newer")
		mirror := s.useProvider(older)
		s.commitLockFile(older.h1())
		s.initialize()

		mirror.release("1.1.0", newer.archive())
		s.options.Upgrade = true
		for range 2 {
			assert.Equal(t, newer[providerFile], content(t, s.initialize().installed("1.1.0")))
		}
		assert.EqualValues(t, 2, mirror.downloads.Load())
	})
}

func TestAWrongChecksumIsRefusedThoughTheProviderIsCached(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		p, other := nullProvider(t, "right"), nullProvider(t, "wrong")
		s.useProvider(p)
		s.commitLockFile(p.zh())
		s.initialize()

		for _, checksum := range []string{other.h1(), other.zh()} {
			s.commitLockFile(checksum)
			for _, s.options.Upgrade = range []bool{false, true} {
				err := s.start().Probe(t.Context())
				require.Error(t, err)
				assert.Regexp(t, `doesn't\s+match\s+any\s+of\s+the\s+checksums`, err.Error())
			}
		}
	})
}

func TestNoInitOverwritesAProviderThatAnotherRunHas(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		original, rebuilt := nullProvider(t, "original"), nullProvider(t, "rebuilt")
		mirror := s.useProvider(original)
		first := s.initialize()

		mirror.release("1.0.0", rebuilt.archive())
		s.commitLockFile(rebuilt.h1())
		second := s.initialize()
		assert.Equal(t, original[providerFile], content(t, first.installed("1.0.0")))
		assert.Equal(t, rebuilt[providerFile], content(t, second.installed("1.0.0")))
	})
}

func TestRunsThatDownloadAtOnceEndWithOneCopy(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		mirror := s.useProvider(nullProvider(t, "linux"))
		reached, release := make(chan struct{}), make(chan struct{})
		finish := sync.OnceFunc(func() { close(release) })
		defer finish()
		mirror.beforeDownload = func() {
			if mirror.downloads.Load() == 1 {
				close(reached)
				<-release
			}
		}
		slow, ended := s.start(), make(chan error, 1)
		go func() { ended <- slow.Probe(t.Context()) }()
		<-reached

		quick := stat(t, s.initialize().installed("1.0.0"))
		finish()
		require.NoError(t, <-ended)
		assert.True(t, os.SameFile(quick, stat(t, slow.installed("1.0.0"))))
		assert.Len(t, filesNamed(providerFile, s.cache), 1)
	})
}

func TestAnInitThatIsKilledWhileUnpackingLeavesNothingBehind(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		p := nullProvider(t, "linux")
		p["padding"] = strings.Repeat("x", 64<<20) // It is unpacked after the executable, and takes a while.
		s.useProvider(p)
		killed, ended := s.start(), make(chan error, 1)
		go func() { ended <- killed.Probe(t.Context()) }()
		require.Eventually(t, func() bool { return len(filesNamed("padding", s.cache, killed.job.Dir)) > 0 }, 5*time.Minute, time.Millisecond)
		_ = syscall.Kill(int(killed.seen.pid.Load()), syscall.SIGKILL) // On a busy machine, init may have ended.
		if err := <-ended; err != nil {
			require.ErrorIs(t, err, engine.ErrCrashed)
		}

		folder := filepath.Dir(s.initialize().installed("1.0.0"))
		assert.EqualValues(t, len(p["padding"]), stat(t, filepath.Join(folder, "padding")).Size())
		assert.Len(t, filesNamed("padding", s.cache), 1)
	})
}

func TestAnArchiveThatUnpacksOnlyInPartIsNotCached(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		p := nullProvider(t, "linux")
		p["data"] = "as it should be"
		mirror := s.useProvider(p)
		mirror.release("1.0.0", bytes.Replace(p.archive(), []byte("should"), []byte("cannot"), 1))
		require.Error(t, s.start().Probe(t.Context()))

		mirror.release("1.0.0", p.archive())
		assert.Equal(t, p["data"], content(t, filepath.Join(filepath.Dir(s.initialize().installed("1.0.0")), "data")))
	})
}

func TestACachedProviderThatWasChangedIsDownloadedAgain(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		p := nullProvider(t, "linux")
		s.useProvider(p)
		require.NoError(t, os.Truncate(s.initialize().installed("1.0.0"), 0))
		assert.Equal(t, p[providerFile], content(t, s.initialize().installed("1.0.0")))
	})
}

func TestAnInitThatFailsLaterKeepsWhatItDownloaded(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		mirror := s.useProvider(nullProvider(t, "linux"))
		backend := s.options.CustomBackend
		// Terraform gets the providers before it connects to the backend, and OpenTofu after.
		s.options.CustomBackend = `backend "local" { unknown = true }`
		require.Error(t, s.start().Probe(t.Context()))

		s.options.CustomBackend = backend
		s.initialize()
		assert.EqualValues(t, 1, mirror.downloads.Load())
	})
}
