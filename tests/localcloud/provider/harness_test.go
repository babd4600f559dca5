package provider_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/localcloud"
)

const patience, tick = 2 * time.Minute, 10 * time.Millisecond

// Set by TestMain.
var pulumiPath, providerPath, searchPath string

func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "localcloud-")
	if err == nil {
		defer func() { _ = os.RemoveAll(bin) }()
		err = prepare(bin)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func prepare(bin string) error {
	ctx := context.Background()
	tools, err := toolchain.Ensure(ctx, os.Stderr, toolchain.Pulumi, toolchain.PulumiLanguageYAML)
	if err != nil {
		return err
	}
	pulumiPath, providerPath = tools.Path(toolchain.Pulumi), filepath.Join(bin, "pulumi-resource-localcloud")
	searchPath = strings.Join(append(append([]string{bin}, tools.Dirs()...), os.Getenv("PATH")), ":")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", providerPath, "../cmd/pulumi-resource-localcloud")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the provider: %w\n%s", err, output)
	}
	return nil
}

// stack is a Pulumi stack with a backend and a cloud of its own.
type stack struct {
	t     *testing.T
	cloud *localcloud.Cloud
	dir   string
	env   []string
}

func newStack(t *testing.T, program string) *stack {
	t.Helper()
	t.Parallel()
	cloud, err := localcloud.Start()
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	home := t.TempDir()
	s := &stack{t: t, cloud: cloud, dir: t.TempDir(), env: []string{
		"PATH=" + searchPath,
		"HOME=" + home,
		"PULUMI_HOME=" + filepath.Join(home, "pulumi"), // Pulumi does not go by HOME.
		"LOCALCLOUD_ENDPOINT=" + cloud.URL,
		"PULUMI_BACKEND_URL=file://" + home,
		"PULUMI_SKIP_UPDATE_CHECK=true",
		"GOGC=off", "GOMEMLIMIT=512MiB", // The processes are too short-lived to be worth collecting.
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"AWS_ACCESS_KEY_ID=dummy",
		"AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_ENDPOINT_URL=" + cloud.URL,
		"AWS_EC2_METADATA_DISABLED=true",
	}}
	s.write(program)
	s.run("stack", "init", "test", "--secrets-provider", keyService(t))
	return s
}

// keyService starts a KMS that hands back the stack's key as it is, and returns it as a secrets
// provider. Pulumi still encrypts with that key, and is spared a passphrase's second of CPU.
func keyService(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var key struct{ Plaintext, CiphertextBlob string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&key))
		key.Plaintext, key.CiphertextBlob = key.CiphertextBlob, key.Plaintext
		assert.NoError(t, json.NewEncoder(w).Encode(key))
	}))
	t.Cleanup(server.Close)
	return "awskms://test?region=us-east-1&endpoint=" + server.URL
}

// oneThing is a program with one Thing, whose properties are in YAML's flow style.
func oneThing(properties string) string {
	return "resources: {thing: {type: 'localcloud:index:Thing', properties: {" + properties + "}}}\n"
}

func (s *stack) write(program string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "Pulumi.yaml"), []byte("name: test\nruntime: yaml\n"+program), 0o600))
}

func (s *stack) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), pulumiPath, append(args, "--non-interactive")...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *stack) run(args ...string) string {
	s.t.Helper()
	output, err := s.command(args...).CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

func (s *stack) fail(args ...string) string {
	s.t.Helper()
	output, err := s.command(args...).CombinedOutput()
	require.Error(s.t, err, "%s", output)
	return string(output)
}

func (s *stack) up(program string) {
	s.t.Helper()
	s.write(program)
	s.run("up", "--skip-preview")
}

// history lists the cloud's writes as "op name".
func (s *stack) history() []string {
	var history []string
	for _, w := range s.cloud.Writes() {
		history = append(history, string(w.Op)+" "+w.Name)
	}
	return history
}

func await(t *testing.T, c <-chan struct{}) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(patience):
		require.FailNow(t, "timed out")
	}
}
