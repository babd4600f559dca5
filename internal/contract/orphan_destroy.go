package contract

// OrphanRequest is the input of an OrphanDestroy workflow.
type OrphanRequest struct {
	// Name is the OrphanRecord's.
	Name string `json:"name"`
	// Request is the value of the OrphanRecord's destroy annotation.
	Request string `json:"request"`
	// StateReads answers the Read of an earlier admission.
	StateReads []StateRead `json:"readings,omitempty"`
	// AsDeployed asks for the deployed credentials, as the renewed ones did not find the resources.
	AsDeployed bool `json:"asDeployed,omitempty"`
}

// StateRead is the result of a ReadState.
type StateRead struct {
	Object ObjectRef `json:"object"`
	// Managed is the StateSummary's. Failure says why the state could not be read.
	Managed string `json:"managed,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Missing says that the state is gone.
	Missing bool `json:"missing,omitempty"`
	// Account is the Result's.
	Account string `json:"account,omitempty"`
}

// PooledRun is a run, with the pool that it goes to.
type PooledRun struct {
	Pool string     `json:"pool,omitempty"`
	Run  RunRequest `json:"run,omitzero"`
}

// OrphanAdmission answers the AdmitOrphan activity.
type OrphanAdmission struct {
	// Refusal says why nothing may be destroyed. It is empty if Run may start.
	Refusal string `json:"refusal,omitempty"`
	// Read, if set, lists the states to read before asking again: the orphan record's own, and then those of live objects.
	Read []PooledRun `json:"read,omitempty"`
	PooledRun
	// Leftovers describes what no destroy removes, for which the orphan record must stay.
	Leftovers string `json:"leftovers,omitempty"`
}

// OrphanConclusion ends an OrphanDestroy workflow.
type OrphanConclusion struct {
	OrphanRequest

	// Remains says why the orphan record must stay. It is empty if nothing is left.
	Remains string `json:"remains,omitempty"`
	// Runs are the destroys that were tried, for the archive.
	Runs []Run `json:"runs,omitempty"`
}
