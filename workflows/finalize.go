package workflows

import (
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// finalize has the controller remove the object's finalizer, after writing an orphan record of anything that is left
// behind.
func (l *lifecycle) finalize(ctx workflow.Context, next step) {
	l.Record.Generation = l.Desired.Generation
	var events []contract.Event
	if next.cause != "" {
		events = []contract.Event{{Reason: contract.ReasonHandingOver, Message: next.cause}}
	}
	request := contract.FinalizeRequest{Report: l.reportIfGranted(events...), Desired: l.Desired.Digest, Orphan: next.orphan}
	reply := sendRecord(ctx, l, contract.FinalizeActivity, "Remove the finalizer", request)
	if reply.Granted {
		l.Desired.Gone, l.Record.Current, l.EndedRuns = true, nil, nil // The controller has recorded them.
		return
	}
	l.handleRefusal(ctx, reply, contract.Identity{})
}
