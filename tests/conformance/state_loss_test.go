package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
)

func awaitStall(w *harness.World, app, reason, phrase string) {
	w.AwaitStatus(app, "to stall with "+reason, func(s harness.Status) bool {
		stalled := meta.FindStatusCondition(s.Conditions, "Stalled")
		return stalled != nil && stalled.Reason == reason && strings.Contains(stalled.Message, phrase)
	})
}

func TestEmptiedStateStallsUntilItIsGivenUp(t *testing.T) {
	const app = "stack/app"
	w := harness.Shared(t)
	w.Declare(app, unit{Things: things{"a": "1"}})
	w.AwaitReady(app)

	require.NoError(t, os.WriteFile(filepath.Join(w.StateDir(w.Namespace), pulumiState), []byte("{}"), 0o600))
	w.ExcuseLoss()
	w.Revise(app, things{"a": "2"})
	awaitStall(w, app, "StateMissing", "no resources")

	w.Delete(app)
	w.AwaitStatus(app, "to fail its destroy", func(s harness.Status) bool {
		return s.History[0].Operation == "destroy" && s.History[0].Outcome == "failed"
	})
	w.Annotate(app, holdfastv1.ForceFinalizeAnnotation, "now")
	w.AwaitGone(app)
	require.Len(t, w.Orphans(), 1)
	record := w.Orphans()[0]
	w.Put(&record, func() { record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"} })
	w.Await("the record's destroy to fail", func() error {
		records := w.Orphans()
		return harness.Unless(len(records) == 1 && strings.Contains(records[0].Status.Message, "no resources"), "%+v", records)
	})
	assert.Equal(t, []string{"create a"}, w.Writes())

	w.Run("holdfast", "orphans", "forget", record.Name, "--yes")
	w.Declare(app, unit{Things: things{"b": "1"}})
	w.AwaitValue(app, "b", "1")
}

func TestDamagedStateSecretStallsUntilItIsRestored(t *testing.T) {
	const app, name = "terraform/app", "tfstate-default-app"
	w := harness.Shared(t)
	w.Declare(app, unit{Things: things{"a": "1"}})
	w.AwaitReady(app)
	good := w.SecretData(name)["tfstate"]
	store := func(data map[string][]byte) {
		secret := &corev1.Secret{ObjectMeta: w.Meta(name)}
		w.Put(secret, func() { secret.Data = data })
	}

	store(nil)
	w.Revise(app, things{"a": "2"})
	awaitStall(w, app, "StateMissing", "gone or empty")
	assert.Empty(t, w.SecretData(name), "an empty state was written in its place")

	store(map[string][]byte{"tfstate": []byte(good[:len(good)/2])})
	awaitStall(w, app, "StateUnreadable", "unexpected EOF")

	store(map[string][]byte{"tfstate": []byte(good)})
	w.AwaitValue(app, "a", "2")
	assert.Equal(t, []string{"create a", "update a"}, w.Writes())
}
