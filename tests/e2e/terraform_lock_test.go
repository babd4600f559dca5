package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/internal/audit"
)

// lockingServer is an http backend with a lock. It has one outage, from a method's first use under the lock until the unlock has failed.
type lockingServer struct {
	sync.Mutex

	state, lock []byte
	failsFrom   string
	down, over  bool
}

func (s *lockingServer) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	body, _ := io.ReadAll(in.Body)
	s.Lock()
	defer s.Unlock()
	if in.UserAgent() == audit.UserAgent {
		_, _ = out.Write(s.state)
		return
	}
	s.down = !s.over && (s.down || s.lock != nil && in.Method == s.failsFrom)
	switch {
	case s.down:
		s.over = in.Method == "UNLOCK"
		out.WriteHeader(http.StatusForbidden)
	case in.Method == "LOCK" && s.lock != nil:
		out.WriteHeader(http.StatusLocked)
		_, _ = out.Write(s.lock)
	case in.Method == "LOCK":
		s.lock = body
	case in.Method == "UNLOCK":
		s.lock = nil
	case in.Method == http.MethodGet:
		_, _ = out.Write(s.state)
	default:
		s.state = body
	}
}

func (s *lockingServer) asBackend(t *testing.T) func(*tfSpec) {
	t.Helper()
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	harness.AuditBeforeCleanup(t)
	return func(spec *tfSpec) {
		spec.BackendConfig = &terraformv1.BackendConfig{CustomConfiguration: fmt.Sprintf(
			"backend \"http\" {\naddress = %[1]q\nlock_address = %[1]q\nunlock_address = %[1]q\n}", server.URL)}
	}
}

// The CLI reports a failed unlock at the end of a plan, but not one that follows a failed read.
func TestTerraformReleasesTheLockThatAnOutageMadeItKeep(t *testing.T) {
	for method, failure := range map[string]string{"UNLOCK": "Error releasing the state lock", http.MethodGet: "error loading state"} {
		t.Run(method, func(t *testing.T) {
			w := harness.Shared(t)
			w.Terraform("app", things{"a": "1"}.Module(), (&lockingServer{failsFrom: method}).asBackend(t))
			w.AwaitLog("worker", w.Namespace, "Run ended", failure)
			w.AwaitValue(tfApp, "a", "1")
			assert.Equal(t, []string{"create a"}, w.Writes())
		})
	}
}

func TestADestroyOfNothingLeavesOnlyAnothersLock(t *testing.T) {
	anothers := []byte(`{"ID": "theirs", "Who": "someone@laptop", "Created": "2020-01-01T00:00:00Z"}`)
	for name, test := range map[string]struct {
		lock      []byte
		failsFrom string
	}{"another holds it": {lock: anothers}, "its own unlock fails": {failsFrom: "UNLOCK"}} {
		t.Run(name, func(t *testing.T) {
			w, backend := harness.Shared(t), &lockingServer{}
			killInCreateOf(t, w, "a", func() { w.Terraform("app", things{"a": "1"}.Module(), backend.asBackend(t)) })
			w.AwaitReason(tfApp, "InterruptedCreates")
			backend.Lock()
			backend.lock, backend.failsFrom = test.lock, test.failsFrom
			backend.Unlock()

			w.Run("kubectl", "delete", "--timeout=5m", tfApp)
			onlyRecord(t, w, "InterruptedCreates")
			backend.Lock()
			defer backend.Unlock()
			assert.Equal(t, string(test.lock), string(backend.lock))
		})
	}
}
