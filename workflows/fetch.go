package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// quickFetch is how long a fetch may take without being worth a write of the status.
const quickFetch = 3 * time.Second

// fetch has a worker get the desired change's source. A fetch writes to no backend, so it is simply dropped if the
// object changes, and a dead host delays no deletion.
func (l *lifecycle) fetch(ctx workflow.Context, next step) {
	asked, request := l.Desired, l.fetchRequest()

	fetchCtx, drop := workflow.WithCancel(ctx)
	defer drop()
	task := dispatch.FetchTask(asked.Policy.Pool, request, "The source"+atRevision(asked.Change.Revision))
	pending := dispatch.Start(fetchCtx, task, &l.WarmWorker)

	if next.status.Phase != "" {
		l.awaitUntil(ctx, workflow.Now(ctx).Add(quickFetch), "Before showing the fetch", func() bool { return pending.Ended || l.signalled })
		// A status is stored as describing the newest desired state, so this status is dropped if that state has changed.
		if !pending.Ended && l.Desired.Change == asked.Change && l.Desired.Promotion == asked.Promotion {
			l.showTask(ctx, pending, next)
		}
	}
	// Even a fetch that is not worth a status shows a wait for its pod, and then its own progress.
	busy := step{status: l.fetchingStatus()}
	for ended := false; !ended; ended = pending.Ended {
		l.awaitTask(ctx, pending, busy)
		l.signalled = false
		latest := l.Desired
		if latest.Gone || l.forced() || latest.Generation != asked.Generation || latest.Change != asked.Change {
			return
		}
		if l.takeCancel() {
			l.concludeFetch(asked.Change, contract.Result{Outcome: contract.Cancelled}, workflow.Now(ctx))
			return
		}
	}
	l.concludeFetch(asked.Change, pending.Result, workflow.Now(ctx))
}

func (m *memory) fetchRequest() contract.FetchRequest {
	request := contract.FetchRequest{Object: m.Desired.Object, Change: m.Desired.Change, ForDestroy: m.Desired.Deletion != nil}
	if deployed := m.Record.Deployed; deployed != nil {
		request.Known, request.Runtime = &deployed.Identity, deployed.Runtime
		request.DeployedAnnotated = request.ForDestroy && deployed.AccountAnnotated
	}
	return request
}

func (m *memory) concludeFetch(change contract.Change, result contract.Result, now time.Time) {
	m.emit(result.Events...)
	m.Record.Site = cmp.Or(result.Site, m.Record.Site)
	if result.Outcome != contract.Succeeded {
		result = withReason(result, "")
		if result.Outcome == contract.Failed {
			m.emit(eventOf(result, "", true))
		}
		m.recordSetback(change, "", result, now)
		if result.Outcome == contract.Cancelled && m.Record.Operation != nil {
			m.cancelOperation(now)
		}
		return
	}
	m.Record.Fetched, m.Refetch = result.Fetched, false
	m.markStored(result.Fetched.Snapshots()...)
	// The trouble with the source is over, but the count of failed runs goes on.
	if s := m.Record.Setback; s != nil && s.Operation == "" && m.Record.LastOwnRun().Outcome != contract.Failed {
		m.Record.Setback = nil
	}
}
