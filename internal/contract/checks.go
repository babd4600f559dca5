package contract

import (
	"fmt"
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
