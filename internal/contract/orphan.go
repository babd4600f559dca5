package contract

import (
	"cmp"
	"time"
)

// Orphan describes what the object would leave behind if it were finalized now. It is nil if no orphan record is
// needed: all is destroyed, or there never was anything, or the object asks for no destroy and its state has all that
// it made.
//
// useFetched gives the orphan the snapshots that were last fetched. A later destroy needs those where the deployment's
// own are lost, as after a migration, or are not enough.
func (r Record) Orphan(policy Policy, useFetched bool, reason Reason, message string) *Orphan {
	inFlight := r.Deployed != nil && (r.StateUnread || r.AttemptInFlight() && r.Deploys(r.Current.Operation))
	switch {
	case r.Deployed == nil:
		return r.neverApplied(policy)
	case !policy.DestroyOnDelete && len(r.Interrupted) == 0 && !inFlight:
		return nil
	case !policy.DestroyOnDelete:
		return &Orphan{
			Reason:     ReasonInterruptedCreates,
			Message:    "It asked for no destroy, but a run that was cut short may have made resources that its state lacks.",
			Deployment: r.Deployed.WithoutSnapshots(), Interrupted: r.Interrupted, NoDestroy: true, InFlight: inFlight,
		}
	case r.Leftovers != "":
		reason, message = ReasonOutsideTargets, r.Leftovers
	case r.Destroyed && r.StateIsBehind():
		reason = ReasonStateBehind
		message = "All that was in the state is destroyed, but the state had been restored from an older copy, " +
			"and lacked what was created after that."
	case r.Destroyed && len(r.Interrupted) == 0:
		return nil
	case r.Destroyed:
		reason, message = ReasonInterruptedCreates, "All that was in the state is destroyed, but interrupted creates may have left more."
	}
	if s := r.Setback; s != nil && s.Operation == Destroy && cmp.Or(s.LastFailure, s.Message) != "" {
		message += " The last attempt to destroy: " + cmp.Or(s.LastFailure, s.Message)
	}
	deployment := *r.Deployed
	if useFetched && r.FetchedDeployedStack() {
		deployment.Fetched = *r.Fetched
	}
	return &Orphan{
		Reason: reason, Message: message, Deployment: deployment,
		Interrupted: r.Interrupted, StateBehind: r.StateIsBehind(), InFlight: inFlight,
	}
}

// neverApplied is the orphan of an object that found resources in its state, and was deleted before it took them over.
func (r Record) neverApplied(policy Policy) *Orphan {
	if !policy.DestroyOnDelete || policy.Preview || !r.FoundResources() {
		return nil
	}
	return &Orphan{
		Reason:      ReasonNeverApplied,
		Message:     "Its state holds resources, but it was deleted before it had applied anything, so they may be someone else's.",
		Deployment:  Deployment{Fetched: *r.Fetched, Confirmed: true, Populated: true, Unclaimed: true, Pool: policy.Pool},
		Interrupted: r.Interrupted,
	}
}

// Orphan is a deployment that is being left behind.
type Orphan struct {
	Reason      Reason              `json:"reason"`
	Message     string              `json:"message"`
	Deployment  Deployment          `json:"deployment"`
	Interrupted []InterruptedCreate `json:"interrupted,omitempty"`
	// StateBehind says that the state may lack some of the resources.
	StateBehind bool `json:"stateBehind,omitempty"`
	// NoDestroy says that the object asked for the resources to be kept.
	NoDestroy bool `json:"noDestroy,omitempty"`
	// InFlight says that the result of the last apply is not known, so Interrupted may lack creates.
	InFlight bool `json:"inFlight,omitempty"`
}

// OrphanFormat is the version of OrphanDeployment that this release writes.
const OrphanFormat = 2

// OrphanDeployment is an OrphanRecord's spec.deployment.
type OrphanDeployment struct {
	Deployment

	Format     int           `json:"format"`
	RunTimeout time.Duration `json:"runTimeout,omitempty"`
	// These mean the same as in an Orphan.
	StateBehind bool `json:"stateBehind,omitempty"`
	NoDestroy   bool `json:"noDestroy,omitempty"`
	InFlight    bool `json:"inFlight,omitempty"`
}
