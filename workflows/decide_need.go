package workflows

import (
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

func (m *memory) needsFetch() bool {
	fetched := m.Record.Fetched
	return m.Refetch || fetched == nil || fetched.Change != m.Desired.Change || m.anyLost(fetched.DestroyFiles, fetched.ArtifactSnapshot)
}

// fetchedNeedsNoRun is Record.UpToDate for what was fetched, with two things that only a fetch can tell: that the
// change names the deployed stack, and that a new revision changes nothing under the trigger paths.
func (m *memory) fetchedNeedsNoRun() bool {
	r := m.Record
	if r.Fetched == nil || !m.Desired.Policy.Preview && !r.FetchedDeployedStack() {
		return false
	}
	if r.UpToDate(r.Fetched.Change) {
		return true
	}
	digest := r.Fetched.TriggerPathsDigest
	return m.differsOnlyInSource(r.Fetched.Change) && digest != "" && digest == r.Reconciled.TriggerPathsDigest
}

// mayNeedNoRun reports, before a fetch, whether fetchedNeedsNoRun could be true after it.
func (m *memory) mayNeedNoRun() bool {
	d := m.Desired
	return m.Record.UpToDate(d.Change) || d.Policy.HasTriggerPaths && m.differsOnlyInSource(d.Change)
}

// differsOnlyInSource reports whether the change has the inputs of the reconciled change.
func (m *memory) differsOnlyInSource(change contract.Change) bool {
	return m.Record.Reconciled != nil && m.Record.Reconciled.Change.SameInputs(change)
}

// canAdopt reports whether the record lags behind a change that needs no run, or
// lacks the snapshots of what another operator deployed.
func (m *memory) canAdopt() bool {
	r := m.Record
	if m.fetchedNeedsNoRun() && r.Reconciled.Change != r.Fetched.Change {
		return true
	}
	if m.Desired.Policy.Preview || r.Deployed == nil || !r.Deployed.Identity.CouldBe(r.Fetched.Identity) {
		return false
	}
	lacksSnapshots := r.Deployed.Change.Inputs == ""
	hasLostSome := m.anyLost(r.Deployed.Snapshots()...) && r.Deployed.Fetched != *r.Fetched
	return lacksSnapshots || m.fetchedNeedsNoRun() && (hasLostSome || !slices.Equal(r.Deployed.Prerequisites, m.prerequisites()))
}

// causeToRun says why a run is needed. It is empty if none is.
func (m *memory) causeToRun(now time.Time) string {
	r, change, last := m.Record, m.Desired.Change, m.Record.LastOwnRun()
	lacksOutputs := r.Outputs == "" && !r.OutputsLost || m.anyLost(r.Outputs)
	switch {
	case m.fetchedNeedsNoRun() && m.correctingDrift():
		return "drift was found"
	case m.fetchedNeedsNoRun() && m.Desired.Policy.NeedsOutputs && !m.Desired.Policy.Preview && lacksOutputs:
		return "its outputs are needed, and none are on record"
	case m.fetchedNeedsNoRun():
		if due := m.resyncAt(); due.IsZero() || now.Before(due) {
			return ""
		}
		return "the resync period has passed"
	case m.setback() != nil:
		return "the last attempt did not succeed"
	case r.Reconciled == nil && last.Name == "":
		return "it has not run before"
	case r.Reconciled != nil && r.Reconciled.Change.Request != change.Request:
		return "a run was requested"
	case r.Reconciled != nil && r.Reconciled.Change.Revision != change.Revision:
		return "the source has a new revision"
	}
	if operated := r.LastRun(); r.Reconciled == nil && operated.Operation == contract.Operate && last.Outcome == contract.Succeeded {
		if len(r.History) > 1 && r.History[1].Operation == contract.Operate {
			return "one of the last StackOperations has left it not up to date"
		}
		return "the StackOperation " + operated.StackOperation + " has left it not up to date"
	}
	if last.Name != "" && last.Request != change.Request {
		return "a run was requested"
	}
	if r.Reconciled == nil && last.Outcome == contract.Succeeded && r.Current == nil {
		return "a check found that it is no longer as deployed"
	}
	return "its inputs have changed"
}

func (m *memory) resyncAt() time.Time {
	if m.Desired.Policy.Resync == 0 {
		return time.Time{}
	}
	return m.Record.Reconciled.RanAt.Add(m.Desired.Policy.Resync)
}
