package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

const encryption = `terraform {
  encryption {
    key_provider "pbkdf2" "phrase" {
      passphrase = "a phrase that is long enough"
      iterations = 200000
    }
    method "aes_gcm" "sealed" { keys = key_provider.pbkdf2.phrase }
    state { method = method.aes_gcm.sealed }
  }
}
`

// The backend takes neither the state nor the lock back until the apply has ended.
func TestAStateThatCouldNotBeSavedIsKeptAndSavedFirst(t *testing.T) {
	for name, settings := range map[string]string{"plain": "", "encrypted": encryption} {
		t.Run(name, func(t *testing.T) {
			w := harness.Shared(t)
			var down atomic.Bool
			backend := &lockingServer{}
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
				if down.Load() && in.Method != http.MethodGet {
					out.WriteHeader(http.StatusForbidden)
					return
				}
				backend.ServeHTTP(out, in)
			}))
			t.Cleanup(server.Close)
			harness.AuditBeforeCleanup(t)
			// Only the state knows what is generated, and no import brings that back.
			module := settings + things{"b": "1"}.Module() + `
resource "terraform_data" "password" {}
resource "localcloud_thing" "a" {
  name  = "a"
  value = terraform_data.password.id
}`
			gate := w.Cloud.Hold(localcloud.Create, "a")
			w.Terraform("app", module, func(s *tfSpec) {
				s.BackendConfig = &terraformv1.BackendConfig{CustomConfiguration: fmt.Sprintf(
					"backend \"http\" {\naddress = %[1]q\nlock_address = %[1]q\nunlock_address = %[1]q\n}", server.URL)}
			})
			w.AwaitGate(gate)
			down.Store(true)
			gate.Release()
			w.AwaitEvent(tfApp, "TFExecApplyFailed", "could not save its state")
			assert.Empty(t, w.GetTerraform("app").Status.InterruptedCreates)

			down.Store(false)
			assert.Equal(t, "no changes", w.AwaitReady(tfApp).History[0].Message)
			assert.ElementsMatch(t, []string{"create a", "create b"}, w.Writes())
			backend.Lock()
			defer backend.Unlock()
			assert.Contains(t, string(backend.state), map[string]string{"plain": "localcloud_thing", "encrypted": "encrypted_data"}[name])
		})
	}
}

func TestAnUnsavedStateIsOnRecordWhenItsObjectGoes(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module(), (&stateServer{refusing: true}).asBackend(t), func(s *tfSpec) { s.DestroyResourcesOnDeletion = false })
	w.AwaitReason(tfApp, "TFExecApplyFailed", "could not save its state")
	w.Run("kubectl", "delete", tfApp)
	assert.Contains(t, w.Run("holdfast", "orphans", "state", onlyRecord(t, w, "StateUnsaved").Name), w.Cloud.Things()[0].ID)
}
