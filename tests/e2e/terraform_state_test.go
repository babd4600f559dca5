package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/internal/audit"
	"holdfast.dev/holdfast/tests/localcloud"
)

const stateSecret = "tfstate-default-app"

func TestTerraformKilledCreateIsListedAndImported(t *testing.T) {
	for _, backend := range []string{"kubernetes", "s3"} {
		t.Run(backend, func(t *testing.T) {
			w := harness.Shared(t)
			var edits []func(*tfSpec)
			if backend == "s3" {
				aws := harness.StartMoto(t)
				aws.Bucket("state")
				edits = append(edits, w.UseS3(aws, "state", "app.tfstate"))
			}
			gate := w.Cloud.Hold(localcloud.Create, "b")
			w.Terraform("app", things{"a": "1", "b": "${a.value}", "c": "${b.value}"}.Module(), edits...)
			w.AwaitGate(gate)
			w.AwaitLog("worker", w.Namespace, "localcloud_thing.b: Creating")
			require.NoError(t, w.RunnerOf(tfApp).KillSession())
			gate.Release()

			w.AwaitReason(tfApp, "InterruptedCreates")
			w.Record(tfApp, "terraform-interrupted-"+backend)
			made := w.Cloud.Things()
			listed := w.GetTerraform("app").Status.InterruptedCreates
			assert.Contains(t, listed, holdfastv1.InterruptedCreate{Resource: "localcloud_thing.b", Type: "localcloud_thing", Progress: "Started"})
			assert.Len(t, listed, 1, "the first, if the CLI had not saved it, has been imported")
			imports := map[string]string{"localcloud_thing.b": made[1].ID}

			w.Annotate(tfApp, holdfastv1.ResolveAnnotation, string(harness.JSON(holdfastv1.ResolveRequest{Import: imports}).Raw))
			assert.Empty(t, w.AwaitReady(tfApp).InterruptedCreates)
			assert.Equal(t, []string{"a", "b", "c"}, w.Names())
			w.Delete(tfApp)
			w.AwaitNoTrace(tfApp)
			assert.Empty(t, w.Names())
		})
	}
}

func TestTerraformBreaksNoLockOfAnother(t *testing.T) {
	w := harness.Shared(t)
	aws := harness.StartMoto(t)
	aws.Bucket("state")
	aws.S3(http.MethodPut, "state/app.tfstate.tflock", fmt.Sprintf(`{"ID": "by-hand", "Who": "someone@laptop", "Created": %q}`, time.Now().UTC().Format(time.RFC3339)))
	w.Secret("backend", map[string]string{"key": "app.tfstate\n", "secret_key": "never-on-a-command-line", "access_key": "dummy"})
	w.Terraform("app", things{"a": "1"}.Module(), w.UseS3(aws, "state", "overridden"), func(s *tfSpec) {
		s.TFState = &terraformv1.TFState{ForceUnlock: "auto"}
		s.BackendConfigsFrom = []terraformv1.BackendConfigsReference{{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "backend"}}}
	})
	w.AwaitReason(tfApp, "LockHeld", "someone@laptop")
	w.AwaitEvent(tfApp, "FieldIgnored", "forceUnlock: auto")
	assert.Equal(t, "by-hand", w.GetTerraform("app").Status.Lock.Pending)

	w.EditTerraform("app", func(s *tfSpec) { s.TFState = &terraformv1.TFState{ForceUnlock: "yes", LockIdentifier: "another"} })
	w.AwaitReason(tfApp, "LockHeld")
	assert.Empty(t, w.Writes())

	w.EditTerraform("app", func(s *tfSpec) { s.TFState.LockIdentifier = "by-hand" })
	w.AwaitValue(tfApp, "a", "1")
	assert.Equal(t, terraformv1.LockStatus{LastApplied: "by-hand"}, w.GetTerraform("app").Status.Lock)
	assert.NotContains(t, w.HistoryText(tfApp), "never-on-a-command-line")

	w.ExcuseLoss()
	aws.S3(http.MethodDelete, "state/app.tfstate", "")
	w.Delete(tfApp)
	w.AwaitReason(tfApp, "StateMissing")
	assert.Equal(t, []string{"a"}, w.Names())
}

