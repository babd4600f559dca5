package workflows

import (
	"cmp"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// handleOlderRecord deals with a record that has replaced the workflow's own in the status, as after a restore. The
// workflow's record knows more about the cloud, so it stays, and the caller reports it again.
func (m *memory) handleOlderRecord(reply contract.Reply) {
	older, r := *reply.Older, &m.Record
	switch reply.Stored.UID {
	case "":
	case r.UID:
		m.warn(contract.ReasonRestored, "The object has gone back to an older copy.")
		if older.Fetched != nil {
			m.recordRestoredChange(older.Fetched.Change)
		}
		if reply.StateWentBack && r.LastCreation.After(older.LastCreation) {
			m.amendRestore(func(restore *contract.Restore) { restore.StateBehind = true })
		}
		// The object's annotations went back too, to values that have acted before.
		m.HandledInBackup = older.Handled
	default:
		m.inheritBackup(older)
	}
}

// recordRestoredChange records the parts of a restored change that differ from what is deployed. Each part counts by
// itself, as a git source does not go back with etcd.
func (m *memory) recordRestoredChange(restored contract.Change) {
	if m.Record.Deployed == nil {
		return
	}
	deployed := m.Record.Deployed.Change
	if restored.Inputs != deployed.Inputs {
		m.amendRestore(func(r *contract.Restore) { r.Inputs, r.Generation = restored.Inputs, restored.Generation })
	}
	if restored.Content != deployed.Content {
		m.amendRestore(func(r *contract.Restore) { r.Content = restored.Content })
	}
}

func (m *memory) amendRestore(change func(*contract.Restore)) {
	var restore contract.Restore
	if m.Record.Restore != nil {
		restore = *m.Record.Restore
	}
	change(&restore)
	if m.Record.AttemptInFlight() {
		restore.DuringRun = m.Record.Current.Name
	}
	m.Record.Restore = &restore
}

// markHandledInBackup keeps the annotations of a restored object from acting twice. They can arrive before the status
// is known to have gone back.
func (m *memory) markHandledInBackup(d contract.Desired) {
	mark := func(spent *string, value, handledThen, handledNow string) {
		if value == handledThen && value != handledNow {
			*spent = value
		}
	}
	then, now := d.Record.Handled, m.Record.Handled
	mark(&m.HandledInBackup.Cancel, d.Requests.Cancel, then.Cancel, now.Cancel)
	mark(&m.HandledInBackup.Unlock, d.Requests.Unlock, then.Unlock, now.Unlock)
	mark(&m.HandledInBackup.UnlockInSpec, d.Requests.UnlockInSpec, then.UnlockInSpec, now.UnlockInSpec)
	mark(&m.HandledInBackup.Resolve, d.Requests.Resolve, then.Resolve, now.Resolve)
}

// inheritBackup takes what a backup's status knows, when that status was restored after the workflow had started.
func (m *memory) inheritBackup(backup contract.Record) {
	r := &m.Record
	if current := r.Current; current != nil && current.Fallback != nil && current.Fallback.Deployed == nil {
		amended := *current
		amended.Fallback = &contract.Fallback{Deployed: backup.Deployed}
		r.Current = &amended
	}
	for _, ended := range slices.Backward(backup.EndedOperations) {
		m.rememberOperation(ended)
	}
	if r.Deployed == nil {
		r.Deployed, r.Restore, r.Interrupted = backup.Deployed, cmp.Or(backup.Restore, r.Restore), backup.Interrupted
		r.SucceededRevision = cmp.Or(r.SucceededRevision, backup.SucceededRevision)
	}
}

// detectRestore notices a deletion that was taken back or a generation that went down, and records the change that a
// restored object came with.
func (m *memory) detectRestore() {
	d, r := &m.Desired, &m.Record
	if d.Deletion == nil {
		m.Forced = false
		if r.Destroyed {
			m.undoDeletion() // Only a restore takes a deletion back.
		}
	}
	switch {
	case d.Deletion != nil || d.Problem != nil:
	case r.Restore != nil && r.Restore.FirstChange:
		r.Restore = &contract.Restore{
			Inputs: d.Change.Inputs, Content: d.Change.Content, Generation: d.Change.Generation, StateBehind: r.Restore.StateBehind,
		}
	case r.Restore == nil && r.Deployed != nil && d.Generation < r.Deployed.Change.Generation:
		m.recordRestoredChange(d.Change) // Only a restore lowers a generation.
	}
}

// restoreApproval says which plans need approval because of a restore, and why.
func (m *memory) restoreApproval() (needed contract.Approval, why string) {
	r := m.Record
	switch {
	case r.Restore == nil:
		return "", ""
	case r.Restore.StateBehind:
		return contract.ApproveCreating, "Its state was restored from an older copy, so what it would create may exist already."
	case r.Deployed != nil && r.Deployed.Unclaimed && r.Fetched != nil && !r.FetchedDeployedStack():
		return contract.ApproveCreating, "It was restored from a backup that had deployed the stack " + r.Deployed.Identity.String() + "."
	case r.Restore.SharesPartWith(m.Desired.Change):
		return contract.ApproveDestructive, "It was restored from a backup, which may be older than what is deployed."
	}
	return "", ""
}

// endRestore clears the doubts of a restore after a successful apply. Only a person's approval clears that of a state
// which is behind.
func (m *memory) endRestore(approved bool) {
	if restore := m.Record.Restore; restore != nil && restore.DuringRun == m.Record.Current.Name {
		return
	}
	behind := m.Record.StateIsBehind()
	m.Record.Restore = nil
	if behind && !approved {
		m.Record.Restore = &contract.Restore{StateBehind: true}
	}
}

// undoDeletion is for an object that is back after its deletion, which may have destroyed all that the record describes.
func (m *memory) undoDeletion() {
	r := &m.Record
	r.Reconciled, r.Destroyed, r.Leftovers = nil, false, ""
	m.amendRestore(func(restore *contract.Restore) { restore.FirstChange = true })
	if r.Deployed != nil && m.Desired.Policy.DestroyOnDelete {
		deployment := *r.Deployed
		deployment.Confirmed, deployment.Populated, deployment.Attempted = false, false, false
		r.Deployed = &deployment
	}
}
