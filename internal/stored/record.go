package stored

import (
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// Record decodes an object's record of any format up to this release's. It fills in what it can of one that it refuses.
func Record(text []byte) (contract.Record, error) {
	var anyFormat struct {
		contract.Record

		// Heard is of format 1, and has no successor.
		Heard string `json:"heard"`
	}
	err := DecodeVersioned(text, &anyFormat, &anyFormat.Format, contract.RecordFormat)
	record := anyFormat.Record
	if record.Format <= 1 {
		record.Readiness = standingOf(record.Status)
		inferPopulation(&record)
	}
	return record, err
}

// standingOf reads from a status of format 1 what that format had no field for.
func standingOf(status contract.Status) contract.Readiness {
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

// inferPopulation stands in for the survey that a record of format 1 lacks.
func inferPopulation(r *contract.Record) {
	if r.Deployed == nil || r.Reconciled == nil || r.Current != nil || !leftResources(r.History) {
		return
	}
	deployment := *r.Deployed
	deployment.Populated = true
	r.Deployed = &deployment
}

// leftResources reports whether the latest runs prove that the state holds a resource: an apply
// made or changed one, and all since were of the same spec and revision and changed nothing.
// Format 1 has the counts only in a run's message, whose wording went out of use with it and so cannot change.
func leftResources(history []contract.Run) bool {
	for _, run := range history {
		if run.Operation != contract.Apply || run.Outcome != contract.Succeeded || run.Generation != history[0].Generation || run.Revision != history[0].Revision {
			return false
		}
		var changes contract.Counts
		if _, err := fmt.Sscanf(run.Message, "create %d, update %d, replace %d", &changes.Create, &changes.Update, &changes.Replace); err == nil {
			return changes != contract.Counts{}
		}
	}
	return false
}
