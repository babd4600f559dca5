package apistart

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func TestConfirmRefusals(t *testing.T) {
	answer := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, code) }
	}
	ready := answer(http.StatusOK, "ok")
	starting := func(t *testing.T, err error) { assert.ErrorIs(t, err, errStarting) }
	forbidden := func(t *testing.T, err error) { assert.True(t, apierrors.IsForbidden(err), "%v", err) }
	allowed := func(t *testing.T, err error) { assert.NoError(t, err) }

	for name, c := range map[string]struct {
		// refusals is how many writes the server forbids before it takes one.
		refusals, wantWrites int32
		readyz               http.HandlerFunc
		want                 func(*testing.T, error)
	}{
		"an allowed request is sent once": {0, 1, answer(http.StatusForbidden, ""), allowed},
		"no rules are read":               {9, 1, answer(http.StatusForbidden, ""), starting},
		"some rules are read":             {9, 1, answer(http.StatusInternalServerError, "[+]etcd ok\n[-]informer-sync failed: reason withheld"), starting},
		"the rules were read meanwhile":   {1, 2, ready, allowed},
		"the rules forbid it":             {9, 2, ready, forbidden},
		"another check fails":             {9, 2, answer(http.StatusInternalServerError, "[-]etcd failed: reason withheld\n[+]informer-sync ok"), forbidden},
		"a proxy has no such path":        {9, 2, http.NotFound, forbidden},
		"the server goes down again": {9, 1, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, func(t *testing.T, err error) {
			require.Error(t, err)
			assert.False(t, apierrors.IsForbidden(err))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var writes atomic.Int32
			paths := http.NewServeMux()
			paths.Handle("GET /prefix/readyz", c.readyz)
			paths.HandleFunc("POST /prefix/api/v1/namespaces/team/secrets", func(w http.ResponseWriter, r *http.Request) {
				if writes.Add(1) <= c.refusals {
					w.WriteHeader(http.StatusForbidden)
					return
				}
				body, _ := io.ReadAll(r.Body)
				w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
				_, _ = w.Write(body)
			})
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "Bearer token", r.Header.Get("Authorization"), r.URL.Path)
				paths.ServeHTTP(w, r)
			}))
			defer server.Close()

			config := &rest.Config{Host: server.URL + "/prefix", BearerToken: "token"}
			require.NoError(t, ConfirmRefusals(config))
			secrets := corev1client.NewForConfigOrDie(config).Secrets("team")
			created, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "outputs"}}, metav1.CreateOptions{})
			c.want(t, err)
			assert.Equal(t, c.wantWrites, writes.Load())
			if err == nil {
				assert.Equal(t, "outputs", created.Name, "the body arrives whole")
			}
		})
	}
}
