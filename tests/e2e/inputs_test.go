package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
)

func TestConfigArrivesExactlyAsWritten(t *testing.T) {
	w := harness.Shared(t)
	texts := map[string]string{
		"lines": "one\n  two\n\nthree\n", "dash": "--help", "unicode": "größe 日本 🙂", "zeros": "007", "carriage": "windows\r",
		"digits": "12345678901234567890", "truth": "true", "empty": "", "object": `{"a": 1}`, "dotted.key": " padded ",
	}
	config := map[string]any{"integer": int64(9007199254740993), "nested": map[string]any{"list": []any{"007", 7, true}, "a.b": "x\n"}}
	want := map[string]any{
		"integer": "9007199254740993", "nested": map[string]any{"list": []any{"007", 7.0, true}, "a.b": "x\n"},
		"json": []any{"007"}, "text": "a\r\nb\r\n", "inline": "-inline\n", "tree": map[string]any{"whole": "1", "leaf": "7", "number": 7.0},
	}
	secretsRef := map[string]pulumiv1.ResourceRef{}
	for key, text := range texts {
		config[key], want[key] = text, text
	}
	// Each secret costs a process.
	for _, key := range []string{"lines", "unicode", "zeros", "carriage", "dotted.key"} {
		secretsRef["secret-"+key], want["secret-"+key] = harness.FromSecret("texts", key), texts[key]
	}
	// The YAML runtime parses any text that is JSON, so these are checked in the CLI's record of the update.
	parsed := []string{"digits", "integer", "truth", "object"}
	var textKeys []string
	values := map[string]any{}
	for key, value := range want {
		if !slices.Contains(parsed, key) {
			values[key] = `${["` + key + `"]}`
		}
		if _, isText := value.(string); isText {
			textKeys = append(textKeys, key)
		}
	}
	w.Program("app", things{"all": values}, textKeys...)

	w.Secret("texts", texts)
	w.ConfigMap("settings", map[string]string{"json": "\ufeff[\"007\"]\r\n", "text": "a\r\nb\r\n"})
	w.Stack("app", func(s *spec) {
		s.Config, s.SecretsRef, s.Secrets = harness.JSON(config), secretsRef, map[string]string{"inline": "-inline\n"}
		s.ConfigRef = map[string]pulumiv1.ConfigMapRef{"json": {Name: "settings", Key: "json", JSON: true}, "app:text": {Name: "settings", Key: "text"}}
		s.WorkspaceTemplate = &pulumiv1.WorkspaceTemplate{Spec: pulumiv1.WorkspaceSpec{Stacks: []pulumiv1.WorkspaceStack{{Name: "dev", Config: []pulumiv1.ConfigItem{
			{Key: "tree", Value: harness.JSON(map[string]string{"whole": "1"})},
			{Key: "tree.leaf", Path: true, Value: harness.JSON("7")},
			{Key: "tree.number", Path: true, Value: harness.JSON(7)},
		}}}}}
	})
	w.AwaitReady("app")

	records, err := filepath.Glob(filepath.Join(w.StateDir(w.Namespace), ".pulumi/history/app/dev/*.history.json"))
	require.NoError(t, err)
	require.Len(t, records, 1)
	text, err := os.ReadFile(records[0])
	require.NoError(t, err)
	var update struct {
		Config map[string]any `json:"config"`
	}
	require.NoError(t, json.Unmarshal(text, &update))
	for _, key := range parsed {
		assert.Equal(t, want[key], update.Config["app:"+key])
		delete(want, key)
	}
	assert.Equal(t, want, w.Value("all"))
}

func TestEnvironmentAndWhatStartsARun(t *testing.T) {
	w := harness.Shared(t)
	w.ConfigMap("bulk", map[string]string{"A": "envFrom", "B": "envFrom"})
	w.ConfigMap("envs", map[string]string{"B": "envs", "C": "envs"})
	w.Secret("secrets", map[string]string{"C": "envSecrets", "D": "envSecrets"})
	w.Secret("single", map[string]string{"used": "envRefs", "unused": "1"})
	template := pulumiv1.WorkspaceSpec{
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "bulk"}}}},
		Env:     []corev1.EnvVar{{Name: "E", Value: "env"}, {Name: "ALL", Value: "$(A) $(B) $(C) $(D) $(E)"}, {Name: "LOCALCLOUD_TOKEN", Value: "$(D)"}},
		Stacks:  []pulumiv1.WorkspaceStack{{Name: "dev", Config: []pulumiv1.ConfigItem{{Key: "all", ValueFrom: &pulumiv1.ConfigValueFrom{Env: "ALL"}}}}},
	}
	w.Cloud.RequireToken("envRefs")
	w.Program("app", things{"seen": "${all}"}, "all")
	w.Stack("app", func(s *spec) {
		s.Envs, s.EnvSecrets, s.WorkspaceTemplate = []string{"envs"}, []string{"secrets"}, &pulumiv1.WorkspaceTemplate{Spec: template}
		s.EnvRefs["D"], s.EnvRefs["E"] = harness.FromSecret("single", "used"), harness.Literal("envRefs")
		s.WorkspaceReclaimPolicy = "Retain"
	})
	w.AwaitRuns("app", 1)
	assert.Equal(t, "envFrom envs envSecrets envRefs env", w.Value("seen"))
	assert.Equal(t, corev1.EventTypeWarning, w.AwaitEvent("app", "FieldIgnored", "workspaceReclaimPolicy").Type)

	// The edit is only there to wait on: once it has settled, all before it has been seen.
	w.Run("kubectl", "label", "secret/single", "configmap/envs", "stack/app", "team=storage")
	w.Secret("single", map[string]string{"used": "envRefs", "unused": "2"})
	w.Edit("app", func(s *spec) { s.RetryOnUpdateConflict = true })
	awaitSettled(w, "app", "1")
	assert.Len(t, w.Get("app").Status.History, 1)

	w.Cloud.RequireToken("rotated")
	w.Secret("single", map[string]string{"used": "rotated"})
	w.AwaitRuns("app", 2)
	w.ConfigMap("envs", map[string]string{"B": "edited"})
	w.AwaitRuns("app", 3)
	assert.Equal(t, "envFrom edited envSecrets rotated env", w.Value("seen"))

	w.Edit("app", func(s *spec) { s.Suspend = true })
	w.Annotate("app", "reconcile.fluxcd.io/requestedAt", "now")
	w.AwaitReason("app", "Suspended", "its changes wait")
	assert.Len(t, w.Get("app").Status.History, 3)
	w.Edit("app", func(s *spec) { s.Suspend = false })
	w.AwaitRuns("app", 4)
	assert.Equal(t, "now", w.Get("app").Status.LastHandledReconcileAt)
	assert.Len(t, w.Get("app").Status.History, 4)
}

func TestAccessTokenFromAFileReachesTheBackend(t *testing.T) {
	w := harness.Shared(t)
	var sent atomic.Value
	backend := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if header := r.Header.Get("Authorization"); header != "" {
			sent.Store(header)
		}
		out.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(backend.Close)
	w.Secret("pulumi", map[string]string{"accessToken": "pul-1234\r\n"})
	w.Program("app", things{"bucket": "a"})
	w.Stack("app", func(s *spec) {
		s.Backend, s.AccessTokenSecret = backend.URL, "pulumi"
		s.EnvRefs["HTTPS_PROXY"] = harness.Literal(backend.URL)
	})
	assert.NotContains(t, w.AwaitReason("app", "WorkspaceFailed", "spec.backend").Message, "pul-1234")
	assert.Equal(t, "token pul-1234", sent.Load())
}
