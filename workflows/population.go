package workflows

import (
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// inferPopulation stands in for the survey that a record of release 0.1.0 lacks.
func inferPopulation(r *contract.Record) {
	if r.Deployed == nil || r.Deployed.Populated || r.Settled == nil || r.Current != nil || !leftResources(r.History) {
		return
	}
	deployment := *r.Deployed
	deployment.Populated = true
	r.Deployed = &deployment
}

// leftResources reports whether the latest runs prove that the state holds a resource: an apply
// made or changed one, and all since were of the same spec and revision and changed nothing.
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
