package e2e

import (
	"archive/zip"
	"compress/flate"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/mirror"
	"holdfast.dev/holdfast/tests/npmregistry"
)

// podRunner is a runner that is told that it is in a pod, and whose folders are emptied before each job as a pod's are.
type podRunner struct {
	t     *testing.T
	root  string
	path  string
	files map[string]string
	job   runnerapi.Job
}

func (p podRunner) do(job runnerapi.Job) (result runnerapi.Result, log string) {
	t := p.t
	require.NoError(t, filetree.Empty(p.root))
	job.Paths, job.InPod, job.Source = layout.Beneath(p.root), true, &snapshot.Source{Local: filepath.Join(p.root, "project")}
	for _, folder := range append(job.Paths.All(), job.Paths.Workspace(), job.Source.Local) {
		require.NoError(t, os.MkdirAll(folder, 0o700))
	}
	for name, content := range p.files {
		require.NoError(t, os.WriteFile(filepath.Join(job.Source.Local, name), []byte(content), 0o600))
	}
	job.Settings.StopTimeout, job.Settings.MaxSourceBytes, job.Settings.MaxRetainedBytes = time.Minute, 1<<20, 1<<20

	cmd := exec.CommandContext(t.Context(), filepath.Join(harness.BinDir(), "worker"), runnerapi.Command)
	cmd.Env = []string{"PATH=" + p.path, "HOME=" + job.Paths.Home, "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=none", "AWS_SECRET_ACCESS_KEY=none", "AWS_ENDPOINT_URL=http://127.0.0.1:1"}
	cmd.Stderr = t.Output()
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() { assert.NoError(t, cmd.Wait()) }()
	require.NoError(t, json.NewEncoder(stdin).Encode(job))
	for lines := json.NewDecoder(stdout); ; {
		var message runnerapi.Message
		require.NoError(t, lines.Decode(&message))
		log += message.Log
		if message.Result != nil {
			return *message.Result, log + message.Result.Message
		}
		if message.Spawned != 0 {
			require.NoError(t, json.NewEncoder(stdin).Encode(runnerapi.Update{Recorded: message.Spawned}))
		}
	}
}

// preview fetches, and then previews, each in a pod of its own.
func (p podRunner) preview(object string) (runnerapi.Result, string) {
	ref := contract.ObjectRef{Namespace: "team", Name: object, UID: object}
	fetch, run := p.job, p.job
	fetch.Fetch = &contract.FetchRequest{Object: ref, IdentityOnly: true}
	fetched, log := p.do(fetch)
	require.Equal(p.t, contract.Succeeded, fetched.Outcome, log)
	run.Run = &contract.RunRequest{Object: ref, Operation: contract.Preview, Target: *fetched.Fetched}
	return p.do(run)
}

