package workflows

import (
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// recordStateSummary copies the state's interrupted creates into the record, and warns of new ones.
func (m *memory) recordStateSummary(found *contract.StateSummary) {
	if found == nil {
		return
	}
	var fresh []string
	for _, create := range found.Interrupted {
		if !slices.Contains(m.Record.Interrupted, create) {
			fresh = append(fresh, create.Resource)
		}
	}
	if len(fresh) > 0 {
		m.warn(contract.ReasonInterruptedCreates,
			"These may exist in the cloud and not in the state: %s. Settle them with `holdfast resolve`.", contract.List(fresh))
	}
	m.Record.Interrupted, m.Record.StateUnread = found.Interrupted, false
	if found.Managed != "" {
		m.recordManaged(*found)
	}
}

// recordManaged records which resources the state contains. The summary must be of the record's own stack.
func (m *memory) recordManaged(found contract.StateSummary) {
	m.Record.Managed, m.Record.ManagedStale = found.Managed, false
	m.markStored(found.Managed)
	if deployed := m.Record.Deployed; deployed != nil && found.Populated && !deployed.Populated {
		amended := *deployed
		amended.Populated = true
		m.Record.Deployed = &amended
	}
}

// recordEffectOnState records what an attempt may have done to the state. That is how a state which is later found
// empty, or older, is known to be a loss.
func (m *memory) recordEffectOnState(result contract.Result, operation contract.Operation, now time.Time) {
	if m.Record.Deployed == nil || !operation.Locks() || result.ReachedNoResource && result.State == nil {
		return
	}
	mayHaveApplied := m.Record.Deploys(operation) && !result.ReachedNoResource
	if mayHaveApplied && (result.Outcome != contract.Succeeded || result.Changes.Create+result.Changes.Replace > 0) {
		m.Record.LastCreation = now
	}
	if mayHaveApplied && result.Outcome != contract.Succeeded {
		stopped := result.Outcome != contract.Failed || result.TimedOut || result.Reason == contract.ReasonOutOfMemory
		m.Record.ApplyInterrupted = m.Record.ApplyInterrupted || stopped
		m.Record.StateUnread = m.Record.StateUnread || stopped && result.State == nil
	}
	if !result.ReachedNoResource && (result.State == nil || result.State.Managed == "") {
		m.Record.ManagedStale = m.Record.Managed != ""
	}
	if result.State == nil && operation == contract.Operate && !m.Record.Operation.Action.MayEmptyState() {
		return
	}
	deployment := *m.Record.Deployed
	deployment.Populated = result.State != nil && result.State.Populated
	m.Record.Deployed = &deployment
}

// foundIn is the new value of Record.ResourcesFoundIn: the stack in which an object that has not deployed has seen
// resources.
func (m *memory) foundIn(summary *contract.StateSummary) contract.Identity {
	switch r := m.Record; {
	case m.leavingFoundResources():
		return r.ResourcesFoundIn
	case r.Deployed != nil && r.Deployed.Confirmed, summary != nil && !summary.Populated:
		return contract.Identity{}
	case summary != nil && m.hasNoStack():
		return r.Identity()
	}
	return m.Record.ResourcesFoundIn
}

// knowsManaged reports whether Record.Managed is what the state contains now.
func (m *memory) knowsManaged() bool {
	return m.Record.Managed != "" && !m.Record.ManagedStale && !m.anyLost(m.Record.Managed)
}
