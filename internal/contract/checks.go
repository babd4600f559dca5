package contract

import (
	"fmt"
	"slices"
	"strings"
)

// Drift is what the last drift check found.
type Drift struct {
	Count int `json:"count,omitempty"`
	// Resources names the first few resources that have drifted.
	Resources []string `json:"resources,omitempty"`
	// Unchecked says which resources the check could not read, if it could read others.
	Unchecked string `json:"unchecked,omitempty"`
	// Error says why the check could not tell.
	Error string `json:"error,omitempty"`
}

// Equal reports whether two checks found the same.
func (d Drift) Equal(other Drift) bool {
	return d.Count == other.Count && d.Error == other.Error && d.Unchecked == other.Unchecked && slices.Equal(d.Resources, other.Resources)
}

// FoundNews reports whether a drift check found drift, or failed, in another way than the check before it. Only then is
// the check a run, so that a stack which stays as it is causes no writes.
func (r RunRequest) FoundNews(result Result) bool {
	var found Drift
	switch {
	case result.Outcome == Succeeded && result.Drift != nil && result.Drift.Count > 0:
		found = *result.Drift
	case result.Outcome == Failed && result.Reason != ReasonWriteRefused:
		found.Error = result.Message
	default:
		return false
	}
	return r.KnownDrift == nil || !r.KnownDrift.Equal(found)
}

func (d Drift) String() string {
	named := strings.Join(d.Resources, ", ")
	if more := d.Count - len(d.Resources); more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	return "The cloud differs from the state in: " + named + "."
}

// Health is what the last health checks found.
type Health struct {
	// Checks is the HealthPolicy.Checks that was run.
	Checks string `json:"checks"`
	// Failure is empty if all passed.
	Failure string `json:"failure,omitempty"`
	// Persistent says that the checks have failed several times in a row.
	Persistent bool `json:"persistent,omitempty"`
}
