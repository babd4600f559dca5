package runner

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/activities/runner/internal/health"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestHealthCheckCannotReachTheSandboxedRunBesideIt(t *testing.T) {
	run := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer run.Close()
	for _, check := range []snapshot.HealthCheck{{URL: run.URL}, {Address: run.Listener.Addr().String()}} {
		check.Timeout = time.Minute
		checkFrom := func(sandbox runnerapi.Sandbox) error {
			return health.Check(t.Context(), runnerapi.HealthJob{Checks: snapshot.HealthChecks{check}}, dialControl(&sandbox), func(string) {})
		}
		assert.NoError(t, checkFrom(runnerapi.Sandbox{}))
		assert.ErrorContains(t, checkFrom(runnerapi.Sandbox{BesideSandbox: true}), "the worker's own pod")
	}
}
