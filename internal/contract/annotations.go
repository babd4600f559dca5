package contract

import "strings"

// Requests has the values of the annotations through which people steer. A value acts when it differs from the value
// last handled.
type Requests struct {
	Cancel  string `json:"cancel,omitempty"`
	Approve string `json:"approve,omitempty"`
	// ApproveInSpec is an approval that is given by a field rather than the annotation.
	ApproveInSpec string `json:"approveInSpec,omitempty"`
	// Approver and ApproverInSpec are what is known of who gave those two.
	Approver       Approver `json:"approver,omitzero"`
	ApproverInSpec Approver `json:"approverInSpec,omitzero"`
	Unlock         string   `json:"unlock,omitempty"`
	// UnlockInSpec is the id of a lock that a field says to override.
	UnlockInSpec string `json:"unlockInSpec,omitempty"`
	Resolve      string `json:"resolve,omitempty"`
	// Locks are the only locks that Unlock may override.
	Locks []string `json:"locks,omitempty"`
	// Resolutions is what Resolve asks for. It is empty if the annotation could not be parsed.
	Resolutions []Resolution `json:"resolutions,omitempty"`
}

// Resolution settles one interrupted create.
type Resolution struct {
	Resource string `json:"resource"`
	// ImportID is the cloud object to adopt. Empty discards the create.
	ImportID string `json:"importID,omitempty"`
}

// RequestToken shortens an annotation's value to the form that Requests has.
func RequestToken(value string) string {
	const limit = 128
	return strings.ToValidUTF8(Shorten(value, limit), "")
}
