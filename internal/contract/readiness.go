package contract

// Readiness is what others may rely on an object for. Status tells the same to people, in words that may change.
type Readiness string

// The standings.
const (
	// Working is that of an object that is new, fetching or running.
	Working Readiness = ""
	// Waiting is for something outside the workflow, or for a retry.
	Waiting Readiness = "waiting"
	// Stuck is not expected to succeed with its present change.
	Stuck Readiness = "stuck"
	// Idle is healthy, with all that it may run.
	Idle Readiness = "resting"
	// HandingOver is being deleted, and destroys nothing while it waits for another object to take its stack.
	HandingOver Readiness = "yielding"
)

// IsIdle reports whether the stack is healthy and has all that it may run.
func (r Record) IsIdle() bool { return r.Reconciled != nil && r.Readiness == Idle }

// IsStuck reports whether the present change has failed, as far as a rollout is concerned.
func (r Record) IsStuck() bool { return r.Readiness == Stuck }

// IsHandingOver reports whether the object is waiting to hand its stack over.
func (r Record) IsHandingOver() bool { return r.Readiness == HandingOver }

// AttemptInFlight reports whether an attempt has been granted and its end is not on record.
func (r Record) AttemptInFlight() bool { return r.Current != nil && r.Current.Outcome == "" }

// RunUnderWay reports whether a run is in flight, or waits to go on after an interruption or behind a lock, and is not the retry of a failure.
func (r Record) RunUnderWay() bool {
	var last Setback
	if r.Setback != nil {
		last = *r.Setback
	}
	resumes := last.Outcome == Interrupted || last.Reason == ReasonPredecessorRunning || last.Reason == ReasonLocked
	return r.Current != nil && last.Outcome != Failed && (r.AttemptInFlight() || resumes)
}

// AwaitsFirstFetch reports whether nothing has yet kept a new object from finding out which stack it names.
func (r Record) AwaitsFirstFetch() bool {
	if r.Setback != nil {
		return r.Fetched == nil && r.Setback.Outcome == Blocked // No worker took it.
	}
	return r.Fetched == nil && r.Readiness == Working
}

// AwaitsFirstRead reports whether a new object has found its stack, and has yet to see what the state holds.
func (r Record) AwaitsFirstRead() bool {
	return r.Fetched != nil && r.Managed == "" && r.LastPlan == nil && r.Reconciled == nil
}

// Owns reports whether the object has claimed the stack, and may have deployed to it.
func (r Record) Owns(stack Identity) bool {
	return r.Deployed != nil && !r.Deployed.Unclaimed && r.Deployed.Identity.Same(stack)
}

// InDoubt reports whether the deployment rests only on attempts that are not known to have reached a resource.
func (d Deployment) InDoubt() bool { return !d.Confirmed && (d.Attempted || d.InheritedDoubt) }

// MayHaveState is false of a deployment that is known to have reached nothing.
func (d Deployment) MayHaveState() bool { return d.Confirmed || d.InDoubt() }

// StateIsBehind reports whether resources may have been created that the state has since forgotten.
func (r Record) StateIsBehind() bool { return r.Restore != nil && r.Restore.StateBehind }

// UpToDate reports whether the change needs no run, because an equivalent one has succeeded or was found to change nothing.
// It is the one definition of "up to date".
func (r Record) UpToDate(change Change) bool {
	return r.Reconciled != nil && r.Reconciled.Change.Equivalent(change)
}
