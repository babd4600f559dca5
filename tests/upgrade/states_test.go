//go:build upgrade

package upgrade

import (
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// states are played with an object of each kind.
var states = map[string]func(s *scenario, name string){
	"idle": func(s *scenario, name string) {
		s.declare(name, "1", harness.Unit{})
		before := s.AwaitRuns(name, 1)
		s.onlyNew()
		s.requireNoRun(name, before)
		s.editAndDelete(name)
	},

	"failing": func(s *scenario, name string) {
		heal := s.Cloud.Fail(localcloud.Create, "app", "over quota")
		s.declare(name, "1", harness.Unit{})
		before := s.backOff(name)
		s.onlyNew()
		heal()
		require.Equal(s.t, before.History, s.awaitCaughtUp(name).History)
		require.Empty(s.t, s.Operations(name), "the wait goes on")
		s.Signal(name, contract.RetrySignal)
		history := s.AwaitValue(name, "app", "1").History
		assert.Contains(s.t, history[1].Message, "over quota")
		s.destroy(name)
	},

	"waiting for approval": func(s *scenario, name string) {
		s.declare(name, "1", harness.Unit{Shared: holdfastv1.LifecycleSpec{RequireApproval: holdfastv1.ApproveAlways}})
		id := s.AwaitPlan(name).Pending
		s.onlyNew()
		plan := s.AwaitPlan(name, id)
		assert.Regexp(s.t, `(?m)^create .*(?i:app)`, s.Run("kubectl", "get", "configmap", plan.ConfigMap, "-ojsonpath={.data.plan}"))
		assert.Contains(s.t, s.SecretData(plan.ConfigMap)[holdfastv1.PlanKey], "app")
		require.Empty(s.t, s.Writes())
		s.Annotate(name, holdfastv1.ApproveAnnotation, plan.Pending)
		s.AwaitRuns(name, 1)
		assert.Equal(s.t, []string{"create app"}, s.Writes())
		s.destroy(name)
	},

	"in mid-run": func(s *scenario, name string) {
		gate := s.Cloud.Hold(localcloud.Create, "app")
		s.declare(name, "1", harness.Unit{})
		s.AwaitGate(gate)
		s.sideBySide()
		s.awaitMessage(name, "is to be replaced")
		gate.Release()
		run := s.AwaitRuns(name, 1).History[0]
		assert.Contains(s.t, run.Message, "create", "the result is that of the old worker's attempt")
		assert.Equal(s.t, []string{"create app"}, s.Writes())
		s.onlyNew()
		s.Replay(name)
		s.editAndDelete(name)
	},

	"edited in mid-run": func(s *scenario, name string) {
		gate := s.Cloud.Hold(localcloud.Create, "app")
		s.declare(name, "1", harness.Unit{})
		s.AwaitGate(gate)
		s.sideBySide()
		s.awaitMessage(name, "is to be replaced")
		s.Revise(name, harness.Things{"app": "edited"})
		gate.Release()
		s.AwaitValue(name, "app", "edited")
		first := s.AwaitRuns(name, 2).History[1]
		assert.Contains(s.t, first.Message, "create", "the old worker's run is on record")
		s.destroy(name)
		assert.Equal(s.t, []string{"create app", "update app", "delete app"}, s.Writes())
	},

	"deleting": func(s *scenario, name string) {
		s.declare(name, "1", harness.Unit{})
		s.AwaitReady(name)
		gate := s.Cloud.Hold(localcloud.Delete, "app")
		s.Delete(name)
		s.AwaitGate(gate)
		s.sideBySide()
		s.awaitMessage(name, "is to be replaced")
		gate.Release()
		s.AwaitNoTrace(name)
		assert.Equal(s.t, []string{"create app", "delete app"}, s.Writes())
		assert.Empty(s.t, s.Orphans())
	},

	"orphaned": func(s *scenario, name string) {
		record := s.orphan(name)
		s.onlyNew()
		s.Run("holdfast", "orphans", "destroy", record.Name, "--yes")
		assert.Equal(s.t, []string{"create app", "delete app"}, s.Writes())
		assert.Empty(s.t, s.Orphans())
	},
}

// declare creates a stack of one thing, which has the object's name.
func (s *scenario) declare(name, value string, unit harness.Unit) {
	s.t.Helper()
	unit.Things = harness.Things{path.Base(name): value}
	if !strings.HasPrefix(name, "cloudformationstack/") {
		s.Declare(name, unit)
		return
	}
	// The last release sends every key of the credentials as a parameter, which the template must then declare.
	s.UseAWS(s.AWS.URL, "")
	var template map[string]any
	require.NoError(s.t, json.Unmarshal([]byte(unit.Things.Template()), &template))
	parameters := map[string]any{}
	for key := range s.SecretData("aws") {
		parameters[key] = map[string]string{"Type": "String", "Default": ""}
	}
	template["Parameters"] = parameters
	s.Source(path.Base(name), map[string]string{"template.yaml": string(harness.JSON(template).Raw)})
	stack := s.NewCloudFormation(path.Base(name))
	stack.Labels, stack.Spec.LifecycleSpec = unit.Labels, unit.Shared
	require.NoError(s.t, s.Client.Create(s.t.Context(), stack))
}

func (s *scenario) patchSpec(name string, spec map[string]any) {
	s.t.Helper()
	s.Run("kubectl", "patch", qualified(name), "--type=merge", "--patch", string(harness.JSON(map[string]any{"spec": spec}).Raw))
}

func qualified(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	return "stack/" + name
}

// backOff has a failing object fail until its next attempt is further off than the suite takes.
// A Stack cannot set its first wait, so it is retried until that has doubled often enough.
func (s *scenario) backOff(name string) harness.Status {
	s.t.Helper()
	if strings.HasPrefix(name, "stack/") {
		s.patchSpec(name, map[string]any{"retryMaxBackoffDurationSeconds": 3600})
	} else {
		s.patchSpec(name, map[string]any{"retryInterval": "1h"})
	}
	for failures := 0; ; {
		var record contract.Record
		status := s.AwaitStatus(name, "to fail again", func(status harness.Status) bool {
			record = contract.Record{}
			return status.Lifecycle != nil && json.Unmarshal(status.Lifecycle.Raw, &record) == nil &&
				record.Current == nil && record.Setback != nil && record.Setback.Failures > failures
		})
		failures = record.Setback.Failures
		switch wait := time.Until(record.Setback.RetryAt); {
		case wait > 30*time.Minute:
			return status
		case wait > 15*time.Second: // A signal that crossed a retry would start one more.
			s.Signal(name, contract.RetrySignal)
		}
	}
}

// awaitMessage waits for a phrase, in lower case, in any condition, as the kinds have reasons of their own.
func (s *scenario) awaitMessage(name, phrase string) {
	s.t.Helper()
	s.AwaitStatus(name, "to say "+phrase, func(status harness.Status) bool {
		return strings.Contains(strings.ToLower(string(harness.JSON(status.Conditions).Raw)), phrase)
	})
}

// awaitCaughtUp makes an edit that needs no run. Once the status shows it, the new workflow has decided what to do.
func (s *scenario) awaitCaughtUp(name string) harness.Status {
	s.t.Helper()
	s.patchSpec(name, map[string]any{"finalizeTimeout": "25h"})
	return s.AwaitStatus(name, "to take the edit in", func(harness.Status) bool { return true })
}

// requireNoRun checks that a healthy stack has come through as it was.
func (s *scenario) requireNoRun(name string, before harness.Status) {
	s.t.Helper()
	s.awaitCaughtUp(name)
	after := s.AwaitReady(name)
	require.Empty(s.t, s.Operations(name))
	require.Equal(s.t, before.History, after.History)
	require.Equal(s.t, before.Identity, after.Identity)
}

func (s *scenario) editAndDelete(name string) {
	s.t.Helper()
	s.Revise(name, harness.Things{"app": "edited"})
	s.AwaitValue(name, "app", "edited")
	s.destroy(name)
	assert.Equal(s.t, []string{"create app", "update app", "delete app"}, s.Writes())
}

// destroy deletes the objects, and checks that nothing is left of them.
func (s *scenario) destroy(names ...string) {
	s.t.Helper()
	s.Delete(names...)
	s.AwaitNoTrace(names...)
	assert.Empty(s.t, s.Names())
	assert.Empty(s.t, s.Orphans())
}

func (s *scenario) orphan(name string) holdfastv1.OrphanRecord {
	s.t.Helper()
	s.declare(name, "1", harness.Unit{})
	s.AwaitReady(name)
	s.patchSpec(name, map[string]any{"suspend": true})
	s.awaitMessage(name, "suspended")
	s.Delete(name)
	s.AwaitGone(name)
	records := s.Orphans()
	require.Len(s.t, records, 1)
	return records[0]
}
