// Package tofucli drives the OpenTofu engine with each real CLI, where the two differ or their backends do: in the
// provider cache, in locks, in operations, and in which of them runs.
package tofucli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/toolchain"
)

func TestMain(m *testing.M) {
	if err := putCLIsOnPath(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func putCLIsOnPath() error {
	tools, err := toolchain.Ensure(context.Background(), os.Stderr, toolchain.Tofu, toolchain.Terraform)
	if err != nil {
		return err
	}
	return os.Setenv("PATH", strings.Join(append(tools.Dirs(), os.Getenv("PATH")), string(os.PathListSeparator)))
}

// stack is what the runs of one object have in common.
type stack struct {
	t       *testing.T
	options tofuopts.Options
	files   map[string]string
	env     map[string]string
	cache   string
	// path is the module's folder among the files.
	path string
}

var clis = []tofuopts.CLI{tofuopts.OpenTofu, tofuopts.Terraform}

// withEachCLI runs a test on a new stack for each CLI.
func withEachCLI(t *testing.T, test func(t *testing.T, s *stack)) {
	t.Parallel()
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			test(t, newStack(t, cli))
		})
	}
}

func newStack(t *testing.T, cli tofuopts.CLI) *stack {
	// The CLIs link cloud SDKs, which get a server that has nothing.
	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)
	return &stack{
		t: t, cache: t.TempDir(), files: map[string]string{"main.tf": `resource "terraform_data" "a" {}`},
		options: tofuopts.Options{
			CLI: cli, Workspace: tofuopts.DefaultWorkspace,
			CustomBackend: fmt.Sprintf(`backend "local" { path = %q }`, filepath.Join(t.TempDir(), "state")),
		},
		env: map[string]string{
			"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "TMPDIR": t.TempDir(), "AWS_ENDPOINT_URL": refuser.URL,
			"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true",
		},
	}
}

// run is one attempt, in a fresh folder.
type run struct {
	engine.Engine

	job  *engine.Job
	seen *observer
}

func (s *stack) start(edits ...func(*engine.Job)) run {
	s.t.Helper()
	dir, seen := s.t.TempDir(), &observer{masker: mask.New(), versions: map[string]string{}}
	for name, content := range s.files {
		require.NoError(s.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(s.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	options, err := json.Marshal(s.options)
	require.NoError(s.t, err)
	job := &engine.Job{
		Inputs: &snapshot.Inputs{Options: options}, Root: dir, Dir: filepath.Join(dir, s.path), Scratch: s.t.TempDir(), Cache: s.cache,
		Env: maps.Clone(s.env), Observer: seen, MayBreak: breakNone,
	}
	for _, edit := range edits {
		edit(job)
	}
	made, err := tofu.New(job)
	require.NoError(s.t, err)
	return run{Engine: made, job: job, seen: seen}
}

type observer struct {
	// pid is that of the latest command that may lock.
	pid         atomic.Int64
	lockInDoubt atomic.Bool

	masker   *mask.Masker
	versions map[string]string
	steps    []engine.Step
	journal  []contract.JournalEntry

	mu sync.Mutex
	// log is masked as it is written, as a run's is.
	log strings.Builder
}

func (o *observer) Spawned(pid int)                         { o.pid.Store(int64(pid)) }
func (o *observer) LockInDoubt()                            { o.lockInDoubt.Store(true) }
func (o *observer) Version(name, version string)            { o.versions[name] = version }
func (o *observer) Step(step engine.Step)                   { o.steps = append(o.steps, step) }
func (*observer) Stage(string)                              {}
func (o *observer) Masker() *mask.Masker                    { return o.masker }
func (o *observer) Journal(entries []contract.JournalEntry) { o.journal = slices.Clone(entries) }
func (*observer) Advance(contract.InterruptedCreate)        {}

func (o *observer) Log() io.WriteCloser {
	return &engine.Lines{Emit: func(line string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.log.WriteString(o.masker.Clean(line) + "\n")
	}}
}
