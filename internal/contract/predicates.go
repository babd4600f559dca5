package contract

// UpToDate reports whether the change needs no run, because an equivalent one has succeeded or was found to change nothing.
// It is the one definition of "up to date".
func (r Record) UpToDate(change Change) bool {
	return r.Reconciled != nil && r.Reconciled.Change.Equivalent(change)
}

// AttemptInFlight reports whether an attempt has been granted and its end is not on record.
func (r Record) AttemptInFlight() bool { return r.Current != nil && r.Current.Outcome == "" }

// RunUnderWay reports whether a run is in flight, or waits to go on after an interruption or behind a lock. The retry
// of a failure does not count.
func (r Record) RunUnderWay() bool {
	var last Setback
	if s := r.Hindrance(); s != nil {
		last = *s
	}
	resumes := last.Outcome == Interrupted || last.Reason == ReasonPredecessorRunning || last.Reason == ReasonLocked
	return r.Current != nil && last.Outcome != Failed && (r.AttemptInFlight() || resumes)
}

// AwaitsFirstFetch reports whether a new object has yet to find out which stack it names, and has met no problem of its
// own on the way.
func (r Record) AwaitsFirstFetch() bool {
	if r.Setback != nil {
		return r.Fetched == nil && r.Setback.Outcome == Blocked // No worker took it.
	}
	return r.Fetched == nil && r.Readiness == Working
}

// AwaitsFirstRead reports whether a new object has found its stack, and has yet to see what the state contains.
func (r Record) AwaitsFirstRead() bool {
	return r.Fetched != nil && r.Managed == "" && r.LastPlan == nil && r.Reconciled == nil
}

// Owns reports whether the object has claimed the stack, and may have deployed to it.
func (r Record) Owns(stack Identity) bool {
	return r.Deployed != nil && !r.Deployed.Unclaimed && r.Deployed.Identity.MayBeSame(stack)
}

// StateIsBehind reports whether resources may have been created that the state has since forgotten.
func (r Record) StateIsBehind() bool { return r.Restore != nil && r.Restore.StateBehind }

// FoundResources reports whether an object that has not deployed has seen a resource in the state that it names.
func (r Record) FoundResources() bool {
	return r.Deployed == nil && r.Fetched != nil && r.ResourcesFoundIn == r.Fetched.Identity
}

// FetchedDeployedStack reports whether what was last fetched names the stack that was deployed. After an edit that has
// not run yet, the fetched change may name any other stack.
func (r Record) FetchedDeployedStack() bool {
	return r.Deployed != nil && r.Fetched != nil && r.Deployed.Identity.CouldBe(r.Fetched.Identity)
}

// Met reports whether the record shows nothing left to do about the desired generation, change and operations.
func (d Desired) Met() bool {
	r := d.Record
	return r.IsIdle() && r.Generation == d.Generation && d.Problem == nil && r.UpToDate(d.Change) && d.Operations.Next == nil
}

// LastRun returns the newest run that has ended, or the zero Run.
func (r Record) LastRun() Run {
	if len(r.History) == 0 {
		return Run{}
	}
	return r.History[0]
}
