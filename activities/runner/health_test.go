package runner

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/snapshot"
)

func TestHealthCheckCannotReachTheSandboxedRunBesideIt(t *testing.T) {
	run := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer run.Close()
	for _, check := range []snapshot.HealthCheck{{URL: run.URL}, {Address: run.Listener.Addr().String()}} {
		check.Timeout = time.Minute
		job := &Job{Inputs: &snapshot.Inputs{}, Health: &HealthJob{Checks: snapshot.HealthChecks{check}}, Sandbox: &Sandbox{}}
		checking := &task{Job: job, reporter: newReporter(io.Discard, job)}
		assert.NoError(t, checking.checkHealth(t.Context()))
		job.Sandbox.BesideSandbox = true
		assert.ErrorContains(t, checking.checkHealth(t.Context()), "the worker's own pod")
	}
}
