package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

func TestARefusedWriteShowsAndHeals(t *testing.T) {
	w := harness.Shared(t)
	for _, prefix := range []string{"ledger-", "outputs-"} {
		lift := w.DenySecrets(prefix)
		w.Declare("app", harness.Unit{Things: things{"bucket": prefix}, Shared: holdfastv1.LifecycleSpec{FinalizeTimeout: "1s"}})
		assert.Equal(t, "Stalled", w.AwaitReason("app", "WriteRefused", prefix, harness.Denial).Type)
		lift()
		w.AwaitValue("app", "bucket", prefix)
	}

	t.Log("with no status to say so in")
	lift := w.Deny("stacks/status", fmt.Sprintf("request.namespace == %q", w.Namespace))
	w.Program("app", things{"bucket": "last"})
	w.AwaitEvent("app", "WriteRefused", harness.Denial)
	w.Await("the command to say so", func() error {
		output, _ := w.Try("holdfast", "list")
		return harness.Unless(strings.Contains(output, "WriteRefused"), "%s", output)
	})
	assert.Equal(t, "outputs-", w.Value("bucket"), "nothing runs that is not on record")
	lift()
	w.AwaitValue("app", "bucket", "last")
	w.Await("the annotation to go", func() error {
		return harness.Unless(len(w.Get("app").Annotations) == 0, "%v", w.Get("app").Annotations)
	})

	t.Log("a deletion that can neither destroy nor leave a record")
	w.DenySecrets("inputs-")
	w.LoseSecrets("app")
	lift = w.Deny("orphanrecords", fmt.Sprintf("object.spec.object.namespace == %q", w.Namespace))
	w.Delete("app")
	assert.Equal(t, "Stalled", w.AwaitReason("app", "WriteRefused", "orphan record", harness.Denial).Type)
	lift()
	assert.Contains(t, awaitOrphaned(t, w, "app", "FinalizeTimeout").Spec.Message, harness.Denial)
}

func TestHundredsOfPrerequisitesFitInAStatus(t *testing.T) {
	w := harness.Shared(t)
	var names []string
	for i := range 450 {
		names = append(names, fmt.Sprintf("a-prerequisite-with-the-long-name-that-teams-give-them-%d", i))
	}
	w.Program("app", things{"bucket": "1"})
	w.Stack("app", needs(names...))
	w.AwaitReason("app", "PrerequisiteNotSatisfied", names[0], "and 440 more")
}

func TestAWorkerThatHasLostItsRightsSaysSo(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	restore := unbind(t, w, &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: devenv.Namespace, Name: devenv.WorkerAccount}})
	w.Declare("app", harness.Unit{Things: things{"bucket": "1"}})
	w.AwaitReason("app", "WriteRefused", "forbidden", devenv.WorkerAccount)
	restore()
	w.AwaitValue("app", "bucket", "1")
}
