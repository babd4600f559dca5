package contract

import "time"

// Result is how a fetch or an attempt ended. Its text is masked.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason,omitempty"`
	Detail  string  `json:"detail,omitempty"`
	Message string  `json:"message,omitempty"`
	// Locks identifies what blocked the attempt.
	Locks []string `json:"locks,omitempty"`

	// Redirect, if set, says that the worker has done nothing, and names the task queue on which the
	// task should wait instead. No other field is then set.
	Redirect string `json:"redirect,omitempty"`
	// Worker, if set, identifies the worker that now has the stack's cache, for WorkerQueue.
	Worker string `json:"worker,omitempty"`

	// Site is where the work took place, or was to. It is zero if the work ended before that was decided.
	Site Site `json:"site,omitzero"`
	// Account is what a run has found Identity.Account to be, if its target lacks that.
	Account string `json:"account,omitempty"`
	// Tool names the CLI that ran, where an engine has several.
	Tool string `json:"tool,omitempty"`
	// Memo, from an apply, is what the engine wants to be told in later plans and applies.
	Memo string `json:"memo,omitempty"`
	// ReachedNoResource says that the attempt is known to have reached no resource.
	ReachedNoResource bool `json:"untouched,omitempty"`
	// ReachedResources says that the attempt is known to have reached a resource. If neither this nor ReachedNoResource is
	// set, it is not known whether it did.
	ReachedResources bool `json:"touched,omitempty"`
	// WorkerLost says that no worker gave this result, as the attempt's worker stopped answering.
	WorkerLost bool `json:"workerLost,omitempty"`
	// TimedOut says that an attempt which failed was stopped at its time limit.
	TimedOut bool `json:"timedOut,omitempty"`
	// MayHaveNoState says that the attempt is not known to have left any state, even if it reached a resource.
	MayHaveNoState bool `json:"stateless,omitempty"`
	// State is set if the attempt got as far as reading the state afterwards.
	State *StateSummary `json:"survey,omitempty"`
	// Leftovers describes what a successful destroy has left in the state.
	Leftovers string `json:"leftovers,omitempty"`

	// Fetched is set by a fetch that succeeded.
	Fetched *Fetched `json:"fetched,omitempty"`
	// OverBudget says that Fetched.ArtifactSnapshot is empty because the budget of all snapshots is used up.
	OverBudget bool `json:"overBudget,omitempty"`
	// Planned is set by a plan that succeeded, and by an apply or a preview whose inputs
	// ask for it. Drift is set by a drift check that succeeded.
	Planned *Planned `json:"planned,omitempty"`
	Drift   *Drift   `json:"drift,omitempty"`
	// Outputs and Inventory name snapshots of what the state contained after the attempt.
	Outputs   string        `json:"outputs,omitempty"`
	Inventory string        `json:"inventory,omitempty"`
	Verb      string        `json:"verb,omitempty"`
	Changes   Counts        `json:"changes,omitzero"`
	Permalink string        `json:"permalink,omitempty"`
	QueueWait time.Duration `json:"queueWait,omitempty"`
	Events    []Event       `json:"events,omitempty"`
}

// StateSummary is what a read of the state found.
type StateSummary struct {
	Interrupted []InterruptedCreate `json:"interrupted,omitempty"`
	// Populated says that the state contains a resource.
	Populated bool `json:"populated,omitempty"`
	// Managed names the snapshot that identifies the state's resources, if the engine can tell.
	Managed string `json:"managed,omitempty"`
	// Moved says that the state has all the resources of RunRequest.Left.
	Moved bool `json:"moved,omitempty"`
}

// Progress is the detail of an engine activity's heartbeat.
type Progress struct {
	// Stage is what the attempt is busy with.
	Stage string `json:"stage,omitempty"`
	// Done counts the resource steps that have ended.
	Done int `json:"done,omitempty"`
	// Active lists some of the steps under way.
	Active []string `json:"active,omitempty"`
}
