package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// digestDue is when the trigger paths of a held change are to be digested. It is zero if there is no need.
func (m *memory) digestDue() time.Time {
	source, known := m.Desired.Promotion.Digest.Source, m.Record.HeldFiles
	if source == "" || known != nil && known.Source == source && known.TriggerPathsDigest != "" {
		return time.Time{}
	}
	return m.DigestRetry.due(source)
}

// digestHeld answers Promotion.Digest.
func (l *lifecycle) digestHeld(ctx workflow.Context, next step) {
	result, ended := l.whileWaiting(ctx, next, func(ctx workflow.Context) *dispatch.Pending {
		d := l.Desired
		request := contract.FetchRequest{Object: d.Object, Change: d.Promotion.Digest, DigestOnly: true}
		task := dispatch.FetchTask(d.Policy.Pool, request, "The trigger paths"+atRevision(request.Change.Revision))
		return dispatch.Start(ctx, task, &l.WarmWorker)
	})
	if !ended {
		return
	}
	change := l.Desired.Promotion.Digest
	files := contract.HeldFiles{Source: change.Source}
	if result.Outcome == contract.Succeeded {
		files.TriggerPathsDigest = result.Fetched.TriggerPathsDigest
	}
	if known := l.Record.HeldFiles; result.Outcome == contract.Failed && (known == nil || *known != files) {
		l.warn(result.Reason, "Cannot read the trigger paths%s. %s", atRevision(change.Revision), result.Message)
	}
	l.Record.HeldFiles = &files
	if files.TriggerPathsDigest == "" {
		l.DigestRetry.putOff(change.Source, firstRetry, workflow.Now(ctx))
	}
}
