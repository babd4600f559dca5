//go:build upgrade

package upgrade

import (
	"path"
	"strconv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// stories are what does not depend on the kind, or involves all of them.
var stories = map[string]func(*scenario){
	"a stack from git whose repository has gone": func(s *scenario) {
		repo := gitserver.Start(s.t).NewRepo("infra")
		repo.Commit("main", map[string]string{"Pulumi.yaml": harness.Things{"app": "1"}.ProjectFile("app")})
		s.Stack("app", func(spec *pulumiv1.StackSpec) {
			spec.ProgramRef, spec.ProjectRepo, spec.Branch = nil, repo.HTTPURL(), "main"
		})
		s.AwaitValue("app", "app", "1")
		s.onlyNew()
		repo.Remove()
		s.destroy("app")
	},

	"a pool that is upgraded late": func(s *scenario) {
		s.declare("app", "1", harness.Unit{Shared: holdfastv1.LifecycleSpec{WorkerPool: latePool}})
		s.AwaitReady("app")
		s.sideBySide()
		s.Revise("app", harness.Things{"app": "2"})
		s.AwaitReason("app", "WaitingForWorker", "workers are of version "+releasedVersion, contract.Version)
		assert.Equal(s.t, []string{"create app"}, s.Writes())
		s.onlyNew()
		s.AwaitValue("app", "app", "2")
		s.destroy("app")
	},

	"a run that is cancelled during the upgrade": func(s *scenario) {
		gate := s.Cloud.Hold(localcloud.Create, "first")
		s.Declare("app", harness.Unit{Things: harness.Things{"first": "1", "second": "${first.value}"}})
		s.AwaitGate(gate)
		s.sideBySide()
		s.awaitMessage("app", "is to be replaced")
		s.Signal("app", contract.CancelSignal)
		s.AwaitReason("app", "Cancelled")
		gate.Release()
		s.onlyNew()
		s.awaitCaughtUp("app")
		assert.Empty(s.t, s.Operations("app"), "a cancelled run is not retried by itself")
		s.Signal("app", contract.RetrySignal)
		s.AwaitValue("app", "second", "1")
		assert.Equal(s.t, []string{"create first", "create second"}, s.Writes())
		s.destroy("app")
	},

	"an approval that is signalled during the upgrade": func(s *scenario) {
		s.declare("app", "1", harness.Unit{Shared: holdfastv1.LifecycleSpec{RequireApproval: holdfastv1.ApproveAlways}})
		id := s.AwaitPlan("app").Pending
		s.betweenControllers()
		s.Signal("app", contract.ApproveSignal, "--input", strconv.Quote(id))
		s.sideBySide()
		plan := s.AwaitPlan("app", id)
		require.Empty(s.t, s.Writes())
		s.Signal("app", contract.ApproveSignal, "--input", strconv.Quote(plan.Pending))
		s.AwaitValue("app", "app", "1")
		s.destroy("app")
	},

	"an object that goes between the controllers": func(s *scenario) {
		s.declare("app", "1", harness.Unit{Shared: holdfastv1.LifecycleSpec{Rollout: &holdfastv1.RolloutOptIn{}}})
		s.AwaitReason("app", "HeldForRollout")
		s.betweenControllers()
		s.Run("kubectl", "patch", "stack/app", "--type=merge", "--patch", `{"metadata": {"finalizers": null}}`)
		s.Delete("app")
		s.sideBySide()
		// Its Secrets are new, so they look like those of a restore in progress, and stay for the snapshot grace.
		s.Await("its workflow to end", func() error { return harness.Unless(!s.WorkflowRuns("app"), "it is running") })
		assert.Empty(s.t, s.Writes())
	},

	"an orphan in mid-destroy": func(s *scenario) {
		record := s.orphan("app")
		gate := s.Cloud.Hold(localcloud.Delete, "app")
		s.Put(&record, func() { record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"} })
		s.AwaitGate(gate)
		s.sideBySide()
		gate.Release()
		s.Await("the record to go", func() error { return harness.Unless(len(s.Orphans()) == 0, "%v", s.Orphans()) })
		assert.Equal(s.t, []string{"create app", "delete app"}, s.Writes())
	},

	"every kind in mid-rollout": func(s *scenario) {
		var names []string
		for _, kind := range harness.Engines {
			name := kind + path.Clean(kind)
			names = append(names, name)
			s.declare(name, "1", harness.Unit{Labels: map[string]string{"stage": "all"}, Shared: holdfastv1.LifecycleSpec{Rollout: &holdfastv1.RolloutOptIn{}}})
			s.awaitMessage(name, "for a rollout")
		}
		// One at a time in the order of their kinds, so that one is done, one runs and one is pending.
		gate := s.Cloud.Hold(localcloud.Create, "stack")
		s.Strategy(harness.Stage("all", 1))
		s.Run("holdfast", "rollout", "start", "first", "--strategy=waves", "-l", "stage=all")
		s.AwaitGate(gate)
		s.sideBySide()
		gate.Release()
		s.AwaitRollout("first", contract.RolloutSucceeded)
		assert.ElementsMatch(s.t, []string{"create cloudformationstack", "create stack", "create terraform"}, s.Writes())
		s.Replay("stackrollout/first")
		s.destroy(names...)
	},
}
