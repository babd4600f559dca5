package chart

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/deploy"
)

// matches lists the distinct first groups of a pattern in a file of the checkout.
func matches(t *testing.T, path, pattern string) []string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", "..", path))
	require.NoError(t, err)
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(content), -1) {
		found = append(found, match[1])
	}
	require.NotEmpty(t, found, "%s has no %s", path, pattern)
	slices.Sort(found)
	return slices.Compact(found)
}

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	var served []string
	for _, file := range []string{"fleet.go", "rollouts.go", "runs.go"} {
		served = append(served, matches(t, "controller/internal/metrics/"+file, `"(holdfast_\w+)"`)...)
	}
	for _, file := range []string{"internal/archive/metrics.go", "controller/internal/archiver/metrics.go", "controller/internal/logbudget/metrics.go"} {
		served = append(served, matches(t, file, `"(holdfast_\w+)"`)...)
	}
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		assert.Subset(t, served, matches(t, "deploy/helm/files/"+file, `(holdfast_\w+?)(_sum|_count)?\b`), file)
	}
}

func TestArgoCDHasAHealthForEachPhaseOfARollout(t *testing.T) {
	phases := matches(t, "internal/contract/rollout.go", `RolloutPhase = "(\w+)"`)
	assert.Equal(t, phases, matches(t, "deploy/argocd/health.yaml", `\b([A-Z]\w+) = "(?:Healthy|Degraded|Suspended|Progressing)"`))
}

func TestTemporalSetupHasEverySearchAttribute(t *testing.T) {
	attributes := matches(t, "internal/contract/names.go", `"(Holdfast\w+)"`)
	for _, file := range []string{"setup.sh", "trial.yaml"} {
		assert.Equal(t, attributes, matches(t, "deploy/temporal/"+file, `(Holdfast[A-Z]\w+)`), file)
	}
}

func TestImagesHaveTheChartsVersion(t *testing.T) {
	version := matches(t, "deploy/helm/Chart.yaml", `appVersion: (.+)`)
	assert.Equal(t, []string{deploy.Version()}, version, "the tag that make images gives")
	for _, file := range []string{"Dockerfile", "docs/install.md", "tests/cluster/cluster_test.go"} {
		assert.Equal(t, version, matches(t, file, `holdfast/[a-z-]+:(\d[\w.-]*)`), file)
	}
}

func TestDockerfileHasThePulumiThatIsTested(t *testing.T) {
	assert.Equal(t, matches(t, "internal/toolchain/catalog.go", `pulumiVersion = "(.+)"`), matches(t, "Dockerfile", `pulumi/pulumi:([\d.]+)`))
}
