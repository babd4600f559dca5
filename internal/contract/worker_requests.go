package contract

import "time"

// FetchRequest asks a worker to get a change's source and work out its identity. A fetch writes to no backend.
type FetchRequest struct {
	Object ObjectRef `json:"object"`
	Change Change    `json:"change"`
	// Known is the stack that the object has deployed. If the change names another stack, the fetch tries that stack's
	// backend, so that a wrong backend shows before any run.
	Known *Identity `json:"known,omitempty"`
	// ForDestroy accepts a project with no program, made from Known and Runtime,
	// if the source cannot be had.
	ForDestroy bool   `json:"forDestroy,omitempty"`
	Runtime    string `json:"runtime,omitempty"`
	// DeployedAnnotated, with ForDestroy, is the deployment's AccountAnnotated.
	DeployedAnnotated bool `json:"deployedAnnotated,omitempty"`
	// DigestOnly asks only that the source be downloaded, and its trigger paths digested. Nothing is retained.
	DigestOnly bool `json:"digestOnly,omitempty"`
	// KeepArtifact, with DigestOnly, asks for Fetched.ArtifactSnapshot all the same.
	KeepArtifact bool `json:"keepArtifact,omitempty"`
	// IdentityOnly asks only which stack the change names. Nothing is retained, and the backend is not tried.
	IdentityOnly bool `json:"identityOnly,omitempty"`
}

// Retains reports whether the fetch keeps what a destroy would need.
func (r FetchRequest) Retains() bool { return !r.DigestOnly && !r.IdentityOnly }

// RunRequest asks a worker for one attempt at a run.
type RunRequest struct {
	Object    ObjectRef `json:"object"`
	Operation Operation `json:"operation"`
	// Run is the run's name. A result already recorded under it is returned as it is.
	Run string `json:"run"`
	// Ticket must be the ticket that the controller last granted.
	Ticket string `json:"ticket"`
	// Cause says why the run takes place.
	Cause string `json:"cause,omitempty"`

	// RecordAs, for an operation with no ticket, is the name under which the run is recorded. It is empty if it is no run.
	RecordAs string `json:"recordAs,omitempty"`
	// KnownDrift, for a drift check, is what the last one found.
	KnownDrift *Drift `json:"knownDrift,omitempty"`
	// StackOperation is what a PlanOperation plans, and an Operate does.
	StackOperation *StackOperation `json:"stackOperation,omitempty"`
	// NotAfter, if set, is the ticket of an earlier attempt whose result was lost. Unless the ledger shows that it reached no
	// resource, no engine starts, and the run fails with ReasonInterrupted.
	NotAfter string `json:"notAfter,omitempty"`

	Target Fetched `json:"target"`
	// CurrentInputs, if set, are the target's inputs with their values read again.
	CurrentInputs string `json:"currentInputs,omitempty"`
	// Renewed says that CurrentInputs differ from the deployed inputs, and may lead to another account. A destroy then
	// fails with ReasonCredentialsChanged unless it finds every resource of the state.
	Renewed bool `json:"renewed,omitempty"`
	// ForOrphanRecord says that the run is for an orphan record.
	ForOrphanRecord bool `json:"forRecord,omitempty"`
	// StateCopy, for an operation with no ticket, names the copy to read in place of the backend's state.
	StateCopy string `json:"stateCopy,omitempty"`
	// OldManaged, if set, names the Managed snapshot of the stack that the object is leaving for this one.
	OldManaged string `json:"left,omitempty"`
	// ExpectedManaged, if set, names the Managed snapshot of this very stack. A plan or an apply that finds some of those
	// resources missing from the state is blocked with ReasonNeedsApproval.
	ExpectedManaged string `json:"expected,omitempty"`
	// StateExpected makes missing state an error rather than a fresh start.
	StateExpected bool `json:"stateExpected,omitempty"`
	// ResourcesExpected makes a state with no resource in it an error too.
	ResourcesExpected bool `json:"resourcesExpected,omitempty"`
	// InDoubt says, of a destroy, that no apply of the object is known to have reached a resource. Unless the ledger knows
	// better, any resource in the state may then be someone else's.
	InDoubt bool `json:"unproven,omitempty"`
	// Inherited says that the state is expected though this object has never succeeded with it.
	Inherited bool `json:"inherited,omitempty"`

	// Refresh reads the cloud first, whatever the options say.
	Refresh bool `json:"refresh,omitempty"`
	// ApplyInterrupted says that an earlier apply may have changed resources without recording that, so they are read first.
	ApplyInterrupted bool `json:"cutShort,omitempty"`
	// Tool is Record.Tool, if the target is the deployed stack.
	Tool string `json:"tool,omitempty"`
	// Memo is Record.Memo, if the target is the deployed stack.
	Memo string `json:"memo,omitempty"`
	// ApprovalCount goes into a plan's id.
	ApprovalCount int64 `json:"epoch,omitempty"`
	// Reviewed, if set, is the only plan that an apply may carry out. For a plan, it is the one that has been waiting.
	Reviewed Planned `json:"reviewed,omitzero"`
	// Reselect says that a person has asked for this plan, so it need not keep the providers and modules of Reviewed.
	Reselect bool `json:"reselect,omitempty"`
	// Approved says that a person has approved that plan.
	Approved bool `json:"approved,omitempty"`
	// Unreviewed says that the plan needed no approval, as it destroys nothing. The apply may then go on with a further
	// plan, as long as that plan destroys nothing either.
	Unreviewed bool `json:"unreviewed,omitempty"`

	HoldOnInterruptedCreate bool `json:"holdOnInterruptedCreate,omitempty"`
	// LocksToBreak lists locks that a person has said to break.
	LocksToBreak []string      `json:"override,omitempty"`
	Resolutions  []Resolution  `json:"resolutions,omitempty"`
	Timeout      time.Duration `json:"timeout"`
}

// EditsOnlyState reports whether the request is for a StackOperation that changes no resource.
func (r RunRequest) EditsOnlyState() bool {
	return r.StackOperation != nil && r.StackOperation.Action.StateOnly()
}

// HealthRequest asks a worker to run health checks over a stack's outputs.
type HealthRequest struct {
	Object  ObjectRef `json:"object"`
	Checks  string    `json:"checks"`
	Outputs string    `json:"outputs,omitempty"`
	// Inputs are read only for the secrets to mask.
	Inputs string `json:"inputs"`
}
