package contract

import "time"

// Policy has the settings that steer a lifecycle. Changing them starts no run.
type Policy struct {
	Suspend bool `json:"suspend,omitempty"`
	// Preview runs previews in place of applies.
	Preview         bool `json:"preview,omitempty"`
	DestroyOnDelete bool `json:"destroyOnDelete,omitempty"`
	// HoldOnInterruptedCreate holds applies until each interrupted create is settled. HoldDestroy holds the destroy too.
	HoldOnInterruptedCreate bool `json:"holdOnInterruptedCreate,omitempty"`
	HoldDestroy             bool `json:"holdDestroy,omitempty"`
	// ProjectIsBackend says that an identity's project is a setting of the backend, rather than the program's name.
	ProjectIsBackend bool `json:"projectIsBackend,omitempty"`
	// HasTriggerPaths says that a new revision may turn out to need no run.
	HasTriggerPaths bool `json:"hasTriggerPaths,omitempty"`

	RunTimeout time.Duration `json:"runTimeout,omitempty"`
	MaxBackoff time.Duration `json:"maxBackoff,omitempty"`
	// FirstBackoff is the wait after a first failure. Zero means the default.
	FirstBackoff time.Duration `json:"firstBackoff,omitempty"`
	// MaxFailures ends the retries of a change, though never those of a destroy. Zero means no limit.
	MaxFailures int `json:"maxFailures,omitempty"`
	// Resync runs again this long after a success. Zero means never.
	Resync time.Duration `json:"resync,omitempty"`
	// Pool names the workers that run the engine.
	Pool string `json:"pool,omitempty"`

	Approval Approval `json:"approval,omitempty"`
	// DriftInterval is the time between drift checks. Zero means none.
	DriftInterval time.Duration `json:"driftInterval,omitempty"`
	CorrectDrift  bool          `json:"correctDrift,omitempty"`
	Health        HealthPolicy  `json:"health,omitzero"`
	// PlanCorrections has a plan made before each correction of drift, as the engine may want that plan approved.
	PlanCorrections bool `json:"planCorrections,omitempty"`
	// NeedsOutputs says that something, such as a Secret or a health check's address, is made from the outputs.
	NeedsOutputs bool `json:"needsOutputs,omitempty"`
}

// Approval says which plans need a person's approval. The zero value means that no plan is made before an apply.
type Approval string

// The approval settings.
const (
	ApproveAll         Approval = "all"
	ApproveDestructive Approval = "destructive"
	// ApproveCreating needs approval for the plans that create something, and for the destructive ones.
	ApproveCreating Approval = "creating"
	// ApproveNone needs no approval, but has a plan made before the apply.
	ApproveNone Approval = "none"
)

// RequiredFor reports whether a plan with these changes needs approval.
func (a Approval) RequiredFor(changes Counts) bool {
	switch a {
	case ApproveDestructive:
		return changes.Delete+changes.Replace+changes.Forget > 0
	case ApproveCreating:
		return changes.Delete+changes.Replace+changes.Forget+changes.Create > 0
	case ApproveAll:
		return changes != Counts{}
	case ApproveNone:
	}
	return false
}

// HealthPolicy says how health is checked. The zero value checks nothing.
type HealthPolicy struct {
	// Checks names the snapshot of the checks. They are not sent inline, since an address may contain a token.
	Checks   string        `json:"checks,omitempty"`
	Interval time.Duration `json:"interval,omitempty"`
}
