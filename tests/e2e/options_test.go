package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func thingURN(name string) string { return "urn:pulumi:dev::app::" + harness.ThingType + "::" + name }

func stateFile(w *harness.World, project, stack string) string {
	return filepath.Join(w.StateDir(w.Namespace), ".pulumi", "stacks", project, stack+".json")
}

func TestPreviewTargetsAndTheUpdateTemplate(t *testing.T) {
	w := harness.Shared(t)
	w.Program("app", things{"bucket": "a", "queue": "a"})
	w.Stack("app", func(s *spec) { s.UseLocalStackOnly = true })
	w.AwaitReason("app", "WorkspaceFailed", "spec.useLocalStackOnly")
	assert.NoFileExists(t, stateFile(w, "app", "dev"))

	w.Edit("app", func(s *spec) { s.UseLocalStackOnly, s.Preview = false, true })
	w.AwaitRuns("app", 1)
	assert.Equal(t, "preview", w.Get("app").Status.LastUpdate.Type)
	assert.Empty(t, w.Writes())
	preview := w.Get("app").Status.Plan
	assert.Empty(t, preview.Pending)
	assert.Regexp(t, `(?s)\+ create .*bucket\n.*"a".*Preview: nothing applies`, w.Run("holdfast", "plan", "app"))

	w.Edit("app", func(s *spec) { s.UseLocalStackOnly, s.Preview, s.Targets = true, false, []string{thingURN("bucket")} })
	w.AwaitRuns("app", 2)
	assert.Equal(t, []string{"create bucket"}, w.Writes())
	assert.Nil(t, w.Get("app").Status.Plan)
	assert.Empty(t, w.Run("kubectl", "get", "configmap,secret", preview.ConfigMap, "--ignore-not-found"))

	w.Edit("app", func(s *spec) {
		s.RunProgram = true
		s.UpdateTemplate = &pulumiv1.UpdateTemplate{Spec: pulumiv1.UpdateSpec{
			Target: []string{thingURN("queue"), thingURN("bucket")}, Replace: []string{thingURN("bucket")}, Parallel: 1, Message: "-by hand", Remove: true,
		}}
	})
	w.AwaitRuns("app", 3)
	assert.ElementsMatch(t, []string{"create bucket", "create queue", "create bucket", "delete bucket"}, w.Writes())

	// No target narrows the destroy, and the Program that it runs is the retained one.
	w.Edit("app", func(s *spec) {
		s.UpdateTemplate.Spec.Target, s.UpdateTemplate.Spec.Replace = []string{thingURN("queue")}, nil
	})
	w.AwaitRuns("app", 4)
	w.Run("kubectl", "delete", "program/app", "stack/app")
	assert.Empty(t, w.Names())
	assert.NoFileExists(t, stateFile(w, "app", "dev"))
}

func TestExpectNoRefreshChanges(t *testing.T) {
	w := harness.Shared(t)
	w.Deploy("app", things{"bucket": "a"}, func(s *spec) { s.Refresh, s.ExpectNoRefreshChanges = true, true })
	w.Cloud.Tamper("bucket", "tampered")
	w.Program("app", things{"bucket": "a", "queue": "b"})
	w.AwaitReason("app", "RetryingAfterFailure", "expectNoRefreshChanges", "bucket")
	assert.Equal(t, []string{"create bucket"}, w.Writes())

	// A change to the program is no drift.
	w.Cloud.Tamper("bucket", "a")
	w.Signal("app", "retry")
	w.AwaitReady("app")
	assert.Equal(t, []string{"create bucket", "create queue"}, w.Writes())
}

func TestRunTimeout(t *testing.T) {
	w := harness.Shared(t)
	w.Cloud.Delay(localcloud.Create, "first", 4*time.Second)
	w.Program("app", things{"first": "a", "second": "${first.id}"})
	w.Stack("app", func(s *spec) { s.RunTimeout = "2s" })
	w.AwaitEvent("app", "StackUpdateFailure", "runTimeout")
	assert.NotContains(t, w.Names(), "second")
	assert.Empty(t, w.Locks())
}

func TestEnvironmentNeedsABackendThatHasThem(t *testing.T) {
	w := harness.Shared(t)
	w.Program("app", things{"bucket": "a"})
	w.Stack("app", func(s *spec) { s.Environment = []string{"team/aws"} })
	w.AwaitReason("app", "WorkspaceFailed", "spec.environment", "does not support environments")
	assert.Empty(t, w.Writes())
}

func TestANewObjectTakesOverAStackUnderKMS(t *testing.T) {
	w := harness.Shared(t)
	aws := harness.StartMoto(t)
	key := aws.KMSKey()
	noPassphrase := func(s *spec) { delete(s.EnvRefs, "PULUMI_CONFIG_PASSPHRASE") }
	w.Deploy("app", things{"bucket": "a"}, aws.Use, noPassphrase, func(s *spec) { s.SecretsProvider, s.DestroyOnFinalize = key, false })
	w.Delete("app")
	w.AwaitGone("app")

	w.Stack("app", aws.Use, noPassphrase, func(s *spec) { s.SecretsProvider = "" })
	w.AwaitRuns("app", 1)
	assert.Equal(t, []string{"create bucket"}, w.Writes())
}
