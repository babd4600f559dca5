package health

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/snapshot"
)

// startServer answers /status/N with N, sends /hops/N on N times, and /to to wherever its query says.
func startServer(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	mux.HandleFunc("/status/{n}", func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Referer(), "it would hand the check's URL to another site")
		status, _ := strconv.Atoi(r.PathValue("n"))
		w.WriteHeader(status)
	})
	mux.HandleFunc("/hops/{n}", func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.Atoi(r.PathValue("n")); n > 0 {
			http.Redirect(w, r, "/hops/"+strconv.Itoa(n-1)+"?session=hunter2", http.StatusTemporaryRedirect)
		}
	})
	mux.HandleFunc("/to", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", strings.ReplaceAll(r.URL.RawQuery, "SECRET", "hunter2"))
		w.WriteHeader(http.StatusFound)
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site
}

func TestHealthCheckGoesByTheLastAnswer(t *testing.T) {
	site, other, guarded := startServer(t).URL, startServer(t).URL, startServer(t).URL
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if "http://"+address == guarded {
			return errors.New("the guard refuses")
		}
		return nil
	}}
	secret := func(value string) snapshot.Output {
		return snapshot.Output{Value: json.RawMessage(strconv.Quote(value)), Shown: json.RawMessage(`"[secret]"`)}
	}
	outputs := snapshot.Outputs{"ill": secret(site + "/to?" + other + "/status/500?SECRET"), "refused": secret(site + "/to?" + guarded), "loop": secret(site + "/hops/99")}
	withLogin := strings.Replace(site, "://", "://ada:hunter2@", 1)

	for url, want := range map[string]string{
		site + "/hops/10":                      "",
		site + "/to?" + other + "/status/204":  "",
		site + "/status/304":                   "",
		site + "/healthz":                      site + "/healthz redirected to " + site + ", which answered 503 Service Unavailable",
		site + "/to?" + other + "/?key=SECRET": "redirected to " + other + ", which answered 404 Not Found",
		site + "/hops/11":                      site + "/hops/11 redirected more than 10 times",
		site + "/to?" + guarded + "/?k=SECRET": "redirected to " + guarded + ", which cannot be reached: dial tcp " + guarded[len("http://"):] + ": the guard refuses",
		site + "/to?ftp://ada:SECRET@files/":   `redirected to ftp://files, which cannot be reached: unsupported protocol scheme "ftp"`,
		site + "/to?http://[SECRET":            "redirected to an address that is malformed",
		withLogin + "/status/500":              "/status/500 answered 500 Internal Server Error",
		withLogin + ":x/":                      "is not a URL",
		"${{ .ill }}":                          "[secret] redirected to an address, which answered 500 Internal Server Error",
		"${{ .refused }}":                      "[secret] redirected to an address, which cannot be reached",
		"${{ .loop }}":                         "[secret] redirected more than 10 times",
	} {
		t.Run(url, func(t *testing.T) {
			err := probe(t.Context(), dialer, snapshot.HealthCheck{URL: url, Timeout: time.Minute}, outputs)
			if want == "" {
				assert.NoError(t, err)
				return
			}
			require.Error(t, err)
			assert.True(t, strings.HasSuffix(err.Error(), want), "%v", err)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}
