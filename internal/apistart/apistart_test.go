package apistart

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const (
	never    = time.Hour
	silent   = -1
	unsynced = "[+]etcd ok\n[-]informer-sync failed: reason withheld"
)

var errDown = errors.New("connection refused")

// server takes a Secret from the time at which it has read its rules. Until then it forbids that, and /readyz gives
// the code and the checks, or is silent, or with no code the connection fails. It runs in memory, on the test's clock.
type server struct {
	readsRulesIn time.Duration
	code         int
	checks       string

	started time.Time
	writes  int
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	hasRules := time.Since(s.started) >= s.readsRulesIn
	switch {
	case request.Header.Get("Authorization") != "Bearer token":
		answer.WriteHeader(http.StatusUnauthorized)
	case request.URL.Path != "/prefix/readyz":
		s.writes++
		answer.Header().Set("Content-Type", request.Header.Get("Content-Type"))
		if !hasRules {
			answer.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.Copy(answer, request.Body)
		time.Sleep(time.Millisecond)
	case hasRules:
	case s.code == 0:
		return nil, errDown
	case s.code == silent:
		<-request.Context().Done()
		return nil, request.Context().Err()
	default:
		http.Error(answer, s.checks, s.code)
	}
	return answer.Result(), nil
}

func TestConfirmRefusals(t *testing.T) {
	allowed := func(err error) bool { return err == nil }
	down := func(err error) bool { return errors.Is(err, errDown) }

	for name, c := range map[string]struct {
		server
		timeout time.Duration

		want       func(error) bool
		wantWrites int
		wantWait   time.Duration
	}{
		"an allowed request is sent once":   {server{}, never, allowed, 1, 0},
		"no rules are read":                 {server{readsRulesIn: 3 * time.Second, code: 403}, never, allowed, 2, 3 * time.Second},
		"some rules are read":               {server{readsRulesIn: 3 * time.Second, code: 500, checks: unsynced}, never, allowed, 2, 3 * time.Second},
		"the rules were read meanwhile":     {server{readsRulesIn: time.Millisecond}, never, allowed, 2, 0},
		"the rules forbid it":               {server{readsRulesIn: never, code: 200}, never, apierrors.IsForbidden, 2, 0},
		"another check fails":               {server{readsRulesIn: never, code: 500, checks: "[-]etcd failed\n[+]informer-sync ok"}, never, apierrors.IsForbidden, 2, 0},
		"a proxy has no such path":          {server{readsRulesIn: never, code: 404}, never, apierrors.IsForbidden, 2, 0},
		"/readyz is always forbidden":       {server{readsRulesIn: never, code: 403}, never, apierrors.IsForbidden, 2, 20 * time.Second},
		"a refusal comes before a deadline": {server{readsRulesIn: never, code: 500, checks: unsynced}, 10 * time.Second, apierrors.IsForbidden, 2, 5 * time.Second},
		"/readyz does not answer":           {server{readsRulesIn: never, code: silent}, 10 * time.Second, apierrors.IsForbidden, 2, 5 * time.Second},
		"the server goes down again":        {server{readsRulesIn: never}, never, down, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.started = time.Now()
				config := &rest.Config{Host: "http://127.0.0.1/prefix", BearerToken: "token", Transport: &c.server}
				require.NoError(t, ConfirmRefusals(config, logr.Discard()))
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()

				created, err := corev1client.NewForConfigOrDie(config).Secrets("team").
					Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "outputs"}}, metav1.CreateOptions{})
				assert.True(t, c.want(err), "%v", err)
				assert.Equal(t, c.wantWrites, c.writes)
				assert.Equal(t, c.wantWait, time.Since(c.started).Round(time.Second))
				if err == nil {
					assert.Equal(t, "outputs", created.Name, "the body arrives whole")
				}
			})
		})
	}
}
