package real

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/harness"
)

// withholdAnswer returns another address of moto. There, the first call of the action takes effect and is never
// answered; reached tells whether that has happened.
func withholdAnswer(t *testing.T, aws *harness.Moto, action string) (front *harness.Moto, reached func() bool) {
	t.Helper()
	target, err := url.Parse(aws.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var claimed, done atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		in.Body = io.NopCloser(bytes.NewReader(body))
		if form, _ := url.ParseQuery(string(body)); form.Get("Action") != action || claimed.Swap(true) {
			proxy.ServeHTTP(out, in)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), in)
		done.Store(true)
		select {
		case <-in.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	other := *aws
	other.URL = server.URL
	return &other, done.Load
}
