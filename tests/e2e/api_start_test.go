package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// outlastUnreadRules checks that nothing fails while the API server forbids everything, as one does that
// has not read its RBAC rules. At a start that lasts for milliseconds, so the rules are taken away instead.
func outlastUnreadRules(t *testing.T, w *harness.World) {
	t.Helper()
	awaitRight := func(what string, want bool) {
		w.Await("the worker's right to "+what+" to change", func() error { return harness.Unless(workerMay(w, what) == want, "it has not") })
	}
	ending := holdRuns(w, map[string]localcloud.Op{"ending": localcloud.Create})["ending"]

	require.True(t, workerMay(w, "/readyz"))
	restoreDefaults := unbind(w, "clusterrolebinding/system:discovery", "clusterrolebinding/system:public-info-viewer")
	awaitRight("/readyz", false)
	restoreOwn := unbind(w, "clusterrolebinding/"+devenv.ControllerAccount, "rolebinding/"+devenv.ControllerAccount, "rolebinding/"+devenv.WorkerAccount)
	awaitRight("secrets", false)

	ending.gate.Release()
	deployed := startStacks(w, "new")
	for _, process := range []string{"worker", "controller"} {
		w.AwaitLog(process, "the API server is starting")
	}

	restoreOwn()
	awaitRight("secrets", true)
	restoreDefaults()
	ending.awaitCompleted(t, w)
	deployed()
	assertNoFailure(t, w.AwaitRuns("new", 1))
}

// unbind empties RBAC bindings of the cluster or the operator's namespace, and returns what fills them again.
func unbind(w *harness.World, bindings ...string) (restore func()) {
	patch := func(binding, subjects string) {
		w.Run("kubectl", "patch", "-n", devenv.Namespace, binding, "--type=merge", "-p", `{"subjects":`+subjects+`}`)
	}
	subjects := map[string]string{}
	for _, binding := range bindings {
		subjects[binding] = w.Run("kubectl", "get", "-n", devenv.Namespace, binding, "-o", "jsonpath={.subjects}")
		patch(binding, "null")
	}
	return func() {
		for _, binding := range bindings {
			patch(binding, subjects[binding])
		}
	}
}

// workerMay reports whether the worker may get a path, or a resource of the operator's namespace.
func workerMay(w *harness.World, what string) bool {
	_, err := w.Try("kubectl", "auth", "can-i", "get", what, "-n", devenv.Namespace, "--as=system:serviceaccount:"+devenv.Namespace+":"+devenv.WorkerAccount)
	return err == nil
}
