// Package npmregistry runs an npm registry for tests. It has Pulumi's Node SDK,
// TypeScript and all that they depend on, at the toolchain's pins.
package npmregistry

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/authority"
)

// Options configure a registry. The zero value is plain HTTP on loopback.
type Options struct {
	// IP is the address of this machine to listen on, such as the one that pods reach.
	IP string
	// TLS serves HTTPS, with a certificate that only [Registry.CA] vouches for.
	TLS bool
}

// Registry serves packages until its test ends.
type Registry struct {
	// URL has no final slash.
	URL string
	// CA is the PEM certificate of the registry's private authority, under [Options.TLS].
	CA string

	t testing.TB

	mu sync.Mutex
	// packages holds each package's releases, of which the last is the latest.
	packages            map[string][]release
	token               string
	gates               map[string]*Gate
	requests, downloads int
}

// Start starts a registry that is open to all.
func Start(tb testing.TB, options Options) *Registry {
	tb.Helper()
	packages, err := pinned()
	require.NoError(tb, err)
	r := &Registry{t: tb, packages: maps.Clone(packages), gates: map[string]*Gate{}}

	ip := cmp.Or(options.IP, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	require.NoError(tb, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(r.serve)}}
	if options.TLS {
		dir := tb.TempDir()
		authority.New(tb).Issue(dir, ip)
		certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
		require.NoError(tb, err)
		ca, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
		require.NoError(tb, err)
		r.CA, server.TLS = string(ca), &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
	} else {
		server.Start()
	}
	r.URL = server.URL
	tb.Cleanup(func() {
		server.CloseClientConnections() // Close would wait for those at a gate.
		server.Close()
	})
	return r
}

// RequireToken answers 401 to every request without this bearer token. An empty one opens the registry again.
func (r *Registry) RequireToken(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.token = token
}

// NPMRC is an .npmrc that sends the registry the token in this environment variable.
func (r *Registry) NPMRC(variable string) string {
	_, address, _ := strings.Cut(r.URL, ":")
	return address + "/:_authToken=${" + variable + "}\n"
}

// Requests counts all requests so far, whether or not they were refused.
func (r *Registry) Requests() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// Downloads counts the requests for an archive that were let in.
func (r *Registry) Downloads() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.downloads
}

// serve answers /NAME with a package's metadata, and /NAME/-/FILE with an archive.
func (r *Registry) serve(w http.ResponseWriter, req *http.Request) {
	name, file, isDownload := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/-/")
	r.mu.Lock()
	r.requests++
	admitted := r.token == "" || req.Header.Get("Authorization") == "Bearer "+r.token
	if admitted && isDownload {
		r.downloads++
	}
	releases, gate := r.packages[name], r.gates[name]
	r.mu.Unlock()

	switch {
	case !admitted:
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, `{"error":"authentication required"}`, http.StatusUnauthorized)
		return
	case !isDownload && len(releases) > 0:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(r.metadata(name, releases)) // Nobody is left to tell.
		return
	}
	for _, release := range releases {
		if file != archiveName(name, release.version) {
			continue
		}
		if gate != nil && !gate.pass(req.Context()) {
			return
		}
		if release.file != "" {
			http.ServeFile(w, req, release.file)
		} else {
			http.ServeContent(w, req, file, time.Time{}, bytes.NewReader(release.archive))
		}
		return
	}
	http.Error(w, `{"error":"not found"}`, http.StatusNotFound)
}

func (r *Registry) metadata(name string, releases []release) map[string]any {
	versions := map[string]any{}
	for _, release := range releases {
		manifest := maps.Clone(release.manifest)
		manifest["dist"] = map[string]string{
			"tarball": r.URL + "/" + name + "/-/" + archiveName(name, release.version), "integrity": release.integrity,
		}
		versions[release.version] = manifest
	}
	return map[string]any{"name": name, "versions": versions, "dist-tags": map[string]string{"latest": releases[len(releases)-1].version}}
}

func archiveName(name, version string) string { return path.Base(name) + "-" + version + ".tgz" }
