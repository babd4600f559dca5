// Package apistart keeps the answers of a Kubernetes API server that is starting from being taken for refusals.
//
// Such a server answers before it has read its RBAC rules, and so forbids what they allow. Holdfast acts
// on a refusal: it fails a run, goes without an optional service account, or takes a Secret to be absent.
package apistart

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"k8s.io/client-go/rest"
)

var errStarting = errors.New("the API server is starting, and has not read its RBAC rules yet")

// ConfirmRefusals makes the clients of config see 403 Forbidden only from a server that knows its rules.
// From any other they get a connection's error, as they did while it was down.
func ConfirmRefusals(config *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return fmt.Errorf("the API server's address: %w", err)
	}
	readyz := server.JoinPath("readyz").String()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next: next, readyz: readyz} })
	return nil
}

type transport struct {
	next   http.RoundTripper
	readyz string
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	repeatable := request.Body == nil || request.GetBody != nil
	if err != nil || response.StatusCode != http.StatusForbidden || !repeatable {
		return response, err
	}
	_ = response.Body.Close()
	if err := t.checkStarted(request); err != nil {
		return nil, err
	}

	// The server may have read its rules only since it refused. A forbidden request changed nothing, so it is safe to repeat.
	again := request.Clone(request.Context())
	if request.Body != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(again)
}

// checkStarted asks /readyz, with the credentials of the request that was refused.
func (t transport) checkStarted(refused *http.Request) error {
	probe, err := http.NewRequestWithContext(refused.Context(), http.MethodGet, t.readyz, nil)
	if err != nil {
		return err
	}
	probe.Header = refused.Header.Clone()
	response, err := t.next.RoundTrip(probe)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	checks, err := io.ReadAll(response.Body)
	// The default rules let everyone read /readyz, so a server that forbids it has not read them. Of its checks,
	// only informer-sync bears on the rules: another may fail for hours, and must not hide a refusal.
	if response.StatusCode == http.StatusForbidden || bytes.Contains(checks, []byte("[-]informer-sync ")) {
		return errStarting
	}
	return err
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
