package v1alpha1

// Annotations through which people steer an object. Each new value acts once.
const (
	// CancelAnnotation stops the run in flight.
	CancelAnnotation = "holdfast.dev/cancel"
	// ForceFinalizeAnnotation finalizes an object that is being deleted without
	// waiting for its destroy. A value set before the deletion began is ignored.
	ForceFinalizeAnnotation = "holdfast.dev/force-finalize"
	// ApproveAnnotation approves the pending plan. Its value is the plan's whole id.
	ApproveAnnotation = "holdfast.dev/approve"
	// ApprovedByAnnotation names who gave an approval, for the run's record. Its value is the plan's id, a space and the
	// name. Nothing checks the name.
	ApprovedByAnnotation = "holdfast.dev/approved-by"
	// UnlockAnnotation overrides a lock. Its value is an UnlockRequest as JSON. Any
	// other value stands for the lock that the object's condition names at the time.
	UnlockAnnotation = "holdfast.dev/unlock"
	// ResolveAnnotation settles interrupted creates. Its value is a
	// ResolveRequest as JSON.
	ResolveAnnotation = "holdfast.dev/resolve"
	// DestroyRevisionAnnotation lets the destroy of an object whose deployed source is
	// not wholly retained use the source's present revision. Its value is that revision.
	DestroyRevisionAnnotation = "holdfast.dev/destroy-revision"
	// DestroyInputsAnnotation, with the value CurrentInputs, makes a destroy read all of its Secrets and ConfigMaps
	// again, and go ahead even if some resources are not found with them. It is for an object whose deletion has
	// begun, or for an OrphanRecord.
	DestroyInputsAnnotation = "holdfast.dev/destroy-inputs"
	// TakeOverAnnotation lets an object take over a stack that another namespace had. Its value is that namespace.
	TakeOverAnnotation = "holdfast.dev/take-over"
	// DestroyAnnotation, on an OrphanRecord, finishes the destroy.
	DestroyAnnotation = "holdfast.dev/destroy"
)

// CurrentInputs is the value of DestroyInputsAnnotation.
const CurrentInputs = "current"

// WriteRefusedAnnotation is set by the controller, and says why it cannot write the object's status.
const WriteRefusedAnnotation = "holdfast.dev/write-refused"

// BindingAnnotation is set by the controller on a StackOperation. It says which object the operation is for and whether it
// has ended, for a backup that lacks the status.
const BindingAnnotation = "holdfast.dev/binding"

// UnlockRequest is the value of the unlock annotation.
//
// +kubebuilder:object:generate=false
type UnlockRequest struct {
	// RequestedAt tells a request from an earlier one with the same content.
	RequestedAt string `json:"requestedAt,omitempty"`
	// Locks are the ids of the locks to override.
	Locks []string `json:"locks"`
}

// ResolveRequest is the value of the resolve annotation.
//
// +kubebuilder:object:generate=false
type ResolveRequest struct {
	// RequestedAt tells a request from an earlier one with the same content.
	RequestedAt string `json:"requestedAt,omitempty"`
	// Import maps a resource to the id of the cloud object that it should adopt.
	Import map[string]string `json:"import,omitempty"`
	// Discard lists resources that do not exist in the cloud, or were removed by hand.
	Discard []string `json:"discard,omitempty"`
}
