package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/harness"
)

func TestReadmeShowsWhatWhyPrints(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(harness.Root(), name))
		require.NoError(t, err)
		return string(text)
	}
	readme := read("README.md")
	assert.Contains(t, readme, "```yaml\n"+read("examples/approval/stack.yaml")+"```")
	shown := regexp.MustCompile("(?s)\\$ holdfast why site\n(.*?)```").FindStringSubmatch(readme)
	require.NotNil(t, shown)

	w := harness.Shared(t)
	w.Apply(example(t, "approval/program.yaml"))
	w.Apply(example(t, "approval/stack.yaml"))
	w.AwaitPlan("site")
	w.AwaitReason("site", "AwaitingApproval")
	printed := strings.ReplaceAll(cliTenant(t, w)(3, "why", "site"), "-n "+w.Namespace, "-n default")

	idOrTime := regexp.MustCompile(`plan-[0-9a-f]{16}|\d{4}-\S+ \(\S+ ago\)`)
	assert.Equal(t, idOrTime.ReplaceAllString(shown[1], "*"), idOrTime.ReplaceAllString(printed, "*"))
}
