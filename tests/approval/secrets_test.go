package approval

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/toolchain"
)

func TestAWebhookIsNotSentASecretThatHasBeenRotated(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	var sent atomic.Value
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent.Store(string(body))
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(hook.Close)
	s.options.Webhooks = []tofuopts.Webhook{{URL: hook.URL, WithPlan: true, Test: "true"}}
	s.offer(toolchain.ProviderExternal)
	s.files["main.tf"] = useLocalCloud + lookUp("login", "DB_PASSWORD") + thing("a", "data.external.login.result.value") + `
resource "terraform_data" "login" {
  provisioner "local-exec" { command = "echo ${data.external.login.result.value}" }
}`
	s.env["DB_PASSWORD"] = "pw-5f2c81aa"
	reviewed := s.plan()
	require.NotContains(t, sent.Load(), "pw-5f2c81aa")
	s.env["DB_PASSWORD"] = "pw-90d7e3bb"
	applied := s.approve(reviewed)
	assert.NotRegexp(t, "pw-5f2c81aa", sent.Load(), "the webhook")
	assert.NotRegexp(t, "pw-5f2c81aa", applied.log, "the log")
}

func TestAFieldOfASensitiveJSONTextStaysMaskedInThePlan(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	s.offer(toolchain.ProviderExternal)
	s.files["main.tf"] = useLocalCloud + thing("a", "data.external.parsed.result.stripe") + `
variable "settings" { sensitive = true }
data "external" "parsed" { program = ["echo", var.settings] }`
	s.variables["settings"] = `{"stripe": "live-5f2c81aa90d7e3bb"}`
	assert.NotContains(t, s.plan().Plan.Document.Text(), "live-5f2c81aa90d7e3bb")
}

func TestAMessageNamesNoKeyOfAMap(t *testing.T) {
	s := newStack(t, tofuopts.OpenTofu)
	const module = `resource "terraform_data" "a" { input = {"jane@customer.example" = %q} }`
	s.module(module, "guest")
	s.deploy()
	s.module(module, "reader")
	waiting := s.plan()
	s.module(module, "admin")
	newer := s.succeeded(s.run(contract.RunRequest{Operation: contract.Plan}, &waiting))
	require.Contains(t, newer.Message, "would get another value")
	assert.NotContains(t, newer.Message, "jane@customer.example")
}