func TestTerraformStateOutlivesItsNamespaceUntilDestroyed(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1", "b": "${a.value}"}.Module(), func(s *tfSpec) {
		s.BackendConfig = &terraformv1.BackendConfig{SecretSuffix: "app", InClusterConfig: true, Labels: map[string]string{"team": "net"}}
	})
	w.AwaitReady(tfApp)
	assert.Contains(t, w.Run("kubectl", "get", "secret", "-l", "team=net,tfstate=true", "-o", "jsonpath={.items[0].metadata.finalizers}"), "holdfast.dev/state-of-")

	w.Cloud.Fail(localcloud.Delete, "a", "still in use")
	w.DeleteNamespace()
	w.AwaitNamespaceGone()
	require.Len(t, w.Orphans(), 1)
	record := w.Orphans()[0]
	assert.Contains(t, record.Spec.Message, "still in use")
	assert.Equal(t, []string{"a"}, w.Names())

	w.Cloud.Heal()
	w.Put(&record, func() { record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"} })
	w.AwaitNoTrace(tfApp)
	assert.Empty(t, w.Names())
}

func TestTerraformIsDestroyedAfterItsAccount(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module())
	w.AwaitReady(tfApp)
	id := w.Cloud.Things()[0].ID
	require.Contains(t, w.State(stateSecret), id)

	w.Run("kubectl", "delete", "serviceaccount/tf-runner", "rolebinding/tf-runner")
	w.Delete(tfApp)
	w.AwaitNoTrace(tfApp)
	assert.Empty(t, w.Names())
	assert.NotContains(t, w.State(stateSecret), id)
	w.Run("kubectl", "delete", "secret", stateSecret)
}

func TestTerraformLostStateIsNeverStartedAfresh(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1"}.Module())
	w.AwaitReady(tfApp)
	w.ExcuseLoss()
	w.Run("kubectl", "patch", "secret", stateSecret, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	w.Run("kubectl", "delete", "secret", stateSecret)

	w.Revise(tfApp, things{"a": "2"})
	w.AwaitReason(tfApp, "StateMissing")
	w.Delete(tfApp)
	w.AwaitStatus(tfApp, "to fail its destroy", func(s harness.Status) bool {
		return s.History[0].Operation == "destroy" && s.History[0].Outcome == "failed"
	})
	assert.Equal(t, []string{"create a"}, w.Writes())
	assert.Empty(t, w.Run("kubectl", "get", "secret", stateSecret, "--ignore-not-found"))
}

func TestTerraformStateIsCopiedWhereItCannotBeHeld(t *testing.T) {
	t.Parallel()
	env := harness.Start(t, devenv.Options{ControllerArgs: []string{"--watch-namespaces=tenant"}})
	w := env.WorldIn(t, "tenant")
	w.Terraform("app", things{"a": "1"}.Module())
	w.AwaitReady(tfApp)
	w.Revise(tfApp, things{"a": "1", "b": "1"})
	w.AwaitRuns(tfApp, 2)

	w.Run("kubectl", "delete", "secret", stateSecret)
	w.DeleteNamespace()
	w.AwaitNamespaceGone()
	assert.Empty(t, w.Names())
}

// The state is made by the CLI, as tofu-controller runs it; the status is written as it would.
func TestTerraformMigration(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	w.Kill(w.Controller)
	w.AllowRunner()
	for _, name := range []string{"network", "app"} {
		workspace := map[string]string{"network": "prod", "app": "default"}[name]
		module := things{name: "1"}.Module()
		dir := filepath.Dir(w.File("main.tf", module+fmt.Sprintf(
			"terraform {\nbackend \"kubernetes\" {\nsecret_suffix = %q\nnamespace = %q\nconfig_path = %q\n}\n}\n", name, w.Namespace, w.Kubeconfig(devenv.Admin))))
		for _, args := range [][]string{{"init"}, {"workspace", "select", "-or-create", workspace}, {"apply", "-auto-approve"}} {
			cmd := w.Command("tofu", args...)
			cmd.Dir, cmd.Env = dir, append(cmd.Env, "LOCALCLOUD_ENDPOINT="+w.Cloud.URL)
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, string(output))
		}

		revision := w.Source(name, map[string]string{"main.tf": module}).Revision
		object := w.NewTerraform(name, func(s *tfSpec) { s.Workspace, s.ApprovePlan = workspace, "plan-main-0123456789" })
		if object.Finalizers = []string{terraformv1.Finalizer}; name == "network" {
			object.Finalizers = append(object.Finalizers, "tf.dependency.of.app")
			object.Spec.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: "outputs"}
		} else {
			object.Spec.DependsOn = []holdfastv1.Dependency{{Name: "network"}}
		}
		require.NoError(t, w.Client.Create(t.Context(), object))
		object.Status = terraformv1.TerraformStatus{
			ObservedGeneration: 1, LastAppliedRevision: revision, LastAttemptedRevision: revision, LastPlannedRevision: revision,
			Conditions:      []metav1.Condition{{Type: "Ready", Status: "True", Reason: "NoDrift", Message: "No drift: " + revision, LastTransitionTime: metav1.Now()}},
			LifecycleStatus: holdfastv1.LifecycleStatus{Plan: &holdfastv1.Plan{LastApplied: "plan-main-0123456789"}},
		}
		require.NoError(t, w.Client.Status().Update(t.Context(), object))
	}
	// A state that was restored from a backup has lost the labels by which its workspace is listed.
	w.Run("kubectl", "patch", "secret/tfstate-prod-network", "--type=merge", `--patch={"metadata": {"labels": null}}`)
	outputs := &corev1.Secret{ObjectMeta: w.Meta("outputs"), StringData: map[string]string{"network": "1"}}
	require.NoError(t, controllerutil.SetControllerReference(w.GetTerraform("network"), outputs, w.Client.Scheme()))
	require.NoError(t, w.Client.Create(t.Context(), outputs))

	w.Revive(w.Controller)
	w.AwaitRuns("terraform/network", 1) // It needs the outputs, and finds nothing to change.
	w.AwaitEvent(tfApp, "Adopted")
	w.AwaitReady(tfApp)
	assert.Empty(t, w.Operations(tfApp))
	assert.Equal(t, []string{terraformv1.Finalizer}, w.GetTerraform("network").Finalizers)
	assert.Equal(t, "plan-main-0123456789", w.GetTerraform("app").Status.Plan.LastApplied)
	assert.Contains(t, w.Run("kubectl", "get", "terraforms.v1alpha1.infra.contrib.fluxcd.io", "app", "-o", "yaml"), "lifecycle:")

	w.DeleteNamespace()
	w.AwaitNamespaceGone()
	assert.Equal(t, []string{"create network", "create app", "delete app", "delete network"}, w.Writes())
}

