package contract

import "time"

// ApprovalRoute is the way by which an approval arrived.
type ApprovalRoute string

// The routes of an approval.
const (
	ByAnnotation ApprovalRoute = "annotation"
	BySpec       ApprovalRoute = "spec"
	BySignal     ApprovalRoute = "signal"
)

// Approver is what is known of who approved a plan.
type Approver struct {
	// Name is the Kubernetes user, as the approval itself gave it. Nothing has checked it.
	Name string `json:"name,omitempty"`
	// Manager is the program that wrote the approval into the object, as the API server noted it.
	Manager string        `json:"manager,omitempty"`
	Route   ApprovalRoute `json:"route"`
	At      time.Time     `json:"at,omitzero"`
}

// String names the approver, as in "jo (unverified)", or else the way by which the approval came.
func (a Approver) String() string {
	if a.Name != "" {
		return a.Name + " (unverified)"
	}
	route := map[ApprovalRoute]string{ByAnnotation: "the annotation", BySpec: "the spec", BySignal: "a signal in Temporal"}[a.Route]
	if a.Manager != "" {
		return route + ", written with " + a.Manager
	}
	return route
}
