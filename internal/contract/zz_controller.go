package contract

// WithoutUID names whichever object has the name, now or later.
func (r ObjectRef) WithoutUID() ObjectRef {
	r.UID = ""
	return r
}

// Met reports whether the record shows nothing left to do about the desired generation and change.
func (d Desired) Met() bool {
	return d.Record.IsIdle() && d.Record.Generation == d.Generation && d.Problem == nil && d.Record.UpToDate(d.Change)
}

// LastRun returns the newest run that has ended, or the zero Run.
func (r Record) LastRun() Run {
	if len(r.History) == 0 {
		return Run{}
	}
	return r.History[0]
}
