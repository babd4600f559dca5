package walk

import (
	"fmt"
	"os"
	"syscall"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// step is one thing that people do.
type step struct {
	name string
	when func(*team) bool
	take func(*team)
}

func (tm *team) can(s step) bool { return s.when(tm) }

func always(*team) bool         { return true }
func hasNoObject(tm *team) bool { return !tm.exists }
func hasObject(tm *team) bool   { return tm.exists }
func isRunning(tm *team) bool   { return tm.exists && !tm.suspended }
func hasBackend(tm *team) bool  { return isRunning(tm) && tm.engine != cloudFormation }

var steps = []step{
	{"edit", hasObject, func(tm *team) { tm.publish(tm.newest + 1) }},
	{"revert", isRunning, func(tm *team) { tm.publish(tm.version - 1) }},
	{"revert and cancel a slow update", isRunning, func(tm *team) { tm.revertAndCancel(tm.Cloud.HoldAnswer(localcloud.Update, "")) }},
	{"revert and cancel a slow delete", isRunning, func(tm *team) { tm.revertAndCancel(tm.Cloud.HoldAnswer(localcloud.Delete, "")) }},
	{"cancel a slow create", isRunning, (*team).cancelCreate},
	{"suspend", isRunning, func(tm *team) { tm.suspend(true) }},
	{"resume", func(tm *team) bool { return tm.exists && tm.suspended }, func(tm *team) { tm.suspend(false) }},
	{"rename", isRunning, (*team).rename},
	{"move the backend", hasBackend, (*team).moveBackend},
	{"mistype the backend", hasBackend, (*team).mistypeBackend},
	{"rotate the Secret", isRunning, func(tm *team) { tm.awaitRunAfter(tm.rotate) }},
	{"edit the ConfigMap", hasBackend, func(tm *team) { tm.awaitRunAfter(func() { tm.configure(tm.Cloud.URL) }) }},
	{"drain the worker in a slow create", isRunning, (*team).drain},
	{"replace a resource, and apply that manifest again", hasBackend, (*team).replaceTwice},
	{"drain the worker in a slow replace", hasBackend, (*team).drainInReplace},
	{"forget the database and import it", hasBackend, (*team).forgetAndImport},
	{"move the database and move it back", hasBackend, (*team).moveAndBack},
	{"refresh", hasBackend, func(tm *team) { tm.operate(operationSpec{Refresh: true}) }},
	{"update one target first", hasBackend, (*team).updateOneFirst},
	{"delete the object", hasObject, (*team).deleteObject},
	{"delete the source, point the ConfigMap at another account, and delete the object", hasObject, (*team).deleteElsewhere},
	{"force-finalize in a slow create", isRunning, (*team).forceFinalize},
	{"create the object again", hasNoObject, (*team).create},
	{"delete the namespace", always, (*team).deleteNamespace},
}

// startSlow publishes a new version, and returns once its run has reached the gate.
func (tm *team) startSlow(gate *localcloud.Gate) {
	tm.publish(tm.newest + 1)
	tm.AwaitGate(gate)
}

// cancel stops the run at the gate. AWS ends the resource's operation first, so there the gate opens.
func (tm *team) cancel(gate *localcloud.Gate) {
	tm.awaitRunAfter(func() {
		if tm.Annotate(tm.object(), holdfastv1.CancelAnnotation, tm.newName("cancel")); tm.engine == cloudFormation {
			gate.Release()
		}
	})
	gate.Release()
}

func (tm *team) revertAndCancel(gate *localcloud.Gate) {
	good := tm.version
	tm.startSlow(gate)
	tm.publish(good)
	tm.cancel(gate)
}

func (tm *team) cancelCreate() {
	gate := tm.Cloud.Hold(localcloud.Create, "")
	tm.startSlow(gate)
	tm.cancel(gate)
}

func (tm *team) suspend(suspended bool) {
	tm.suspended = suspended
	tm.declare()
}

// rename goes as a GitOps tool does, with no time for the new object to find its stack.
func (tm *team) rename() {
	old := tm.object()
	tm.name = tm.newName(app)
	tm.declare()
	tm.Delete(old)
	tm.AwaitGone(old)
}

func (tm *team) moveBackend() {
	from := tm.backend
	if tm.backend = tm.newName("moved"); tm.engine == pulumi {
		require.NoError(tm.t, os.CopyFS(tm.folder(tm.backend), os.DirFS(tm.folder(from))))
	} else {
		state := &corev1.Secret{ObjectMeta: tm.Meta("tfstate-default-" + tm.backend)}
		tm.Put(state, func() {
			state.Data = map[string][]byte{"tfstate": []byte(tm.SecretData("tfstate-default-" + from)["tfstate"])}
		})
	}
	tm.declare()
}

// mistypeBackend notices the slip once the object has come to rest or to a halt.
func (tm *team) mistypeBackend() {
	right := tm.backend
	tm.backend = tm.newName("mistyped")
	tm.declare()
	tm.AwaitStatus(tm.object(), "to rest or to ask", func(s harness.Status) bool { return s.Ready() || s.Plan != nil && s.Plan.Pending != "" })
	tm.backend = right
	tm.declare()
}

func (tm *team) drain() {
	gate := tm.Cloud.Hold(localcloud.Create, "")
	tm.startSlow(gate)
	require.NoError(tm.t, tm.Worker.Stop(syscall.SIGTERM))
	gate.Release()
	tm.Revive(tm.Worker)
}

func (tm *team) deleteObject() {
	tm.Delete(tm.object())
	tm.AwaitGone(tm.object())
	tm.exists = false
}

func (tm *team) deleteElsewhere() {
	other, err := localcloud.Start()
	require.NoError(tm.t, err)
	defer other.Close()
	if tm.DropSource(tm.engine + app); !tm.suspended {
		tm.AwaitStatus(tm.object(), "to miss its source", func(s harness.Status) bool { return !s.Ready() })
	}
	tm.configure(other.URL)
	tm.deleteObject()
	tm.finishRecords()
	tm.configure(tm.Cloud.URL)
}

func (tm *team) forceFinalize() {
	gate := tm.Cloud.Hold(localcloud.Create, "")
	defer gate.Release()
	tm.startSlow(gate)
	tm.Delete(tm.object())
	tm.Annotate(tm.object(), holdfastv1.ForceFinalizeAnnotation, tm.newName("force"))
	tm.AwaitGone(tm.object())
	tm.exists = false
	tm.Await("the run to stop", func() error { return harness.Unless(len(tm.Runners(tm.Worker)) == 0, "it has not") })
}

func (tm *team) deleteNamespace() {
	tm.DeleteNamespace()
	tm.AwaitNamespaceGone()
	tm.exists, tm.disbanded = false, true
}

// awaitRunAfter does something, and waits for the end of a run that had not ended before.
func (tm *team) awaitRunAfter(act func()) {
	last := func(s harness.Status) string { return fmt.Sprint(s.History[:min(1, len(s.History))]) }
	before := last(tm.AwaitStatus(tm.object(), "to have a status", func(harness.Status) bool { return true }))
	act()
	tm.AwaitStatus(tm.object(), "to end a run", func(s harness.Status) bool { return last(s) != before })
}
