package pulumi

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// observer keeps the log.
type observer struct {
	engine.Observer

	mu  sync.Mutex
	log []string
}

func (*observer) Stage(string)           {}
func (*observer) Step(engine.Step)       {}
func (*observer) Spawned(int)            {}
func (*observer) LockInDoubt()           {}
func (*observer) Version(string, string) {}

func (*observer) Masker() *mask.Masker { return mask.New() }

func (o *observer) Log() io.WriteCloser {
	return &engine.Lines{Emit: func(line string) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.log = append(o.log, line)
	}}
}

// scripted is a job whose pulumi is a shell script.
type scripted struct {
	*engine.Job

	t *testing.T
}

// script takes the branches of a shell's `case` over the CLI's arguments. Any other command succeeds.
func script(t *testing.T, branches string) scripted {
	bin, root := t.TempDir(), t.TempDir()
	writeFiles(t, bin, map[string]string{"pulumi": "#!/bin/sh\nshift 2\necho \"$1\" >>\"$HOME/commands\"\ncase \"$*\" in\n" + branches +
		"\nversion) echo v3.277.0;;\n'stack export'*) echo '{}';;\nesac\n"})
	writeFiles(t, root, map[string]string{"Pulumi.yaml": "name: app\nruntime: nodejs\n", "package.json": "{}"})
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return scripted{t: t, Job: &engine.Job{
		Root: root, Dir: root, Scratch: t.TempDir(), Cache: t.TempDir(), Observer: &observer{}, DefaultBackend: "s3://state",
		Env: map[string]string{"HOME": t.TempDir(), "PATH": os.Getenv("PATH")},
		Inputs: &snapshot.Inputs{
			Options: json.RawMessage(`{"stack": {"name": "dev"}}`), Config: []snapshot.Binding{{Values: map[string]string{"region": "north"}}},
		},
	}}
}

func (s scripted) engine() engine.Engine {
	eng, err := New(s.Job)
	require.NoError(s.t, err)
	return eng
}

func (s scripted) commands() []string {
	text, err := os.ReadFile(filepath.Join(s.Env["HOME"], "commands"))
	require.NoError(s.t, err)
	return strings.Fields(string(text))
}

const (
	installs      = "install*) touch installed;;\n"
	cannotInstall = "install*) echo 'npm error 401 Unauthorized' >&2; echo 'error: installing dependencies: exit status 1' >&2; exit 1;;\n"
	// needsProject is a dynamic provider, which is loaded from the dependencies and reads the config.
	needsProject = "destroy*|refresh*) [ -f installed ] && grep -q north Pulumi.dev.yaml || { echo 'error: no provider' >&2; exit 1; };;\n"
)

func TestDestroyAndDriftGetTheDependenciesAndTheConfig(t *testing.T) {
	_, err := script(t, installs+needsProject).engine().Destroy(t.Context())
	assert.NoError(t, err)

	// The Automation API wants a summary event, which a script cannot send.
	_, err = script(t, "refresh*) [ -f installed ] && grep north Pulumi.dev.yaml >&2; exit 1;;\n"+installs).engine().Drift(t.Context())
	assert.ErrorContains(t, err, "app:region")
}

func TestDestroyGoesOnWithoutAnInstall(t *testing.T) {
	job := script(t, cannotInstall)
	_, err := job.engine().Destroy(t.Context())
	assert.NoError(t, err)
	assert.Contains(t, job.Observer.(*observer).log, "npm error 401 Unauthorized")

	_, err = script(t, cannotInstall+needsProject).engine().Destroy(t.Context())
	assert.EqualError(t, err, "Cannot install the project's dependencies: npm error 401 Unauthorized\n\nWithout them, the operation failed: no provider")

	job = script(t, cannotInstall)
	job.Inputs.Options = json.RawMessage(`{"stack": {"name": "dev"}, "runProgram": true}`)
	_, err = job.engine().Destroy(t.Context())
	assert.ErrorContains(t, err, "401 Unauthorized")
	assert.NotContains(t, job.commands(), "destroy")
}

func TestAStubIsNotInstalled(t *testing.T) {
	job := script(t, "")
	job.SourceIncomplete = true
	writeFiles(t, job.Root, map[string]string{"Pulumi.yaml": `{"name":"app","runtime":"nodejs"}`})
	_, err := job.engine().Destroy(t.Context())
	assert.NoError(t, err)
	assert.Contains(t, job.commands(), "destroy")
	assert.NotContains(t, job.commands(), "install")
}

func TestThePermalinkSurvivesALongRun(t *testing.T) {
	job := script(t, "up*) echo 'View Live: https://example.com/updates/1'; yes 'a line of progress' | head -n 20000;;")
	job.DefaultBackend = "https://example.com"
	outcome, err := job.engine().Apply(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "https://example.com/updates/1", outcome.Permalink)
}

func TestAnOldCLIIsTheImagesFault(t *testing.T) {
	_, err := script(t, "version) echo v3.202.0;;").engine().Apply(t.Context())
	assert.ErrorContains(t, err, "The run's image has pulumi 3.202.0")
}

func TestLocalSourceMayKeepItsSettingsAbove(t *testing.T) {
	s := script(t, "")
	writeFiles(t, s.Dir, map[string]string{"Pulumi.yaml": "{name: app, runtime: nodejs, stackConfigDir: ../config}"})
	_, err := New(s.Job)
	require.ErrorContains(t, err, "outside the source")
	s.Local = true
	_, err = New(s.Job)
	assert.NoError(t, err)
}

func TestAnImportSaysThatADestroyHasRemovedWhatItNeeds(t *testing.T) {
	const prefix = "urn:pulumi:dev::app::"
	for needed, field := range map[string]string{"network": `"parent": "` + prefix + `my:index:Network::network"`, "north": `"provider": "` + prefix + `pulumi:providers:cloud::north::id"`} {
		job := script(t, fmt.Sprintf(`'stack export'*) echo '{"deployment": {"pending_operations": [{"type": "creating", "resource": {"urn": "%scloud:index:Thing::a", %s}}]}}';;`, prefix, field))
		_, err := job.engine().Recover(t.Context(), []contract.Resolution{{Resource: prefix + "cloud:index:Thing::a", ImportID: "id"}})
		assert.ErrorContains(t, err, needed+", which the state no longer has")
		assert.NotContains(t, job.commands(), "import")
	}
}
