// Package secrets gives jobs to a real runner with real engines, and reads all that comes out of it.
package secrets

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/tarball"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/internal/runnertest"
)

func TestMain(m *testing.M) { runnertest.Main(m, nil) }

// stack stands in for the worker of one stack.
type stack struct {
	t *testing.T
	// job is the start of each job, and env the runner's environment.
	job      runnerapi.Job
	env      []string
	identity contract.Identity
}

func newStack[T any](t *testing.T, engineName string, options T, identity contract.Identity) *stack {
	t.Parallel()
	tools, err := toolchain.Ensure(t.Context(), t.Output(), toolchain.Pulumi, toolchain.PulumiLanguageYAML, toolchain.Tofu)
	require.NoError(t, err)
	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)
	encoded, err := json.Marshal(options)
	require.NoError(t, err)
	return &stack{
		t: t, identity: identity,
		job: runnerapi.Job{
			Inputs: &snapshot.Inputs{Engine: engineName, Options: encoded}, Source: &snapshot.Source{},
			Settings: runnerapi.Settings{DefaultBackend: identity.Backend, MaxSourceBytes: 1 << 20, StopTimeout: time.Second},
		},
		env: []string{
			"PATH=" + strings.Join(append(tools.Dirs(), os.Getenv("PATH")), string(os.PathListSeparator)), "HOME=" + t.TempDir(),
			"PULUMI_API=" + refuser.URL, "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true", "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES=.*=" + refuser.URL,
			"AWS_ENDPOINT_URL=" + refuser.URL, "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
		},
	}
}

func tofuStack(t *testing.T, module string) *stack {
	folder := t.TempDir()
	options := tofuopts.Options{Workspace: tofuopts.DefaultWorkspace, CustomBackend: fmt.Sprintf(`backend "local" { path = %q }`, filepath.Join(folder, "state"))}
	s := newStack(t, tofuopts.Engine, options, contract.Identity{Backend: "file://" + folder, Project: "state", Stack: tofuopts.DefaultWorkspace})
	s.write("main.tf", module)
	return s
}

func pulumiStack(t *testing.T, program string) *stack {
	options := pulumiopts.Options{Stack: pulumiopts.Stack{Name: "dev", Create: true}}
	s := newStack(t, pulumiopts.Engine, options, contract.Identity{Backend: "file://" + t.TempDir(), Project: "app", Stack: "dev"})
	s.job.Inputs.Env = []snapshot.Binding{secret("", map[string]string{"PULUMI_CONFIG_PASSPHRASE": "phr4se-55e01"})}
	s.program(program)
	return s
}

// recordCommands has the runner's calls of a CLI written down, and returns what reads them.
func (s *stack) recordCommands(cli string) func() string {
	return runnertest.RecordCommands(s.t, s.env, cli)
}

func (s *stack) program(text string) { s.write("Pulumi.yaml", "name: app\nruntime: yaml\n"+text) }

func (s *stack) write(name, content string) {
	var err error
	s.job.Source.Location.Archive, err = tarball.PackFiles(map[string][]byte{name: []byte(content)})
	require.NoError(s.t, err)
}

func secret(scope string, values map[string]string) snapshot.Binding {
	return snapshot.Binding{Scope: scope, Secret: true, Values: values}
}

// heard is what a runner has said.
type heard struct {
	runnerapi.Result

	// open is all of it that goes anywhere but into a Secret.
	open string
	log  []string
}

func (s *stack) run(operation contract.Operation, resolutions ...contract.Resolution) (h heard) {
	s.t.Helper()
	job := s.job
	job.Paths = layout.Beneath(s.t.TempDir())
	job.Run = &contract.RunRequest{
		Object: contract.ObjectRef{Namespace: "team", Name: "app"}, Operation: operation, Resolutions: resolutions, Target: contract.Fetched{Identity: s.identity},
	}
	if operation == contract.Plan {
		job.PlanKey = snapshot.Key("key")
	}

	var open strings.Builder
	h.Result = runnertest.Run(s.t, s.env, job, func(message runnerapi.Message) {
		switch {
		case message.Journal != nil:
			s.job.Journal = *message.Journal
		case message.Advance != nil:
		case message.Log != "":
			h.log = append(h.log, strings.TrimSuffix(message.Log, "\n"))
			fallthrough
		default:
			require.NoError(s.t, json.NewEncoder(&open).Encode(message))
		}
	})
	require.NoError(s.t, json.NewEncoder(&open).Encode(h.Result.Result))
	for _, output := range h.OutputValues {
		open.Write(output.Shown)
	}
	h.open = open.String()
	return h
}

func (s *stack) succeed(operation contract.Operation, resolutions ...contract.Resolution) heard {
	s.t.Helper()
	h := s.run(operation, resolutions...)
	require.Equal(s.t, contract.Succeeded, h.Outcome, h.Message)
	return h
}