func TestRunnerInAPodUsesItsProxyAuthoritiesAndCacheVolume(t *testing.T) {
	t.Parallel()
	tools, err := toolchain.Ensure(t.Context(), t.Output(), toolchain.Tofu, toolchain.Pulumi)
	require.NoError(t, err)
	path := strings.Join(append(tools.Dirs(), harness.BinDir(), os.Getenv("PATH")), string(os.PathListSeparator))
	volume := &runnerapi.CacheVolume{Path: t.TempDir(), Bytes: 1 << 30}

	t.Run("OpenTofu", func(t *testing.T) {
		registry, downloads := serveNullProvider(t)
		const password = "proxy-hunter22"
		var tunnels atomic.Int32
		proxy := httptest.NewServer(tunnelTo(registry.Listener.Addr().String(), password, &tunnels))
		defer proxy.Close()
		// Go uses no proxy for a loopback address. This one leads to the same server, with a proxy or without.
		address := strings.Replace(registry.URL, "127.0.0.1", "0.0.0.0", 1)
		config := fmt.Sprintf("disable_checkpoint = true\nprovider_installation {\nnetwork_mirror { url = %q }\n}\n", address+"/")
		configFile := filepath.Join(t.TempDir(), "mirror.tfrc")
		require.NoError(t, os.WriteFile(configFile, []byte(config), 0o600))
		pod := func(object string) {
			options := tofuopts.Options{Workspace: tofuopts.DefaultWorkspace, CustomBackend: fmt.Sprintf("backend \"http\" { address = %q }", address+"/state")}
			p := podRunner{t: t, root: t.TempDir(), path: path, job: runnerapi.Job{
				Inputs: &snapshot.Inputs{Engine: tofuopts.Engine, Options: harness.JSON(options).Raw}, CacheVolume: volume,
				Settings: runnerapi.Settings{Authorities: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registry.Certificate().Raw}))},
				Env:      map[string]string{"HTTPS_PROXY": "me:" + password + "@" + proxy.Listener.Addr().String(), "TF_CLI_CONFIG_FILE": configFile},
			}, files: map[string]string{"main.tf": `resource "null_resource" "r" {}`}}
			result, log := p.preview(object)
			assert.Equal(t, contract.Succeeded, result.Outcome, log)
			assert.Equal(t, 1, result.Changes.Create)

			if object == "last" {
				p.files["main.tf"] = `module "m" { source = "./` + password + `" }`
				_, log = p.preview(object)
				assert.Contains(t, log, "[secret]")
				assert.NotContains(t, log, password)
			}
		}
		var together sync.WaitGroup
		together.Go(func() { pod("first") })
		together.Go(func() { pod("second") })
		together.Wait()
		assert.Positive(t, tunnels.Load())
		require.Positive(t, downloads.Swap(0))
		pod("last")
		assert.Zero(t, downloads.Load())
	})

	t.Run("Pulumi", func(t *testing.T) {
		registry := npmregistry.Start(t, npmregistry.Options{})
		registry.Publish(map[string]string{"package.json": `{"name": "greeting", "version": "1.0.0", "bin": "index.js"}`, "index.js": ""})
		stack := spec{EnvRefs: map[string]pulumiv1.ResourceRef{}}
		harness.UseRegistry(registry)(&stack)
		env := map[string]string{"PULUMI_CONFIG_PASSPHRASE": "a passphrase", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true"}
		for name, ref := range stack.EnvRefs {
			env[name] = ref.Literal.Value
		}
		options := pulumiopts.Options{Stack: pulumiopts.Stack{Name: "dev", Create: true}}
		state := t.TempDir()
		p := podRunner{t: t, root: t.TempDir(), path: path, job: runnerapi.Job{
			Inputs:   &snapshot.Inputs{Engine: pulumiopts.Engine, Options: harness.JSON(options).Raw, Env: []snapshot.Binding{{Values: env}}},
			Settings: runnerapi.Settings{DefaultBackend: "file://" + state}, LastingFolders: []string{state}, CacheVolume: volume,
		}, files: map[string]string{
			"Pulumi.yaml": "name: app\nruntime: nodejs\n", "package.json": `{"dependencies": {"greeting": "1.0.0"}}`, "index.js": "",
		}}
		// The project has no SDK, which would be slow to install, so its preview gets no further than the install.
		const reused = "The dependencies that an earlier run installed are up to date."
		_, log := p.preview("app")
		assert.NotContains(t, log, reused)
		require.Equal(t, 1, registry.Downloads(), log)
		for range 2 {
			_, log = p.preview("app")
			assert.Contains(t, log, reused)
		}
		_, log = p.preview("other")
		assert.NotContains(t, log, reused)
		assert.Equal(t, 1, registry.Downloads(), "another object installs from the namespace's downloads")
	})
}

// serveNullProvider is a network mirror with a private certificate. It is also a backend with no state.
func serveNullProvider(t *testing.T) (*httptest.Server, *atomic.Int32) {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	folders, err := filepath.Glob(filepath.Join(mirror.Of(t, toolchain.ProviderNull)[0], "registry.opentofu.org/hashicorp/null/*", platform))
	require.NoError(t, err)
	require.Len(t, folders, 1)
	version := filepath.Base(filepath.Dir(folders[0]))
	var downloads atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch filepath.Base(r.URL.Path) {
		case "index.json":
			_, _ = fmt.Fprintf(w, `{"versions": {%q: {}}}`, version)
		case version + ".json":
			_, _ = fmt.Fprintf(w, `{"archives": {%q: {"url": "null.zip"}}}`, platform)
		case "null.zip":
			downloads.Add(1)
			archive := zip.NewWriter(w)
			archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
			assert.NoError(t, errors.Join(archive.AddFS(os.DirFS(folders[0])), archive.Close()))
		default:
			http.NotFound(w, r)
		}
	}))
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4zero}, IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, &downloads
}

// tunnelTo is a proxy that asks for the password, and connects to one address whatever host is asked for.
func tunnelTo(address, password string, tunnels *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, given, _ := r.BasicAuth(); given != password || r.Method != http.MethodConnect {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		tunnels.Add(1)
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}
}
