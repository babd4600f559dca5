// Package real tells whole stories of Terraform objects with real providers, under both CLIs.
package real

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/mirror"
)

func TestMain(m *testing.M) { harness.Main(m) }

type spec = terraformv1.TerraformSpec

// app is the one object of every story.
const app = "terraform/app"

var clis = []tofuopts.CLI{tofuopts.OpenTofu, tofuopts.Terraform}

func manual(s *spec) { s.ApprovePlan = "" }

// story is a namespace with one Terraform, and the files of its source.
type story struct {
	*harness.World

	t         *testing.T
	cli       tofuopts.CLI
	providers mirror.Mirror
	files     map[string]string
}

// tell runs stories one after another in an environment of their own, so that any of them may kill the worker.
func tell(t *testing.T, cli tofuopts.CLI, providers mirror.Mirror, stories map[string]func(*testing.T, *story)) {
	env := harness.Start(t, devenv.Options{Programs: []string{toolchain.Terraform}})
	for _, name := range slices.Sorted(maps.Keys(stories)) {
		t.Run(name, func(t *testing.T) {
			s := &story{World: env.World(t), t: t, cli: cli, providers: providers, files: map[string]string{}}
			s.Revive(s.Worker) // A story that failed may have left it down.
			stories[name](t, s)
		})
	}
}

// create publishes a module of testdata, beside any files that the story already has, and creates the object.
func (s *story) create(module string, edits ...func(*spec)) {
	s.t.Helper()
	s.commit(s.RealModule(module))
	s.Terraform("app", "", append(edits, s.UseMirror(s.providers), func(spec *spec) {
		spec.CLI, spec.WriteOutputsToSecret = string(s.cli), &holdfastv1.OutputsSecret{Name: "outputs"}
	})...)
}

// commit publishes a revision in which these files are new or changed.
func (s *story) commit(files map[string]string) {
	s.t.Helper()
	maps.Copy(s.files, files)
	s.Source("app", maps.Clone(s.files))
}

// await is AwaitStatus, but gives up as soon as a run has failed, which no story expects.
func (s *story) await(what string, check func(harness.Status) bool) harness.Status {
	s.t.Helper()
	failed := func(run holdfastv1.Run) bool { return run.Outcome == string(contract.Failed) }
	status := s.AwaitStatus(app, what, func(status harness.Status) bool {
		return slices.ContainsFunc(status.History, failed) || check(status)
	})
	if i := slices.IndexFunc(status.History, failed); i >= 0 {
		require.FailNow(s.t, "a run failed while waiting for the object "+what, status.History[i].Message)
	}
	return status
}

// awaitDeployed waits until the object is ready after a run of the latest commit.
func (s *story) awaitDeployed() harness.Status {
	s.t.Helper()
	return s.await("to deploy the commit", func(status harness.Status) bool {
		return status.Ready() && slices.ContainsFunc(status.History, func(run holdfastv1.Run) bool {
			return run.Revision == harness.RevisionOf(s.files)
		})
	})
}

// review waits for a plan, and returns it with what `holdfast plan` shows of it.
func (s *story) review() (plan holdfastv1.Plan, shown string) {
	s.t.Helper()
	plan = *s.await("to offer a plan", func(status harness.Status) bool { return status.Plan != nil && status.Plan.Pending != "" }).Plan
	return plan, s.Run("holdfast", "plan", app)
}

// approve approves a plan, and waits until that very one has been applied.
func (s *story) approve(plan holdfastv1.Plan) {
	s.t.Helper()
	s.Run("holdfast", "approve", app, plan.Pending)
	status := s.await("to apply "+plan.Pending, func(status harness.Status) bool {
		if status.Plan == nil {
			return false
		}
		askedAgain := status.Plan.Pending != "" && status.Plan.Pending != plan.Pending
		return askedAgain || status.Ready() && status.Plan.LastApplied == plan.Pending
	})
	require.Empty(s.t, status.Plan.Pending, "it asks again: %+v", status.Conditions)
}

// replaceWorker kills the worker with its runs, and starts one with an empty disk, as when a pod is replaced.
func (s *story) replaceWorker() {
	s.t.Helper()
	s.KillContainer(s.Worker)
	cache := filepath.Join(s.Dir, s.Worker.Name(), "cache")
	require.DirExists(s.t, cache)
	require.NoError(s.t, os.RemoveAll(cache))
	s.Revive(s.Worker)
}

// settle waits until the object is held by interrupted creates, and resolves them as a person would who has found
// these in the cloud, given by address and id. It returns the addresses that were listed.
func (s *story) settle(found map[string]string) (listed []string) {
	s.t.Helper()
	args := []string{"resolve", app, "--yes"}
	for _, create := range s.AwaitStatus(app, "to be held", harness.Status.Held).InterruptedCreates {
		listed = append(listed, create.Resource)
		if id, exists := found[create.Resource]; exists {
			args = append(args, "--import", create.Resource+"="+id)
		} else {
			args = append(args, "--discard", create.Resource)
		}
	}
	s.Run("holdfast", args...)
	return listed
}

// remove deletes the object, which must leave nothing on record.
func (s *story) remove() {
	s.t.Helper()
	assert.Regexp(s.t, "^"+string(s.cli)+` 1\.`, s.GetTerraform("app").Status.CLI)
	s.Delete(app)
	s.AwaitGone(app)
	assert.Empty(s.t, s.Orphans())
}
