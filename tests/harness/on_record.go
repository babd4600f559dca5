package harness

import (
	"encoding/json"
	"fmt"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// AwaitAllOnRecord waits until the archive has every run that the audit has seen begin, and that is no longer under way.
func (w *World) AwaitAllOnRecord() {
	w.t.Helper()
	w.Await("every run to be in the archive", func() error {
		missing := w.audit.PastRuns(w.Namespace)
		said, err := w.Command("holdfast", "history", "--admin", "--limit=0", "--output=json").Output()
		if err != nil {
			return err
		}
		var history struct{ Items []holdfastv1.Run }
		if err := json.Unmarshal(said, &history); err != nil {
			return fmt.Errorf("%w in %s", err, said)
		}
		missing = slices.DeleteFunc(missing, func(name string) bool {
			return slices.ContainsFunc(history.Items, func(run holdfastv1.Run) bool { return run.Name == name })
		})
		return Unless(len(missing) == 0, "it lacks %v", missing)
	})
}
