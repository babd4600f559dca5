package harness

import (
	"strings"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
)

// RunLog is what Kubernetes keeps of one run.
type RunLog struct {
	Text     string
	Attempts []runrecord.Attempt
}

// RunLog waits until the run's last attempt has ended in its RunLogs, and reads them.
func (w *World) RunLog(run string) RunLog {
	w.t.Helper()
	var found *runlog.Log
	w.Await("the log of "+run, func() error {
		var chunks holdfastv1.RunLogList
		if err := w.Client.List(w.t.Context(), &chunks, client.InNamespace(w.Namespace)); err != nil {
			return err
		}
		for _, log := range runlog.Join(chunks.Items...) {
			if log.Name == run && log.Outcome() != "" {
				found = log
			}
		}
		return Unless(found != nil, "none of %d chunks ends it", len(chunks.Items))
	})
	var text strings.Builder
	require.NoError(w.t, found.Read(&runlog.Cursor{}, func(entry runlog.Entry) error {
		if entry.Type == runlog.Line {
			text.WriteString(entry.Text + "\n")
		}
		return nil
	}))
	attempts, _ := found.Records()
	return RunLog{Text: text.String(), Attempts: attempts}
}
