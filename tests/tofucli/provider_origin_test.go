//go:build linux

package tofucli

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// With no lock file, nothing but its origin tells a team's fork of a provider from the original.
func TestAProviderFromOneMirrorIsNotGivenToAModuleOfAnother(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		fork, original := nullProvider(t, "fork"), nullProvider(t, "original")
		s.useProvider(fork)
		s.initialize()

		mirror := s.useProvider(original)
		for range 2 {
			assert.Equal(t, original[providerFile], content(t, s.initialize().installed("1.0.0")))
		}
		assert.EqualValues(t, 1, mirror.downloads.Load())
	})
}

func TestAProviderThatIsRebuiltInTheSourceIsUnpackedAgain(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.useProvider(nil)
		s.configure("provider_installation {\n  filesystem_mirror { path = \"plugins\" }\n}")
		for _, edition := range []string{"first", "second"} {
			p := nullProvider(t, edition)
			s.files[path.Join("plugins", providerAddress, providerFile+"_1.0.0_"+platform+".zip")] = string(p.archive())
			assert.Equal(t, p[providerFile], content(t, s.initialize().installed("1.0.0")))
		}
	})
}

func TestAProviderThatIsUnpackedInTheSourceIsNotReplacedByACachedOne(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		original, fork := nullProvider(t, "original"), nullProvider(t, "fork")
		s.useProvider(original)
		// The CLI takes a provider from the first mirror that has it.
		config := content(t, s.env["TF_CLI_CONFIG_FILE"])
		s.configure(strings.Replace(config, "{", "{\n  filesystem_mirror { path = \"plugins\" }", 1))
		s.files["plugins/README"] = ""
		s.initialize()

		file := path.Join("plugins", providerAddress, "1.0.0", platform, providerFile)
		s.files[file] = fork[providerFile]
		r := s.start()
		require.NoError(t, os.Chmod(filepath.Join(r.job.Dir, file), 0o700))
		require.NoError(t, r.Probe(t.Context()))
		assert.Equal(t, fork[providerFile], content(t, r.installed("1.0.0")))
	})
}
