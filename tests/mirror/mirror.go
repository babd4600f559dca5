// Package mirror gives OpenTofu and Terraform the real providers that a test chooses, and no way to download others.
package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
)

// Mirror is a list of filesystem mirrors. A test may append folders of its own.
type Mirror []string

// Of installs providers, such as [toolchain.ProviderNull], and returns their mirror. It lies in the toolchain's cache,
// which the local environment lets runs read.
func Of(tb testing.TB, provider string, more ...string) Mirror {
	tb.Helper()
	folders, err := toolchain.Mirrors(tb.Context(), os.Stderr, append([]string{provider}, more...)...)
	require.NoError(tb, err)
	return folders
}

// Config is a configuration for either CLI that installs providers from the mirror alone, and checks for no update.
func (m Mirror) Config() string {
	var config strings.Builder
	config.WriteString("disable_checkpoint = true\nprovider_installation {\n")
	for _, folder := range m {
		fmt.Fprintf(&config, "  filesystem_mirror { path = %q }\n", folder)
	}
	return config.String() + "}\n"
}

// File writes Config to a file that lasts as long as the test, and returns its path for TF_CLI_CONFIG_FILE.
func (m Mirror) File(tb testing.TB) string {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "mirror.tfrc")
	require.NoError(tb, os.WriteFile(file, []byte(m.Config()), 0o600))
	return file
}
