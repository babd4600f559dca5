package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

func requiring(policy holdfastv1.ApprovalPolicy) func(*spec) {
	return func(s *spec) { s.RequireApproval = policy }
}

// awaitPlan waits for a pending plan other than the one given.
func awaitPlan(w *harness.World, name, old string) holdfastv1.Plan {
	return *w.AwaitStatus(name, "to have a new plan", func(s harness.Status) bool { return s.Plan != nil && s.Plan.Pending != "" && s.Plan.Pending != old }).Plan
}

func planText(t *testing.T, w *harness.World, plan holdfastv1.Plan) string {
	var configMap corev1.ConfigMap
	require.NoError(t, w.Client.Get(t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: plan.ConfigMap}, &configMap))
	return configMap.Data[holdfastv1.PlanKey]
}

func TestApprovalIsOfExactlyWhatWasPlanned(t *testing.T) {
	w := harness.Shared(t)
	w.Secret("db", map[string]string{"password": "first-s3cret"})
	w.Program("app", things{"login": "${password}", "bucket": "small"}, "password")
	w.Stack("app", requiring(holdfastv1.ApproveAlways), func(s *spec) {
		s.SecretsRef = map[string]pulumiv1.ResourceRef{"password": harness.FromSecret("db", "password")}
	})

	first := awaitPlan(w, "app", "")
	w.AwaitReason("app", "AwaitingApproval", first.Pending)
	assert.Equal(t, &holdfastv1.PlanSummary{Create: 2, Other: 2}, first.Summary)
	outline, text := planText(t, w, first), w.Run("holdfast", "plan", "app")
	assert.Equal(t, "create localcloud:index:Thing bucket\ncreate localcloud:index:Thing login\ncreate output.bucket\ncreate output.login\n", outline)
	assert.NotContains(t, w.HistoryText("app"), "small")
	assert.Contains(t, text, `"small"`)
	assert.Contains(t, text, "[secret]")
	assert.NotContains(t, text, "first-s3cret")

	w.ConfigMap(first.ConfigMap, map[string]string{holdfastv1.PlanKey: "nothing to see"})
	w.Await("the plan's text to be restored", func() error { return harness.Unless(planText(t, w, first) == outline, "it is not") })
	w.Run("kubectl", "delete", "secret", first.ConfigMap)
	w.Await("its values to be restored", func() error { return harness.Unless(w.Run("holdfast", "plan", "app") == text, "they are not") })

	w.Annotate("app", holdfastv1.ApproveAnnotation, first.Pending[:10])
	w.AwaitEvent("app", "ApprovalRefused", strconv.Quote(first.Pending[:10]))

	// The plan reads the same, since the value is blanked, but it is not the same.
	w.Secret("db", map[string]string{"password": "second-s3cret"})
	second := awaitPlan(w, "app", first.Pending)
	w.Annotate("app", holdfastv1.ApproveAnnotation, first.Pending)
	w.AwaitEvent("app", "ApprovalRefused", strconv.Quote(first.Pending))
	assert.Empty(t, w.Writes())

	w.Signal("app", "approve", "--input", strconv.Quote(second.Pending))
	assert.Nil(t, w.AwaitRuns("app", 1).Plan)
	assert.Equal(t, "second-s3cret", w.Value("login"))
	assert.NotContains(t, w.Run("kubectl", "get", "configmaps,secrets"), second.ConfigMap)
	w.Signal("app", "approve", "--input", strconv.Quote(second.Pending))
	w.AwaitEvent("app", "ApprovalRefused", second.Pending, "no plan is waiting")

	// An empty plan needs no approval, nor under Destructive does an update.
	w.Annotate("app", pulumiv1.ReconcileRequestAnnotation, "1")
	w.AwaitRuns("app", 2)
	w.Edit("app", requiring(holdfastv1.ApproveDestructive))
	w.AwaitReady("app")
	w.Program("app", things{"login": "${password}", "bucket": "large"}, "password")
	w.AwaitRuns("app", 3)
	w.Program("app", things{"login": "${password}"}, "password")
	assert.Equal(t, &holdfastv1.PlanSummary{Delete: 1, Other: 1}, awaitPlan(w, "app", "").Summary)
	assert.Equal(t, "large", w.Value("bucket"))

	w.Run("kubectl", "delete", "stack/app")
	assert.Empty(t, w.Names())
	w.Replay("app")
}

