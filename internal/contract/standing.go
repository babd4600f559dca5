package contract

// Standing is what others may rely on an object for. Status tells the same to people, in words that may change.
type Standing string

// The standings.
const (
	// Working is that of an object that is new, fetching or running.
	Working Standing = ""
	// Waiting is for something outside the workflow, or for a retry.
	Waiting Standing = "waiting"
	// Stuck is not expected to succeed with its present change.
	Stuck Standing = "stuck"
	// Resting is healthy, with all that it may run.
	Resting Standing = "resting"
	// Yielding is being deleted, and destroys nothing while it waits for another object to take its stack.
	Yielding Standing = "yielding"
)

// AtRest reports whether the stack is healthy and has all that it may run.
func (r Record) AtRest() bool { return r.Settled != nil && r.Standing == Resting }

// IsStuck reports whether the present change has failed, as far as a rollout is concerned.
func (r Record) IsStuck() bool { return r.Standing == Stuck }

// Yields reports whether the object is waiting to hand its stack over.
func (r Record) Yields() bool { return r.Standing == Yielding }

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
	return r.Fetched == nil && r.Standing == Working
}

// AwaitsFirstRead reports whether a new object has found its stack, and has yet to see what the state holds.
func (r Record) AwaitsFirstRead() bool {
	return r.Fetched != nil && r.Managed == "" && r.LastPlan == nil && r.Settled == nil
}

// Owns reports whether the object has claimed the stack, and may have deployed to it.
func (r Record) Owns(stack Identity) bool {
	return r.Deployed != nil && !r.Deployed.Unclaimed && r.Deployed.Identity.Same(stack)
}

// InDoubt reports whether the deployment rests only on attempts that are not known to have reached a resource.
func (d Deployment) InDoubt() bool { return !d.Confirmed && (d.Attempted || d.Unproven) }

// MayHaveState is false of a deployment that is known to have reached nothing.
func (d Deployment) MayHaveState() bool { return d.Confirmed || d.InDoubt() }

// StateIsBehind reports whether resources may have been created that the state has since forgotten.
func (r Record) StateIsBehind() bool { return r.Restore != nil && r.Restore.StateBehind }
