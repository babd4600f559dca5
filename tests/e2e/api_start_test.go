package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// outlastUnreadRules checks that a run does not fail, and that the controller waits too, while the API server forbids everything,
// as one does that has not read its RBAC rules. In a real start that lasts only milliseconds, so the rules are taken away instead.
func outlastUnreadRules(t *testing.T, w *harness.World) {
	t.Helper()
	const waiting = "Waiting for the API server to read its RBAC rules"
	ending := holdRuns(w, map[string]localcloud.Op{"ending": localcloud.Create})["ending"]
	withoutRules(t, w, devenv.WorkerAccount, func() {
		ending.gate.Release()
		// The key is read to store the outputs. That is the request whose refusal would fail the run.
		w.AwaitLog("worker", waiting, snapshot.KeySecret)
	})
	ending.awaitCompleted(t, w)

	withoutRules(t, w, devenv.ControllerAccount, func() {
		w.Delete("ending")
		w.AwaitLog("controller", waiting)
	})
	w.AwaitNoTrace("ending")
	require.Empty(t, w.Names())
}

// withoutRules forbids an account everything while act runs.
func withoutRules(t *testing.T, w *harness.World, account string, act func()) {
	t.Helper()
	awaitRight := func(right authorizationv1.SubjectAccessReviewSpec, want bool) {
		right.User, right.Groups = "system:serviceaccount:"+devenv.Namespace+":"+account, []string{"system:authenticated"}
		w.Await("a change to the rights of "+account, func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: right}
			require.NoError(t, w.Client.Create(t.Context(), review))
			return harness.Unless(review.Status.Allowed == want, "%s", &review.Status)
		})
	}
	readyz := authorizationv1.SubjectAccessReviewSpec{NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: "/readyz"}}
	snapshots := authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: devenv.Namespace}}
	clusterWide := func(name string) client.Object {
		return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}

	restoreDefaults := unbind(t, w, clusterWide("system:discovery"), clusterWide("system:public-info-viewer"))
	awaitRight(readyz, false)
	restoreOwn := unbind(t, w, clusterWide(account), &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: devenv.Namespace, Name: account}})
	awaitRight(snapshots, false)

	act()

	restoreOwn()
	awaitRight(snapshots, true)
	restoreDefaults()
	awaitRight(readyz, true)
}

// unbind empties RBAC bindings, and returns what fills them again.
func unbind(t *testing.T, w *harness.World, bindings ...client.Object) (restore func()) {
	t.Helper()
	patches := make([][]byte, len(bindings))
	for i, binding := range bindings {
		require.NoError(t, w.Client.Get(t.Context(), client.ObjectKeyFromObject(binding), binding))
		binding.SetResourceVersion("")
		var err error
		patches[i], err = json.Marshal(binding)
		require.NoError(t, err)
		require.NoError(t, w.Client.Patch(t.Context(), binding, client.RawPatch(types.MergePatchType, []byte(`{"subjects":null}`))))
	}
	return func() {
		for i, binding := range bindings {
			require.NoError(t, w.Client.Patch(t.Context(), binding, client.RawPatch(types.MergePatchType, patches[i])))
		}
	}
}