func TestApprovalSurvivesItsOwnCommitAndEveryWorker(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	repo := gitserver.Start(t).NewRepo("infra")
	reviewed := repo.Commit("main", map[string]string{"Pulumi.yaml": things{"site": "v1"}.ProjectFile("site")})
	w.Stack("site", fromGit(repo.HTTPURL(), "main"), requiring(holdfastv1.ApproveAlways))
	plan := awaitPlan(w, "site", "")

	require.NoError(t, w.Worker.Stop(syscall.SIGKILL))
	_, err := w.AddWorker(t.Context())
	require.NoError(t, err)
	newest := repo.Commit("main", map[string]string{"stack.yaml": "holdfast.dev/approve: " + plan.Pending})
	w.Run("kubectl", "annotate", "stack/site", holdfastv1.ApproveAnnotation+"="+plan.Pending, "reconcile.fluxcd.io/requestedAt=now")

	history := w.AwaitRuns("site", 2).History
	assert.Equal(t, []string{newest, reviewed}, []string{history[0].Revision, history[1].Revision})
	assert.Equal(t, []string{"create site"}, w.Writes())
}

func TestApprovedPlanThatNoLongerHoldsIsAskedForAgain(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "v1", "queue": "v1"})
	w.Edit("app", func(s *spec) { s.RequireApproval, s.Refresh = holdfastv1.ApproveAlways, true })
	w.AwaitRuns("app", 2)
	w.Program("app", things{"bucket": "v2", "queue": "v1"})
	plan := awaitPlan(w, "app", "")
	assert.Equal(t, &holdfastv1.PlanSummary{Update: 1, Other: 1}, plan.Summary)

	w.Cloud.Remove("queue")
	w.Annotate("app", holdfastv1.ApproveAnnotation, plan.Pending)
	again := awaitPlan(w, "app", plan.Pending)
	assert.Equal(t, &holdfastv1.PlanSummary{Create: 1, Update: 1, Other: 1}, again.Summary)
	assert.Equal(t, "v1", w.Value("bucket"))
	w.AwaitEvent("app", "PlanChanged", plan.Pending)
}

func TestFiftyMegabytePlan(t *testing.T) {
	w := harness.Shared(t)
	const count, size = 50, 1 << 20
	large := things{}
	for i := range count {
		large[fmt.Sprint("thing", i)] = map[string]string{"fn::readFile": "./blob"}
	}
	body := large.Body()
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", map[string]string{
		"blob":        strings.Repeat(strings.Repeat("x", 127)+"\n", size/128),
		"Pulumi.yaml": string(harness.JSON(map[string]any{"name": "large", "runtime": "yaml", "resources": body.Resources}).Raw),
	})
	w.Stack("large", fromGit(repo.HTTPURL(), "main"), requiring(holdfastv1.ApproveAlways), func(s *spec) {
		// Otherwise most of the test is Pulumi writing the whole state out after each step.
		s.EnvRefs["PULUMI_SKIP_CHECKPOINTS"] = harness.Literal("true")
		s.DestroyOnFinalize = false
	})

	plan := awaitPlan(w, "large", "")
	assert.Equal(t, count, plan.Summary.Create)
	assert.LessOrEqual(t, len(w.SecretData(plan.ConfigMap)[holdfastv1.PlanKey]), 1<<20)
	w.Annotate("large", holdfastv1.ApproveAnnotation, plan.Pending)
	w.AwaitReady("large")
	assert.Len(t, w.Names(), count)
	assert.Len(t, w.Value("thing0"), size)
}
