package contract

import "time"

// Orphan describes what the object would leave if it were released now. It is
// nil if nothing is owed: no destroy was asked for, nothing was ever deployed, or
// all of it is destroyed. useFetched gives it the snapshots that were last fetched, to be able
// to finish the job where the deployment's own are lost, as after a migration, or are not enough.
func (r Record) Orphan(policy Policy, useFetched bool, reason Reason, message string) *Orphan {
	if !policy.DestroyOnDelete || r.Deployed == nil || r.Destroyed && len(r.Interrupted) == 0 && r.Leftovers == "" && !r.StateIsBehind() {
		return nil
	}
	switch {
	case r.Leftovers != "":
		reason, message = ReasonOutsideTargets, r.Leftovers
	case r.Destroyed && r.StateIsBehind():
		reason, message = ReasonStateBehind, "All that was in the state is destroyed, but the state had been restored from an older copy, and lacked what was created after that."
	case r.Destroyed:
		reason, message = ReasonInterruptedCreates, "All that was in the state is destroyed, but interrupted creates may have left more."
	}
	if r.Setback != nil && r.Setback.Operation == Destroy && r.Setback.Message != "" {
		message += " The last attempt to destroy: " + r.Setback.Message
	}
	deployment := *r.Deployed
	if useFetched && r.FetchedDeployedStack() {
		deployment.Fetched = *r.Fetched
	}
	return &Orphan{Reason: reason, Message: message, Deployment: deployment, Interrupted: r.Interrupted, StateBehind: r.StateIsBehind()}
}

// FetchedDeployedStack reports whether what was last fetched names the stack that
// was deployed. After an edit that has not run yet, it may name anyone's.
func (r Record) FetchedDeployedStack() bool {
	return r.Deployed != nil && r.Fetched != nil && r.Deployed.Identity.Admits(r.Fetched.Identity)
}

// Orphan is a deployment that is being left behind.
type Orphan struct {
	Reason      Reason              `json:"reason"`
	Message     string              `json:"message"`
	Deployment  Deployment          `json:"deployment"`
	Interrupted []InterruptedCreate `json:"interrupted,omitempty"`
	// StateBehind says that the state may lack some of the resources.
	StateBehind bool `json:"stateBehind,omitempty"`
}

// OrphanFormat is the version of OrphanDeployment that this release writes.
const OrphanFormat = 2

// OrphanDeployment is an OrphanRecord's spec.deployment.
type OrphanDeployment struct {
	Deployment

	Format     int           `json:"format"`
	RunTimeout time.Duration `json:"runTimeout,omitempty"`
	// StateBehind is the Orphan's.
	StateBehind bool `json:"stateBehind,omitempty"`
}
