package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

func operationManifest(name, action string) string {
	return fmt.Sprintf(`{apiVersion: holdfast.dev/v1alpha1, kind: StackOperation, metadata: {name: %s},
  spec: {stackRef: {kind: Terraform, name: app}, %s}}`, name, action)
}

// awaitOperation waits until the operation's condition has the reason, and a message with the phrase.
func awaitOperation(t *testing.T, w *harness.World, name, reason, phrase string) holdfastv1.StackOperationStatus {
	t.Helper()
	var operation holdfastv1.StackOperation
	w.Await("the operation "+name+" to be "+reason, func() error {
		if err := w.Client.Get(t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: name}, &operation); err != nil {
			return err
		}
		return harness.Unless(operation.Succeeded().Reason == reason || operation.Ended(), "it has %v", operation.Succeeded())
	})
	require.Equal(t, reason, operation.Succeeded().Reason, operation.Succeeded().Message)
	assert.Contains(t, operation.Succeeded().Message, phrase)
	return operation.Status
}

func TestAnOperationActsOnce(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{ControllerArgs: []string{"--sweep-interval=2s"}})
	replace := operationManifest("replace", "replace: [localcloud_thing.web]")
	refused := func(manifest string) string {
		output, err := w.Try("kubectl", "apply", "-f", w.File("operation.yaml", manifest))
		require.Error(t, err)
		return output
	}

	t.Log("an operation that arrives with its object")
	w.Kill(w.Controller)
	w.Terraform("app", things{"db": "1", "web": "1"}.Module(), func(s *tfSpec) { s.RequireApproval = holdfastv1.ApproveDestructive })
	early := operationManifest("early", "forget: [localcloud_thing.db]")
	w.Apply(early)
	awaitOperation(t, w, "early", holdfastv1.OperationPending, "Waiting for the controller")
	assert.Contains(t, refused(operationManifest("early", "refresh: true")), "cannot be changed")
	assert.Contains(t, refused(operationManifest("two", "refresh: true, import: {resource: a, id: b}")), "exactly one")
	w.Revive(w.Controller)
	awaitOperation(t, w, "early", holdfastv1.OperationStackNotFound, "")
	w.AwaitReady(tfApp)
	w.Run("kubectl", "delete", "stackoperation/early")
	w.Apply(early)
	awaitOperation(t, w, "early", holdfastv1.OperationStackNotFound, "not known to be meant for this object")

	t.Log("an approved replace, whose result only the ledger gets")
	before := len(w.Writes())
	w.Apply(replace)
	plan := awaitOperation(t, w, "replace", holdfastv1.OperationAwaitingApproval, "replace 1").PlanID
	assert.Contains(t, w.Run("holdfast", "plan", "app"), "localcloud_thing.web")
	why, _ := w.Try("holdfast", "why", "app")
	assert.Regexp(t, `(?s)StackOperation replace.*holdfast approve terraform/app `+plan+`.*kubectl delete stackoperation/replace`, why)
	creating := w.Cloud.Hold(localcloud.Create, "web")
	w.Run("holdfast", "approve", "app", plan)
	w.AwaitGate(creating)
	w.Kill(w.Temporal)
	awaitOperation(t, w, "replace", "TemporalUnavailable", "")
	w.Kill(w.Controller)
	creating.Release()
	w.AwaitLog("worker", "Run ended", `"operation":"operate"`, "succeeded")
	require.NoError(t, w.EmptyTemporal())
	w.Revive(w.Temporal)
	w.Revive(w.Controller)
	run := awaitOperation(t, w, "replace", holdfastv1.OperationDone, "replace 1").Run
	assert.Equal(t, run, w.AwaitReady(tfApp).History[0].Name)

	w.Apply(replace)
	w.Run("kubectl", "replace", "--force", "-f", w.File("operation.yaml", replace))
	awaitOperation(t, w, "replace", holdfastv1.OperationDone, "has ended already")
	assert.Equal(t, []string{"delete web", "create web"}, w.Writes()[before:])

	t.Log("an update of one target, whose worker dies")
	w.Run("holdfast", "suspend", "app")
	w.Source("app", map[string]string{"main.tf": things{"db": "2", "web": "2"}.Module()})
	w.Apply(operationManifest("targets", "targets: [localcloud_thing.db]"))
	awaitOperation(t, w, "targets", "Suspended", "goes first")
	updating := w.Cloud.Hold(localcloud.Update, "db")
	w.Run("holdfast", "resume", "app")
	w.AwaitGate(updating)
	w.KillContainer(w.Worker)
	w.Run("temporal", "workflow", "terminate", "--workflow-id", w.WorkflowID(tfApp)) // This spares the wait for a heartbeat.
	assert.Equal(t, "1", w.Value("web"))
	updating.Release()
	w.Revive(w.Worker)
	awaitOperation(t, w, "targets", holdfastv1.OperationInterrupted, "It is not repeated")
	w.AwaitReady(tfApp)
	assert.Equal(t, []any{"2", "2"}, []any{w.Value("db"), w.Value("web")})
	w.Replay(tfApp)
}
