// Package apistart keeps the answers of a Kubernetes API server that is starting from being taken for refusals.
//
// Such a server answers before it has read its RBAC rules, and so forbids what they allow. Holdfast acts
// on a refusal: it fails a run, goes without an optional service account, or takes a Secret to be absent.
package apistart

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

const (
	// longestWait bounds the wait for a start, since a server may be set up so that it always seems to be starting.
	longestWait = 20 * time.Second
	pollEvery   = 200 * time.Millisecond
)

// ConfirmRefusals makes the clients of config repeat a request that gets 403 Forbidden, once the server has read its rules.
func ConfirmRefusals(config *rest.Config, log logr.Logger) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return fmt.Errorf("the API server's address: %w", err)
	}
	readyz := server.JoinPath("readyz").String()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next: next, readyz: readyz, log: log} })
	return nil
}

type transport struct {
	next   http.RoundTripper
	readyz string
	log    logr.Logger
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	repeatable := request.Body == nil || request.GetBody != nil
	if err != nil || response.StatusCode != http.StatusForbidden || !repeatable {
		return response, err
	}
	_ = response.Body.Close()
	if err := t.awaitStart(request); err != nil {
		return nil, err
	}

	// Even a server that has its rules may have read them only since it refused. A forbidden request changed nothing, so it is safe to repeat.
	again := request.Clone(request.Context())
	if request.Body != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(again)
}

// awaitStart takes at most half of the time that the request has left, so that a true refusal never ends as a timeout.
func (t transport) awaitStart(refused *http.Request) error {
	limit := longestWait
	if deadline, ok := refused.Context().Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(refused.Context(), limit)
	defer cancel()
	logOnce := sync.OnceFunc(func() {
		t.log.Info("Waiting for the API server to read its RBAC rules, as /readyz is forbidden or fails informer-sync",
			"forbidden", refused.URL.Path)
	})
	err := wait.PollUntilContextCancel(ctx, pollEvery, true, func(ctx context.Context) (bool, error) {
		starting, err := t.starting(ctx, refused.Header)
		if starting {
			logOnce()
		}
		return !starting, err
	})
	if ctx.Err() != nil {
		return refused.Context().Err()
	}
	return err
}

// starting asks /readyz, with the headers, and so the credentials, of the request that was refused.
func (t transport) starting(ctx context.Context, header http.Header) (bool, error) {
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, t.readyz, nil)
	if err != nil {
		return false, err
	}
	probe.Header = header.Clone()
	response, err := t.next.RoundTrip(probe)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	checks, err := io.ReadAll(response.Body)
	// The default rules let everyone read /readyz, so a server that forbids it has not read them.
	// Of the checks that it lists, only informer-sync bears on the rules.
	return response.StatusCode == http.StatusForbidden || bytes.Contains(checks, []byte("[-]informer-sync ")), err
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
