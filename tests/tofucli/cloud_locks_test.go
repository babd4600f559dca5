package tofucli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

// cloudWorkspace is the API of Terraform Enterprise for the workspace acme/app, which executes locally and has no state.
type cloudWorkspace struct {
	locked atomic.Bool
	forced atomic.Int32
	// contested makes a stranger take the lock whenever the CLI has released it.
	contested bool
}

func (w *cloudWorkspace) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	const workspace = `{"data": {"type": "workspaces", "id": "ws-1", "attributes": {
		"name": "app", "execution-mode": "local", "operations": false, "terraform-version": "latest"}}}`
	answer := func(ok bool, status int, body string) {
		if !ok {
			out.WriteHeader(status)
			body = fmt.Sprintf(`{"errors": [{"status": "%d", "title": %q}]}`, status, http.StatusText(status))
		}
		fmt.Fprint(out, body)
	}
	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("TFP-API-Version", "2.6")
	switch request.Method + " " + request.URL.Path {
	case "GET /.well-known/terraform.json":
		fmt.Fprint(out, `{"tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/"}`)
	case "GET /api/v2/ping":
		out.WriteHeader(http.StatusNoContent)
	case "GET /api/v2/organizations/acme/entitlement-set":
		fmt.Fprint(out, `{"data": {"type": "entitlement-sets", "id": "org-1", "attributes": {"operations": false}}}`)
	case "GET /api/v2/organizations/acme/workspaces/app":
		fmt.Fprint(out, workspace)
	case "POST /api/v2/workspaces/ws-1/actions/lock":
		answer(w.locked.CompareAndSwap(false, true), http.StatusConflict, workspace)
	case "POST /api/v2/workspaces/ws-1/actions/unlock":
		answer(w.locked.CompareAndSwap(true, w.contested), http.StatusConflict, workspace)
	case "POST /api/v2/workspaces/ws-1/actions/force-unlock":
		w.forced.Add(1)
		answer(w.locked.CompareAndSwap(true, false), http.StatusConflict, workspace)
	default:
		answer(false, http.StatusNotFound, "")
	}
}

func (s *stack) useLockedCloud(w *cloudWorkspace) {
	w.locked.Store(true)
	server := httptest.NewTLSServer(w)
	s.t.Cleanup(server.Close)
	s.trust(server)
	s.options.CustomBackend = fmt.Sprintf(`cloud {
  hostname     = %q
  organization = "acme"
  token        = "dummy"
  workspaces { name = "app" }
}`, server.Listener.Addr())
}

func TestACloudWorkspacesLockHasItsNameAndNoHolder(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		w := &cloudWorkspace{}
		s.useLockedCloud(w)
		// Every lock of the workspace has this id, so a field that stays in the spec must not break them all.
		s.options.BreakLock = "acme/app"
		requireLocked(t, s.plan(breakThisHosts), "acme/app", `^The stack is locked by an unknown holder\.$`)
		assert.Zero(t, w.forced.Load())

		require.NoError(t, s.plan(breakByID("acme/app")))
		assert.False(t, w.locked.Load())
	})
}

func TestOneRequestBreaksOneLockOfACloudWorkspace(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		w := &cloudWorkspace{contested: true}
		s.useLockedCloud(w)
		r := s.start()
		r.job.MayBreak = func(engine.Lock) bool { return true }
		_, err := r.Apply(t.Context())
		requireLocked(t, err, "acme/app", "unknown holder")
		assert.EqualValues(t, 1, w.forced.Load())
	})
}

// The lock that the request was for has gone by itself, so the one that the apply meets is someone else's.
func TestARequestBreaksNoLockThatWasTakenAfterTheRunsOwn(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		w := &cloudWorkspace{contested: true}
		s.useLockedCloud(w)
		w.locked.Store(false)
		r := s.start()
		r.job.MayBreak = breakByID("acme/app")
		_, err := r.Apply(t.Context())
		assert.Zero(t, w.forced.Load())
		requireLocked(t, err, "acme/app", "unknown holder")
	})
}
