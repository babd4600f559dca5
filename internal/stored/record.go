package stored

import (
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// Record decodes an object's record of any format up to this release's, and migrates it. Even with an error, it
// returns as much of the record as it could decode.
func Record(text []byte) (contract.Record, error) {
	var anyFormat struct {
		contract.Record

		// Heard exists only in format 1. It is accepted and dropped.
		Heard string `json:"heard"`
	}
	err := DecodeVersioned(text, &anyFormat, &anyFormat.Format, contract.RecordFormat)
	record := anyFormat.Record
	if record.Format <= 1 {
		record.Readiness = readinessOf(record.Status)
		inferPopulated(&record)
	}
	// A plan with no fingerprint has an id that this release cannot arrive at, so it is made again. An apply that has begun
	// keeps its plan, as its result may be waiting in the ledger.
	if plan := record.Plan; plan != nil && plan.Fingerprint == "" && !plan.Begun {
		record.Plan = nil
	}
	return record, err
}

// readinessOf derives the Readiness, which format 1 has no field for, from the status.
func readinessOf(status contract.Status) contract.Readiness {
	switch {
	case status.Phase == contract.PhaseReady, status.Reason == contract.ReasonHeldForRollout:
		return contract.Idle
	case status.Reason == contract.ReasonHandingOver:
		return contract.HandingOver
	case status.Phase == contract.PhaseStalled:
		return contract.Stuck
	case status.Phase == contract.PhaseWaiting:
		return contract.Waiting
	}
	return contract.Working
}

// inferPopulated sets Deployed.Populated from the history, since format 1 did not note what a state contains.
func inferPopulated(r *contract.Record) {
	if r.Deployed == nil || r.Reconciled == nil || r.Current != nil || !historyProvesResources(r.History) {
		return
	}
	deployment := *r.Deployed
	deployment.Populated = true
	r.Deployed = &deployment
}

// historyProvesResources reports whether the latest runs prove that the state contains a resource: an apply made or
// changed one, and all later runs were of the same spec and revision and changed nothing. Format 1 has the counts only
// in a run's message. No later format uses that wording, so it cannot change.
func historyProvesResources(history []contract.Run) bool {
	for _, run := range history {
		applied := run.Operation == contract.Apply && run.Outcome == contract.Succeeded
		sameChange := run.Generation == history[0].Generation && run.Revision == history[0].Revision
		if !applied || !sameChange {
			return false
		}
		var changes contract.Counts
		_, err := fmt.Sscanf(run.Message, "create %d, update %d, replace %d", &changes.Create, &changes.Update, &changes.Replace)
		if err == nil {
			return changes != contract.Counts{}
		}
	}
	return false
}
