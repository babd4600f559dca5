package runlog

import (
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/runrecord"
)

// WithAtMost returns an attempt's record with at most n resources. Those whose work did not succeed are left out last.
func WithAtMost(record runrecord.Attempt, n int) runrecord.Attempt {
	if len(record.Resources) > n {
		record.Resources = keepResources(record.Resources, n)
	}
	return record
}

// EndOf says how an attempt ended, for a chunk that answers a query. Its record has no steps and no resources.
func EndOf(record runrecord.Attempt) holdfastv1.RunLogAttempt {
	record.Steps, record.Resources, record.Versions = nil, nil, nil
	encoded, _ := encodeRecord(record)
	return holdfastv1.RunLogAttempt{StartedAt: record.StartedAt.UnixMilli(), Outcome: string(record.Outcome), Record: encoded}
}
