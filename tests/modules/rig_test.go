// Package modules gives the OpenTofu engine the modules and inputs that tofu-controller takes, and runs the real CLIs.
package modules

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
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/toolchain"
)

var bothCLIs = []tofuopts.CLI{tofuopts.OpenTofu, tofuopts.Terraform}

func TestMain(m *testing.M) {
	tools, err := toolchain.Ensure(context.Background(), os.Stderr, toolchain.Tofu, toolchain.Terraform)
	if err == nil {
		err = os.Setenv("PATH", strings.Join(append(tools.Dirs(), os.Getenv("PATH")), string(os.PathListSeparator)))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// files has the content of files by their paths.
type files = map[string]string

// object stands in for a Terraform and its runner. Each of its jobs gets fresh folders.
type object struct {
	t *testing.T
	// source and links are laid out beneath the source's root.
	source, links files
	options       tofuopts.Options
	inputs        snapshot.Inputs
	// mirror is the only place that providers come from.
	mirror string
	// stateFile is where the backend that newObject configures keeps the state.
	stateFile string
	// edit, if set, has the last word on each job.
	edit func(*engine.Job)

	// job is the latest.
	job *engine.Job
}

func newObject(t *testing.T, source files) *object {
	o := &object{t: t, source: source, mirror: t.TempDir(), stateFile: filepath.Join(t.TempDir(), "state")}
	o.options = tofuopts.Options{
		Namespace: "team", Workspace: tofuopts.DefaultWorkspace, CLI: tofuopts.OpenTofu, CustomBackend: localBackend(o.stateFile),
	}
	return o
}

func localBackend(file string) string { return fmt.Sprintf("backend \"local\" { path = %q }\n", file) }

// fromSecret gives the object values of a Secret, in one of the engine's scopes.
func (o *object) fromSecret(scope string, values map[string]string) {
	binding := snapshot.Binding{Scope: scope, Secret: true, From: &snapshot.Origin{Kind: snapshot.FromSecret, Name: "secret"}, Values: values}
	o.inputs.Config = append(o.inputs.Config, binding)
}

func (o *object) setEnv(name, value string) {
	o.inputs.Env = append(o.inputs.Env, snapshot.Literal("", name, value))
}

func (o *object) newEngine() (engine.Engine, error) {
	t, inputs := o.t, o.inputs
	root, scratch := t.TempDir(), t.TempDir()
	source := maps.Clone(o.source)
	source[filepath.Join(inputs.Dir, ".keep")] = ""
	for name, content := range source {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	for name, target := range o.links {
		require.NoError(t, os.Symlink(target, filepath.Join(root, name)))
	}
	config := filepath.Join(scratch, "offline.tfrc")
	offline := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", o.mirror)
	require.NoError(t, os.WriteFile(config, []byte(offline), 0o600))

	var err error
	inputs.Options, err = json.Marshal(o.options)
	require.NoError(t, err)
	o.job = &engine.Job{
		Inputs: &inputs, Root: root, Dir: filepath.Join(root, inputs.Dir), Scratch: scratch, Cache: t.TempDir(),
		Env: map[string]string{
			"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "TF_CLI_CONFIG_FILE": config, "CHECKPOINT_DISABLE": "1", "GIT_CONFIG_NOSYSTEM": "1",
			"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": refuser(t), "AWS_EC2_METADATA_DISABLED": "true",
		},
		UnsavedState: filepath.Join(scratch, "unsaved"), StopTimeout: time.Second,
		MayBreak: func(engine.Lock) bool { return false }, Observer: observer{t: t, masker: mask.New(inputs.Secrets()...)},
	}
	if o.edit != nil {
		o.edit(o.job)
	}
	return tofu.New(o.job)
}

func refuser(t *testing.T) string {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server.URL
}

func (o *object) engine() engine.Engine {
	o.t.Helper()
	made, err := o.newEngine()
	require.NoError(o.t, err)
	return made
}

func (o *object) inspect() engine.Project {
	o.t.Helper()
	project, err := o.engine().Inspect(o.t.Context())
	require.NoError(o.t, err)
	return project
}

// apply returns the outputs, as a Secret would have them.
func (o *object) apply() map[string]string {
	o.t.Helper()
	outcome, err := o.engine().Apply(o.t.Context())
	require.NoError(o.t, err)
	outputs := map[string]string{}
	for name, output := range outcome.Outputs {
		outputs[name] = output.Text()
	}
	return outputs
}

// failure returns the error of an apply that must fail.
func (o *object) failure() error {
	o.t.Helper()
	made, err := o.newEngine()
	if err == nil {
		_, err = made.Apply(o.t.Context())
	}
	require.Error(o.t, err)
	return err
}

// observer writes the log to the test's, and drops the rest.
type observer struct {
	t      *testing.T
	masker *mask.Masker
}

func (observer) Stage(string)                       {}
func (observer) Step(engine.Step)                   {}
func (observer) Spawned(int)                        {}
func (observer) LockInDoubt()                       {}
func (observer) Version(string, string)             {}
func (observer) Journal([]contract.JournalEntry)    {}
func (observer) Advance(contract.InterruptedCreate) {}
func (o observer) Masker() *mask.Masker             { return o.masker }

func (o observer) Log() io.WriteCloser {
	return &engine.Lines{Emit: func(line string) { o.t.Log(line) }}
}
