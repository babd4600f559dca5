package workflows

import (
	"cmp"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// heedOlder takes in a record that has replaced the workflow's own in the status, as in a restore.
// The workflow's knows more of the cloud, so it stays, and is stored again.
func (m *memory) heedOlder(verdict contract.Reply) {
	older, r := *verdict.Older, &m.Record
	switch verdict.Stored.UID {
	case "":
	case r.UID:
		m.warn(contract.ReasonRestored, "The object has gone back to an older copy.")
		if older.Fetched != nil {
			m.suspect(older.Fetched.Change)
		}
		if verdict.StateWentBack && r.LastCreation.After(older.LastCreation) {
			m.amendRestore(func(restore *contract.Restore) { restore.StateBehind = true })
		}
		// Its annotations went back too, to values that have acted before.
		m.Spent = older.Handled
	default:
		m.inheritBackup(older)
	}
}

// suspect notes the parts of a restored change that differ from what is deployed. Each counts by itself, as a git source does not go back with etcd.
func (m *memory) suspect(restored contract.Change) {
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
	if change(&restore); m.Record.AttemptInFlight() {
		restore.DuringRun = m.Record.Current.Name
	}
	m.Record.Restore = &restore
}

// noteSpent is for the annotations of a restored object, which can arrive before its status is known to have gone back.
func (m *memory) noteSpent(d contract.Desired) {
	note := func(spent *string, value, handledThen, handledNow string) {
		if value == handledThen && value != handledNow {
			*spent = value
		}
	}
	then, now := d.Record.Handled, m.Record.Handled
	note(&m.Spent.Cancel, d.Requests.Cancel, then.Cancel, now.Cancel)
	note(&m.Spent.Unlock, d.Requests.Unlock, then.Unlock, now.Unlock)
	note(&m.Spent.Resolve, d.Requests.Resolve, then.Resolve, now.Resolve)
}

// inheritBackup takes what a backup's status knows, where that came after the workflow had started.
func (m *memory) inheritBackup(backup contract.Record) {
	r := &m.Record
	if current := r.Current; current != nil && current.Fallback != nil && current.Fallback.Deployed == nil {
		amended := *current
		amended.Fallback = &contract.Fallback{Deployed: backup.Deployed}
		r.Current = &amended
	}
	if r.Deployed == nil {
		r.Deployed, r.Restore, r.Interrupted = backup.Deployed, cmp.Or(backup.Restore, r.Restore), backup.Interrupted
		r.SucceededRevision = cmp.Or(r.SucceededRevision, backup.SucceededRevision)
	}
}

// heedRestore follows a deletion that is taken back, and notes the change that a restored object came with.
func (m *memory) heedRestore() {
	d, r := &m.Desired, &m.Record
	if d.Deletion == nil {
		if m.Forced = false; r.Destroyed {
			m.revive() // Only a restore takes a deletion back.
		}
	}
	switch {
	case d.Deletion != nil || d.Problem != nil:
	case r.Restore != nil && r.Restore.FirstChange:
		r.Restore = &contract.Restore{Inputs: d.Change.Inputs, Content: d.Change.Content, Generation: d.Change.Generation, StateBehind: r.Restore.StateBehind}
	case r.Restore == nil && r.Deployed != nil && d.Generation < r.Deployed.Change.Generation:
		m.suspect(d.Change) // Only a restore lowers a generation.
	}
}

// restoreApproval says which plans have to wait because of a restore, and why.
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

// endRestore follows an apply that succeeded. Only a person can vouch for a state that is behind.
func (m *memory) endRestore(approved bool) {
	if restore := m.Record.Restore; restore != nil && restore.DuringRun == m.Record.Current.Name {
		return
	}
	behind := m.Record.StateIsBehind()
	if m.Record.Restore = nil; behind && !approved {
		m.Record.Restore = &contract.Restore{StateBehind: true}
	}
}

// revive is for an object that is back after its deletion, which may have destroyed all that its record tells of.
func (m *memory) revive() {
	r := &m.Record
	r.Reconciled, r.Destroyed, r.Leftovers = nil, false, ""
	m.amendRestore(func(restore *contract.Restore) { restore.FirstChange = true })
	if r.Deployed != nil && m.Desired.Policy.DestroyOnDelete {
		deployment := *r.Deployed
		deployment.Confirmed, deployment.Populated, deployment.Attempted = false, false, false
		r.Deployed = &deployment
	}
}

// lost reports whether any of the snapshots is known to be gone.
func (m *memory) lost(snapshots ...string) bool {
	return slices.ContainsFunc(snapshots, func(name string) bool { return slices.Contains(m.Desired.Lost, name) })
}

// found notes that a worker has just stored the snapshots, which the controller may be slow to see.
func (m *memory) found(snapshots ...string) {
	m.Desired.Lost = slices.DeleteFunc(slices.Clone(m.Desired.Lost), func(name string) bool { return slices.Contains(snapshots, name) })
}
