package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

// rig drives one stack through its real engine, with no operator around it.
type rig struct {
	factory engine.Factory
	options any
	backend string
	env     map[string]string
	cache   string
	// program gives the files of a project with that many resources, of a type that is built into the engine.
	program func(resources int) map[string]string
	// load and store reach the state without the engine.
	load  func() string
	store func(state string)
}

// useEngines puts the CLIs on the PATH, so the test cannot be a parallel one. It returns an environment that keeps them on this machine.
func useEngines(t *testing.T, aws *harness.Moto) map[string]string {
	tools, err := toolchain.Ensure(t.Context(), t.Output(), toolchain.Pulumi, toolchain.PulumiLanguageYAML, toolchain.Tofu)
	require.NoError(t, err)
	t.Setenv("PATH", strings.Join(append(tools.Dirs(), os.Getenv("PATH")), string(os.PathListSeparator)))
	notFound := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(notFound.Close)
	env := map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "PULUMI_API": notFound.URL,
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true", "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES": ".*=" + notFound.URL,
	}
	for _, pair := range aws.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

const pulumiState = ".pulumi/stacks/app/dev.json"

func pulumiRig(t *testing.T, aws *harness.Moto, backend string) *rig {
	return &rig{
		factory: pulumi.New, backend: backend, env: useEngines(t, aws), cache: t.TempDir(),
		options: pulumiopts.Options{Stack: pulumiopts.Stack{Name: "dev", Create: true, SecretsProvider: aws.KMSKey()}},
		program: func(resources int) map[string]string {
			declared := map[string]any{}
			for i := range resources {
				declared[fmt.Sprint("r", i)] = map[string]any{"type": "pulumi:index:Stash", "properties": map[string]int{"input": 1}}
			}
			return map[string]string{"Pulumi.yaml": string(harness.JSON(map[string]any{"name": "app", "runtime": "yaml", "resources": declared}).Raw)}
		},
	}
}

func pulumiInFolder(t *testing.T, aws *harness.Moto) *rig {
	folder := t.TempDir()
	r, file := pulumiRig(t, aws, "file://"+folder), filepath.Join(folder, pulumiState)
	r.load = func() string {
		state, err := os.ReadFile(file)
		require.NoError(t, err)
		return string(state)
	}
	r.store = func(state string) { require.NoError(t, os.WriteFile(file, []byte(state), 0o600)) }
	return r
}

func pulumiInBucket(t *testing.T, aws *harness.Moto) *rig {
	return pulumiRig(t, aws, aws.Bucket("pulumi")).at(aws, "pulumi/"+pulumiState)
}

func tofuInBucket(t *testing.T, aws *harness.Moto) *rig {
	aws.Bucket("tofu")
	r := &rig{
		factory: tofu.New, env: useEngines(t, aws), cache: t.TempDir(),
		options: tofuopts.Options{Workspace: tofuopts.DefaultWorkspace, CustomBackend: aws.S3Backend("tofu", "state")},
		program: func(resources int) map[string]string {
			return map[string]string{"main.tf": fmt.Sprintf(`resource "terraform_data" "r" { count = %d }`, resources)}
		},
	}
	return r.at(aws, "tofu/state")
}

func (r *rig) at(aws *harness.Moto, object string) *rig {
	r.load = func() string { return aws.S3(http.MethodGet, object, "") }
	r.store = func(state string) { aws.S3(http.MethodPut, object, state) }
	return r
}

// expectation is what a job is told of the stack's past.
type expectation int

const (
	expectNoneOfOurs expectation = iota
	expectNothing
	expectState
	expectResources
)

// open makes an engine in a fresh folder, as each run has.
func (r *rig) open(t *testing.T, resources int, expected expectation, edits ...func(*engine.Job)) (engine.Engine, *stepObserver) {
	dir, seen := t.TempDir(), &stepObserver{}
	for name, content := range r.program(resources) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	options, err := json.Marshal(r.options)
	require.NoError(t, err)
	job := &engine.Job{
		Inputs: &snapshot.Inputs{Options: options}, Root: dir, Dir: dir, Scratch: t.TempDir(), Cache: r.cache, Env: r.env, DefaultBackend: r.backend,
		StateExpected: expected >= expectState, ResourcesExpected: expected == expectResources, InDoubt: expected == expectNoneOfOurs, Observer: seen,
	}
	for _, edit := range edits {
		edit(job)
	}
	eng, err := r.factory(job)
	require.NoError(t, err)
	return eng, seen
}

// stepObserver notes whether an engine has reached a resource.
type stepObserver struct{ reachedResource atomic.Bool }

func (w *stepObserver) Step(engine.Step)                 { w.reachedResource.Store(true) }
func (*stepObserver) Stage(string)                       {}
func (*stepObserver) Spawned(int)                        {}
func (*stepObserver) LockInDoubt()                       {}
func (*stepObserver) Version(string, string)             {}
func (*stepObserver) Masker() *mask.Masker               { return mask.New() }
func (*stepObserver) Journal([]contract.JournalEntry)    {}
func (*stepObserver) Advance(contract.InterruptedCreate) {}
func (*stepObserver) Log() io.WriteCloser                { return &engine.Lines{Emit: func(string) {}} }
