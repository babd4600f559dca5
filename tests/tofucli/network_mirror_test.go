package tofucli

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/dirhash"

	"holdfast.dev/holdfast/internal/toolchain"
)

const (
	providerAddress = "providers.test/team/null"
	providerFile    = "terraform-provider-null"
	platform        = runtime.GOOS + "_" + runtime.GOARCH
)

// providerPackage is the files of one release of a provider.
type providerPackage map[string]string

// nullProvider is a small package that starts the real provider. Packages of different editions differ.
func nullProvider(t *testing.T, edition string) providerPackage {
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.ProviderNull)
	require.NoError(t, err)
	return providerPackage{providerFile: fmt.Sprintf("#!/bin/sh\n# %s\nexec '%s' \"$@\"\n", edition, tools.Path(toolchain.ProviderNull))}
}

// archive has the files in the reverse order of their names.
func (p providerPackage) archive() []byte {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(p))) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o755)
		file, _ := writer.CreateHeader(header) // A buffer takes every write.
		_, _ = io.WriteString(file, p[name])
	}
	_ = writer.Close()
	return packed.Bytes()
}

// zh is the checksum of the archive, and h1 that of the files.
func (p providerPackage) zh() string { return fmt.Sprintf("zh:%x", sha256.Sum256(p.archive())) }

func (p providerPackage) h1() string {
	sum, _ := dirhash.Hash1(slices.Collect(maps.Keys(p)), func(name string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(p[name])), nil
	})
	return sum
}

// networkMirror serves one provider by the provider network mirror protocol.
type networkMirror struct {
	downloads atomic.Int32
	// beforeDownload, if set, is called before an archive is sent.
	beforeDownload func()

	mu       sync.Mutex
	archives map[string][]byte
}

func (m *networkMirror) release(version string, archive []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.archives[version] = archive
}

func (m *networkMirror) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	m.mu.Lock()
	archives := maps.Clone(m.archives)
	m.mu.Unlock()
	name := strings.TrimPrefix(request.URL.Path, "/"+providerAddress+"/")
	version := strings.TrimSuffix(name, filepath.Ext(name))
	out.Header().Set("Content-Type", "application/json")
	switch {
	case name == "index.json":
		fmt.Fprintf(out, `{"versions": {"%s": {}}}`, strings.Join(slices.Collect(maps.Keys(archives)), `": {}, "`))
	case archives[version] == nil:
		http.NotFound(out, request)
	case name == version+".json":
		fmt.Fprintf(out, `{"archives": {%q: {"url": "%s.zip"}}}`, platform, version)
	default:
		m.downloads.Add(1)
		if m.beforeDownload != nil {
			m.beforeDownload()
		}
		out.Header().Set("Content-Type", "application/zip")
		_, _ = out.Write(archives[version])
	}
}

// useProvider gives the stack a module that needs the provider, and a mirror that has the package as version 1.0.0.
func (s *stack) useProvider(p providerPackage) *networkMirror {
	m := &networkMirror{archives: map[string][]byte{"1.0.0": p.archive()}}
	server := httptest.NewTLSServer(m)
	s.t.Cleanup(server.Close)
	s.trust(server)
	s.configure(fmt.Sprintf("provider_installation {\n  network_mirror { url = \"%s/\" }\n}", server.URL))
	s.files["main.tf"] = fmt.Sprintf(`
terraform {
  required_providers { null = { source = %q } }
}
resource "null_resource" "a" {}`, providerAddress)
	return m
}

func (s *stack) trust(server *httptest.Server) {
	s.env["SSL_CERT_FILE"] = filepath.Join(s.t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(s.t, os.WriteFile(s.env["SSL_CERT_FILE"], certificate, 0o600))
}

func (s *stack) configure(config string) {
	s.env["TF_CLI_CONFIG_FILE"] = filepath.Join(s.t.TempDir(), "cli.tfrc")
	require.NoError(s.t, os.WriteFile(s.env["TF_CLI_CONFIG_FILE"], []byte(config), 0o600))
}

// commitLockFile locks the provider at 1.0.0. Given no checksum, it removes the lock file.
func (s *stack) commitLockFile(checksums ...string) {
	s.files[".terraform.lock.hcl"] = fmt.Sprintf("provider %q {\n  version = \"1.0.0\"\n  hashes = [\"%s\"]\n}\n",
		providerAddress, strings.Join(checksums, `", "`))
	if len(checksums) == 0 {
		delete(s.files, ".terraform.lock.hcl")
	}
}

// installed is the path by which the run starts the provider.
func (r run) installed(version string) string {
	return filepath.Join(r.job.Dir, ".terraform", "providers", providerAddress, version, platform, providerFile)
}
