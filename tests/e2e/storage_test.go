package e2e

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

func TestSourcesAreSharedWithinABudget(t *testing.T) {
	const (
		sourceBytes = 1 << 20
		// Two revisions stay below the pressure that starts a sweep, and three fit while workers have yet to hear of a collection.
		budgetBytes = sourceBytes * 7 / 2
		slack       = sourceBytes / 8
	)
	// No sweep comes in time to help.
	w := harness.Isolated(t, devenv.Options{ControllerArgs: []string{"--snapshot-budget-bytes=" + strconv.Itoa(budgetBytes), "--sweep-interval=1h"}})
	names := []string{"a", "b", "c"}
	publish := func(source string, ballastBytes int, modules ...string) harness.Artifact {
		ballast := make([]byte, ballastBytes)
		_, _ = rand.Read(ballast)
		files := map[string]string{"ballast": string(ballast)}
		for _, name := range modules {
			files[name+"/main.tf"] = harness.Things{name: "v"}.Module()
		}
		return w.Source(source, files)
	}
	create := func(name, source string) {
		w.Terraform(name, "", func(spec *terraformv1.TerraformSpec) { spec.SourceRef.Name, spec.Path = source, name })
	}
	awaitOneCopy := func() {
		w.Await("one copy of one revision", func() error {
			sources, size := w.SharedSources()
			return harness.Unless(sources == 1 && size < sourceBytes+slack, "%d shared sources, and %d bytes in all", sources, size)
		})
		w.Await("the metric to count it", func() error {
			_, rest, _ := strings.Cut(w.ControllerMetrics(), "\nholdfast_snapshot_bytes ")
			var counted float64
			_, err := fmt.Sscan(rest, &counted)
			return harness.Unless(err == nil && counted > sourceBytes && counted < sourceBytes+slack, "it is %v (%v)", counted, err)
		})
		_, size := w.SharedSources()
		t.Logf("a source of %d bytes takes %d", sourceBytes, size)
	}

	for revision := 1; revision <= 3; revision++ {
		publish("monorepo", sourceBytes, names...)
		if revision == 1 {
			for _, name := range names {
				create(name, "monorepo")
			}
		}
		for _, name := range names {
			status := w.AwaitRuns("terraform/"+name, revision)
			assert.Nil(t, meta.FindStatusCondition(status.Conditions, holdfastv1.DestroyNeedsSourceCondition))
		}
		awaitOneCopy()
	}

	t.Log("a pending plan keeps its source in the same copy")
	w.Terraform("pending", "", func(spec *terraformv1.TerraformSpec) {
		spec.SourceRef.Name, spec.Path, spec.ApprovePlan = "monorepo", "a", ""
	})
	w.AwaitStatus("terraform/pending", "to have a plan", func(s harness.Status) bool { return s.Plan != nil && s.Plan.Pending != "" })
	awaitOneCopy()
	w.Delete("terraform/pending")
	w.AwaitNoTrace("terraform/pending")

	t.Log("a source that does not fit is deployed, and its object says what a destroy would lack")
	deployed := publish("large", 3*sourceBytes, "large")
	create("large", "large")
	w.AwaitRuns("terraform/large", 1)
	w.AwaitReason("terraform/large", "OverBudget", deployed.Revision, "--snapshot-budget-bytes")
	assert.Contains(t, w.Run("holdfast", "why", "terraform/large"), "used up their budget")
	awaitOneCopy()

	t.Log("once its revision is gone, a person lets it be destroyed with the present one")
	w.Run("kubectl", "delete", "gitrepositories", "--all")
	w.CollectArtifacts()
	w.Delete("terraform/large")
	w.AwaitStatus("terraform/large", "to fail its destroy", func(s harness.Status) bool { return s.History[0].Outcome == "failed" })
	w.AwaitReason("terraform/large", "OverBudget", holdfastv1.DestroyRevisionAnnotation)
	present := publish("large", 3*sourceBytes, "large")
	w.Annotate("terraform/large", holdfastv1.DestroyRevisionAnnotation, present.Revision)
	w.AwaitNoTrace("terraform/large")

	t.Log("the others are destroyed from the copy that they share, which goes with the last")
	for _, name := range names {
		sources, _ := w.SharedSources()
		require.Equal(t, 1, sources)
		w.Delete("terraform/" + name)
		w.AwaitNoTrace("terraform/" + name)
	}
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
	w.Await("the shared source to go", func() error {
		_, size := w.SharedSources()
		return harness.Unless(size == 0, "%d bytes remain", size)
	})
}
