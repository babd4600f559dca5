package walk

import (
	"slices"
	"syscall"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

type operationSpec = holdfastv1.StackOperationSpec

// address is the short address of the resource that makes a thing.
func (tm *team) address(thing string) string {
	if tm.engine == terraform {
		return "localcloud_thing." + thing
	}
	return thing
}

// ask creates a StackOperation, as applying its manifest does.
func (tm *team) ask(name string, spec operationSpec) *holdfastv1.StackOperation {
	spec.StackRef = holdfastv1.StackRef{Kind: map[string]holdfastv1.KindName{pulumi: "Stack", terraform: "Terraform"}[tm.engine], Name: tm.name}
	operation := &holdfastv1.StackOperation{ObjectMeta: tm.Meta(name), Spec: spec}
	require.NoError(tm.t, tm.Client.Create(tm.t.Context(), operation))
	return operation
}

// awaitEnd approves the operation's plan if that waits, and returns the condition with which it ends.
func (tm *team) awaitEnd(operation *holdfastv1.StackOperation) metav1.Condition {
	tm.Await("the operation "+operation.Name+" to end", func() error {
		if err := tm.Client.Get(tm.t.Context(), client.ObjectKeyFromObject(operation), operation); err != nil {
			return err
		}
		if succeeded := operation.Succeeded(); succeeded != nil && succeeded.Reason == holdfastv1.OperationAwaitingApproval {
			tm.Annotate(tm.object(), holdfastv1.ApproveAnnotation, operation.Status.PlanID)
		}
		return harness.Unless(operation.Ended(), "it has %v", operation.Status.Conditions)
	})
	return *operation.Succeeded()
}

func (tm *team) requireDone(operation *holdfastv1.StackOperation) {
	ended := tm.awaitEnd(operation)
	require.Equal(tm.t, metav1.ConditionTrue, ended.Status, "%s: %s", ended.Reason, ended.Message)
}

func (tm *team) operate(spec operationSpec) { tm.requireDone(tm.ask(tm.newName("operation"), spec)) }

// idOf is the id of the oldest thing of that name.
func (tm *team) idOf(name string) string {
	things := tm.Cloud.Things()
	return things[slices.IndexFunc(things, func(thing localcloud.Thing) bool { return thing.Name == name })].ID
}

// replaceTwice has a GitOps tool bring the manifest back after someone has deleted the operation.
func (tm *team) replaceTwice() {
	name, spec, old := tm.newName("replace"), operationSpec{Replace: []string{tm.address("setting")}}, tm.idOf("setting")
	first := tm.ask(name, spec)
	tm.requireDone(first)
	replacement := tm.idOf("setting")
	require.NotEqual(tm.t, old, replacement)

	require.NoError(tm.t, tm.Client.Delete(tm.t.Context(), first))
	tm.awaitEnd(tm.ask(name, spec))
	require.Equal(tm.t, replacement, tm.idOf("setting"), "the operation acted twice")
}

func (tm *team) drainInReplace() {
	tm.replacing = append(tm.replacing, tm.idOf("setting"))
	gate := tm.Cloud.Hold(localcloud.Create, "")
	operation := tm.ask(tm.newName("replace"), operationSpec{Replace: []string{tm.address("setting")}})
	tm.AwaitGate(gate)
	require.NoError(tm.t, tm.Worker.Stop(syscall.SIGTERM))
	gate.Release()
	tm.Revive(tm.Worker)
	tm.awaitEnd(operation)
}

func (tm *team) forgetAndImport() {
	id := tm.idOf("database")
	tm.operate(operationSpec{Forget: []string{tm.address("database")}})
	tm.operate(operationSpec{Import: &holdfastv1.Import{Resource: tm.address("database"), ID: id}})
	// The next change deletes something, so it waits for approval after an import.
	tm.publish(tm.newest + 1)
	tm.awaitRunAfter(func() { tm.Annotate(tm.object(), holdfastv1.ApproveAnnotation, tm.AwaitPlan(tm.object()).Pending) })
	require.Equal(tm.t, id, tm.idOf("database"))
}

// moveAndBack asks for both moves at once, so that the second waits its turn.
func (tm *team) moveAndBack() {
	here, there := tm.address("database"), tm.address("elsewhere")
	away := tm.ask(tm.newName("move-away"), operationSpec{Move: &holdfastv1.Move{From: here, To: there}})
	back := tm.ask(tm.newName("move-back"), operationSpec{Move: &holdfastv1.Move{From: there, To: here}})
	tm.requireDone(away)
	tm.requireDone(back)
	// Until a run has shown that the moves left nothing to delete, each new version would wait for approval.
	tm.awaitRunAfter(func() { tm.configure(tm.Cloud.URL) })
}

// updateOneFirst has one resource of a change updated before the stack's own run does the rest.
func (tm *team) updateOneFirst() {
	tm.suspend(true)
	tm.publish(tm.newest + 1)
	tm.AwaitStatus(tm.object(), "to hold its change", func(s harness.Status) bool { return !s.Ready() })
	operation := tm.ask(tm.newName("targets"), operationSpec{Targets: []string{tm.address("setting")}})
	tm.suspend(false)
	tm.requireDone(operation)
}
