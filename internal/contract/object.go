package contract

import "strings"

// maxWorkflowID is the width of the id column in Temporal's SQL schemas.
const maxWorkflowID = 255

// ObjectRef names one object. The UID tells it from earlier objects of the same name.
type ObjectRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
}

func (r ObjectRef) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// WorkflowID is the id of the object's workflow.
func (r ObjectRef) WorkflowID() string {
	return Shorten(strings.ToLower(r.Kind)+"/"+r.Namespace+"/"+r.Name, maxWorkflowID)
}

// WithoutUID names whichever object has the name, now or later.
func (r ObjectRef) WithoutUID() ObjectRef {
	r.UID = ""
	return r
}