// stateServer is an http backend that can refuse writes.
type stateServer struct {
	sync.Mutex

	state             []byte
	refusing, refused bool
	// heals ends the refusals at the first read after one, which only a later command makes.
	heals bool
}

func (s *stateServer) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	body, _ := io.ReadAll(in.Body)
	s.Lock()
	defer s.Unlock()
	switch {
	case in.Method == http.MethodGet:
		s.refusing = s.refusing && (!s.heals || !s.refused || in.UserAgent() == audit.UserAgent)
		_, _ = out.Write(s.state)
	case s.refusing:
		s.refused = true
		out.WriteHeader(http.StatusForbidden)
	default:
		s.state = body
	}
}

func (s *stateServer) refuse(writes bool) {
	s.Lock()
	defer s.Unlock()
	s.refusing = writes
}

func (s *stateServer) asBackend(t *testing.T) func(*tfSpec) {
	t.Helper()
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	harness.AuditBeforeCleanup(t)
	return func(spec *tfSpec) {
		spec.BackendConfig = &terraformv1.BackendConfig{CustomConfiguration: fmt.Sprintf(`backend "http" { address = %q }`, server.URL)}
	}
}

func TestTerraformStateThatACancelledApplyCouldNotSaveIsRescued(t *testing.T) {
	w := harness.Shared(t)
	backend := &stateServer{heals: true}
	w.Terraform("app", things{"a": "old"}.Module(), backend.asBackend(t))
	w.AwaitReady(tfApp)

	backend.refuse(true)
	gate := w.Cloud.Hold(localcloud.Create, "b")
	w.Revise(tfApp, things{"a": "old", "b": "unsaved", "c": "${b.value}"})
	w.AwaitGate(gate)
	w.Run("holdfast", "cancel", tfApp)
	w.AwaitLog("worker", w.Namespace, "Stopping operation")
	gate.Release()
	w.AwaitReason(tfApp, "Cancelled")

	backend.Lock()
	defer backend.Unlock()
	assert.True(t, backend.refused)
	assert.Contains(t, string(backend.state), "unsaved")
}

func TestWhatATerraformsTargetsLeaveIsOnRecord(t *testing.T) {
	w := harness.Shared(t)
	w.Terraform("app", things{"a": "1", "b": "1"}.Module())
	w.AwaitReady(tfApp)
	w.EditTerraform("app", func(s *tfSpec) { s.Targets = []string{"localcloud_thing.a"} })
	w.AwaitReady(tfApp)
	w.Run("kubectl", "delete", tfApp)
	assert.Equal(t, []string{"b"}, w.Names())
	require.Len(t, w.Orphans(), 1)
	assert.Contains(t, w.Orphans()[0].Spec.Message, "localcloud_thing.b")
}
