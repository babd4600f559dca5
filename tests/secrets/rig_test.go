// Package secrets gives jobs to a real runner with real engines, and reads all that comes out of it.
package secrets

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi"
	"holdfast.dev/holdfast/activities/engine/tofu"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/tarball"
	"holdfast.dev/holdfast/internal/toolchain"
)

// A runner must start on the main thread.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != runnerapi.Command {
		os.Exit(m.Run())
	}
	if err := runner.Main(map[string]engine.Factory{pulumiopts.Engine: pulumi.New, tofuopts.Engine: tofu.New}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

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
	folder, path := s.t.TempDir(), strings.TrimPrefix(s.env[0], "PATH=")
	record := filepath.Join(folder, "commands")
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>'%s'\nPATH='%s' exec %s \"$@\"\n", record, path, cli)
	// No fork may hold the script open for writing as it is run.
	syscall.ForkLock.RLock()
	err := os.WriteFile(filepath.Join(folder, cli), []byte(script), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(s.t, err)
	s.env[0] = "PATH=" + folder + string(os.PathListSeparator) + path
	return func() string {
		commands, err := os.ReadFile(record)
		require.NoError(s.t, err)
		return string(commands)
	}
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

	cmd := exec.Command(os.Args[0], runnerapi.Command)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = s.env, os.Stderr, &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	require.NoError(s.t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	tell := json.NewEncoder(stdin)
	require.NoError(s.t, tell.Encode(job))

	var open strings.Builder
	lines := bufio.NewScanner(stdout)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		var message runnerapi.Message
		require.NoError(s.t, json.Unmarshal(lines.Bytes(), &message))
		switch {
		case message.Spawned != 0:
			require.NoError(s.t, tell.Encode(runnerapi.Update{Recorded: message.Spawned}))
		case message.Journal != nil:
			s.job.Journal = *message.Journal
		case message.Advance != nil:
		case message.Result != nil:
			h.Result = *message.Result
			require.NoError(s.t, json.NewEncoder(&open).Encode(h.Result.Result))
			for _, output := range h.OutputValues {
				open.Write(output.Shown)
			}
		case message.Log != "":
			h.log = append(h.log, message.Log)
			fallthrough
		default:
			open.Write(lines.Bytes())
		}
	}
	require.NoError(s.t, cmd.Wait())
	h.open = open.String()
	return h
}

func (s *stack) succeed(operation contract.Operation, resolutions ...contract.Resolution) heard {
	s.t.Helper()
	h := s.run(operation, resolutions...)
	require.Equal(s.t, contract.Succeeded, h.Outcome, h.Message)
	return h
}
