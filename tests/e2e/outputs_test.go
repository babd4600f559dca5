package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
)

func writingOutputs(secret string, outputs ...string) func(*spec) {
	return func(s *spec) { s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: secret, Outputs: outputs} }
}

func awaitSecret(t *testing.T, w *harness.World, name string, want map[string]string) {
	w.Await("the Secret "+name, func() error {
		var secret corev1.Secret
		if err := w.Client.Get(t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: name}, &secret); err != nil {
			return err
		}
		got := map[string]string{}
		for key, value := range secret.Data {
			got[key] = string(value)
		}
		return harness.Unless(assert.ObjectsAreEqual(want, got), "it holds %q", got)
	})
}

func TestOutputsSecret(t *testing.T) {
	w := harness.Shared(t)
	database := func(host string) {
		program := &pulumiv1.Program{ObjectMeta: w.Meta("db")}
		w.Put(program, func() {
			program.Program = things{"host": host}.Body()
			program.Program.Outputs["login"] = *harness.JSON(map[string]any{"port": 5432, "password": map[string]string{"fn::secret": "hunter2!"}})
		})
	}
	w.Program("app", things{"client": "${host}"}, "host")
	w.Stack("app", needs("db"), func(s *spec) {
		s.SecretsRef = map[string]pulumiv1.ResourceRef{"host": harness.FromSecret("db-outputs", "host")}
	})
	w.AwaitReason("app", "PrerequisiteNotSatisfied", "db-outputs")

	database("one.example\n")
	w.Stack("db", writingOutputs("db-outputs"))
	w.AwaitReady("db")
	db := w.Get("db")
	all := map[string]string{"host": "one.example\n", "login": `{"password":"hunter2!","port":5432}`}
	awaitSecret(t, w, "db-outputs", all)
	assert.NotContains(t, string(harness.JSON(db.Status).Raw), "hunter2")
	assert.Contains(t, string(db.Status.Outputs["login"].Raw), "[secret]")
	w.AwaitRuns("app", 1)

	w.Run("kubectl", "delete", "secret/db-outputs")
	awaitSecret(t, w, "db-outputs", all)

	database("two.example")
	w.AwaitRuns("app", 2)
	assert.Equal(t, "two.example", w.Value("client"))
	w.Run("kubectl", "delete", "stack/app")

	w.Secret("taken", map[string]string{"someone": "else's"})
	w.Edit("db", writingOutputs("taken", "host:DB_HOST"))
	w.AwaitReason("db", "OutputsNotWritten", `"taken"`, "belongs to something else")
	awaitSecret(t, w, "taken", map[string]string{"someone": "else's"})
	w.Run("kubectl", "delete", "secret/taken")
	awaitSecret(t, w, "taken", map[string]string{"DB_HOST": "two.example"})
	assert.NotContains(t, w.Run("kubectl", "get", "secrets"), "db-outputs")

	w.Edit("db", writingOutputs("taken", "hots"))
	w.AwaitReason("db", "OutputsNotWritten", `no output "hots"`, "host, login")
	assert.Equal(t, []string{"Apply", "Apply"}, w.Operations("db"))
}

func TestOutputsTooLargeForTheStatus(t *testing.T) {
	w := harness.Shared(t)
	large := strings.Repeat("x", 300<<10)
	stack := w.Deploy("app", things{"large": large}, writingOutputs("outputs"))
	assert.Empty(t, stack.Status.Outputs)
	omitted := meta.FindStatusCondition(stack.Status.Conditions, holdfastv1.OutputsOmittedCondition)
	require.NotNil(t, omitted)
	assert.Contains(t, omitted.Message, "at most 262144")
	awaitSecret(t, w, "outputs", map[string]string{"large": large})

	w.Program("app", things{"large": "not any more"})
	assert.Nil(t, meta.FindStatusCondition(w.AwaitRuns("app", 2).Conditions, holdfastv1.OutputsOmittedCondition))
	assert.Equal(t, []string{"Apply", "Apply"}, w.Operations("app"))
}

func TestHealthChecksGateReadyAndDependents(t *testing.T) {
	w := harness.Shared(t)
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	site := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "t0ken-in-the-url", r.URL.Query().Get("token"))
		rw.WriteHeader(int(status.Load()))
	}))
	defer site.Close()

	w.Program("site", things{"endpoint": map[string]string{"address": site.Listener.Addr().String()}, "token": map[string]string{"fn::secret": "t0ken-in-the-url"}})
	w.Stack("site", func(s *spec) {
		s.HealthChecks = []holdfastv1.HealthCheck{
			{Name: "port", Type: "tcp", Address: "${{ .endpoint.address }}", Interval: "1s"},
			{Name: "page", Type: "http", URL: "http://${{ .endpoint.address }}/?token=${{ .token }}"},
		}
	})
	w.Program("app", things{"client": "a"})
	w.Stack("app", needs("site"))

	w.AwaitReason("site", "HealthCheckFailed", `"page"`, "503", "token=[secret]")
	w.AwaitReason("app", "PrerequisiteNotSatisfied")
	assert.NotContains(t, w.Names(), "client")

	status.Store(http.StatusNoContent)
	assert.True(t, meta.IsStatusConditionTrue(w.AwaitReady("site").Conditions, "Healthy"))
	w.AwaitReady("app")

	site.Close()
	w.AwaitReason("site", "HealthCheckFailed", `"port"`, "refused")
	assert.False(t, meta.IsStatusConditionTrue(w.Get("site").Status.Conditions, "Ready"))
	assert.NotContains(t, w.HistoryText("site"), "t0ken-in-the-url")
	assert.Len(t, w.Get("site").Status.History, 1)
	w.Replay("site")
}
