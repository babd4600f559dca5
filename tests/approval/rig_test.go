// Package approval plans a module in one runner and applies it in another, with each real CLI and real providers, and
// changes the world in between.
package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/tarball"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/internal/runnertest"
	"holdfast.dev/holdfast/tests/localcloud"
	"holdfast.dev/holdfast/tests/mirror"
)

// localMirror offers the local cloud's provider.
var localMirror string

func TestMain(m *testing.M) {
	runnertest.Main(m, func(run func() int) int {
		var err error
		if localMirror, err = os.MkdirTemp("", "holdfast-mirror-"); err == nil {
			defer os.RemoveAll(localMirror)
			program := filepath.Join(localMirror, "holdfast.dev/local/localcloud/0.1.0", runtime.GOOS+"_"+runtime.GOARCH) + "/"
			build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", program, "../localcloud/cmd/terraform-provider-localcloud")
			build.Stderr = os.Stderr
			err = build.Run()
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return run()
	})
}

const useLocalCloud = `terraform {
  required_providers {
    localcloud = { source = "holdfast.dev/local/localcloud" }
  }
}
`

// stack is one object, and stands in for its workflow and its workers. Each run gets the same paths, emptied.
type stack struct {
	t       *testing.T
	cloud   *localcloud.Cloud
	files   map[string]string
	options tofuopts.Options
	// variables are the spec's, and env and backend the run's environment and the backend's settings, from a Secret.
	variables, env, backend map[string]string
	plainEnv                map[string]string
	// dir is the module's folder in the source.
	dir       string
	providers mirror.Mirror
	maxSaved  int64

	root, stateFile string
	runnerEnv       []string
	commands        func() string
	approvals       int64
}

func withEachCLI(t *testing.T, test func(t *testing.T, s *stack)) {
	t.Parallel()
	for _, cli := range []tofuopts.CLI{tofuopts.OpenTofu, tofuopts.Terraform} {
		t.Run(string(cli), func(t *testing.T) { test(t, newStack(t, cli)) })
	}
}

func newStack(t *testing.T, cli tofuopts.CLI) *stack {
	t.Parallel()
	tools, err := toolchain.Ensure(t.Context(), t.Output(), toolchain.Tofu, toolchain.Terraform)
	require.NoError(t, err)
	cloud, err := localcloud.Start()
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	// Providers listen on sockets in the run's folder, whose path must be short.
	root, err := os.MkdirTemp("", "run")
	require.NoError(t, err)
	t.Cleanup(func() { _ = filetree.Remove(root) })
	s := &stack{
		t: t, cloud: cloud, root: root, stateFile: filepath.Join(t.TempDir(), "state"), providers: mirror.Mirror{localMirror},
		files: map[string]string{}, variables: map[string]string{}, env: map[string]string{}, backend: map[string]string{},
		runnerEnv: []string{
			"PATH=" + strings.Join(append(tools.Dirs(), os.Getenv("PATH")), string(os.PathListSeparator)), "LOCALCLOUD_ENDPOINT=" + cloud.URL,
			"AWS_ENDPOINT_URL=" + cloud.URL, "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
		},
	}
	s.options = tofuopts.Options{
		CLI: cli, Workspace: tofuopts.DefaultWorkspace, Upgrade: true, CustomBackend: fmt.Sprintf(`backend "local" { path = %q }`, s.stateFile),
	}
	s.commands = runnertest.RecordCommands(t, s.runnerEnv, map[tofuopts.CLI]string{tofuopts.OpenTofu: "tofu", tofuopts.Terraform: "terraform"}[cli])
	return s
}

// offer adds real providers to those that runs can install.
func (s *stack) offer(provider string, more ...string) {
	s.providers = append(s.providers, mirror.Of(s.t, provider, more...)...)
}

func (s *stack) module(text string, args ...any) { s.files["main.tf"] = fmt.Sprintf(text, args...) }

// ran is the result of a run, with its log and the number of times that it ran each command of the CLI.
type ran struct {
	runnerapi.Result

	log   string
	calls map[string]int
}

func (s *stack) run(request contract.RunRequest, reviewed *ran) ran {
	s.t.Helper()
	require.NoError(s.t, filetree.Remove(s.root))
	files := map[string][]byte{}
	for name, content := range s.files {
		files[name] = []byte(content)
	}
	source := &snapshot.Source{}
	var err error
	source.Location.Archive, err = tarball.PackFiles(files)
	require.NoError(s.t, err)
	options, err := json.Marshal(s.options)
	require.NoError(s.t, err)

	request.Object, request.ApprovalCount = contract.ObjectRef{Namespace: "team", Name: "app"}, s.approvals
	request.Target.Identity = contract.Identity{Backend: "file://" + filepath.Dir(s.stateFile), Project: "state", Stack: tofuopts.DefaultWorkspace}
	job := runnerapi.Job{
		Run: &request, Source: source, Paths: layout.Beneath(s.root), PlanKey: snapshot.Key("key"),
		Settings: runnerapi.Settings{MaxSourceBytes: 1 << 20, MaxRetainedBytes: s.maxSaved, StopTimeout: time.Second},
		Inputs: &snapshot.Inputs{
			Engine: tofuopts.Engine, Dir: s.dir, Options: options,
			Config: []snapshot.Binding{{Scope: tofuopts.Variable, Values: s.variables}},
			Env:    []snapshot.Binding{{Values: s.plainEnv}, {Secret: true, Values: s.env}, {Scope: tofuopts.BackendSetting, Secret: true, Values: s.backend}},
		},
	}
	if reviewed != nil {
		request.Reviewed, job.Reviewed = *reviewed.Planned, reviewed.SavedPlan
		request.Reviewed.Saved = "saved"
		if reviewed.Plan != nil {
			job.ReviewedDocument = reviewed.Plan.Document
		}
	}

	r := ran{calls: map[string]int{}}
	env := append([]string{"TF_CLI_CONFIG_FILE=" + s.providers.File(s.t)}, s.runnerEnv...)
	r.Result = runnertest.Run(s.t, env, job, func(message runnerapi.Message) { r.log += message.Log })
	commands := strings.Split(s.commands(), "version\n") // Each run begins by asking for the version.
	for line := range strings.Lines(commands[len(commands)-1]) {
		r.calls[strings.Fields(line)[0]]++
	}
	return r
}

func (s *stack) succeeded(r ran) ran {
	s.t.Helper()
	require.Equal(s.t, contract.Succeeded, r.Outcome, "%s\n%s", r.Message, r.log)
	return r
}

// deploy applies the module with no approval.
func (s *stack) deploy() ran {
	s.t.Helper()
	return s.succeeded(s.run(contract.RunRequest{Operation: contract.Apply}, nil))
}

func (s *stack) plan() ran {
	s.t.Helper()
	return s.succeeded(s.run(contract.RunRequest{Operation: contract.Plan}, nil))
}

// replan plans while another plan waits.
func (s *stack) replan(waiting ran) ran {
	s.t.Helper()
	return s.succeeded(s.run(contract.RunRequest{Operation: contract.Plan}, &waiting))
}

// approve tries to apply a reviewed plan.
func (s *stack) approve(reviewed ran) ran {
	s.t.Helper()
	defer func() { s.approvals++ }()
	return s.run(contract.RunRequest{Operation: contract.Apply, Approved: true}, &reviewed)
}

// refused requires that an approval changes nothing, and returns the message.
func (s *stack) refused(reviewed ran) string {
	s.t.Helper()
	writes := len(s.cloud.Writes())
	r := s.approve(reviewed)
	require.Equal(s.t, contract.ReasonPlanChanged, r.Reason, r.Message)
	require.Len(s.t, s.cloud.Writes(), writes)
	require.Zero(s.t, r.calls["apply"])
	return r.Message
}

// values are the cloud's things, by name.
func (s *stack) values() map[string]string {
	values := map[string]string{}
	for _, thing := range s.cloud.Things() {
		values[thing.Name] = fmt.Sprint(thing.Value)
	}
	return values
}

// planned is the value that a plan gives an attribute of a resource.
func (r ran) planned(t *testing.T, address, attribute string) string {
	t.Helper()
	for _, change := range r.Plan.Document.Changes {
		if change.Address == address {
			return change.After.Fields[attribute].Text
		}
	}
	require.Fail(t, "the plan does not change "+address)
	return ""
}
