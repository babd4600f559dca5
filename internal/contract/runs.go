package contract

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Operation is something an engine does to a stack.
type Operation string

// The operations.
const (
	Apply   Operation = "apply"
	Preview Operation = "preview"
	Destroy Operation = "destroy"
	// Plan is a preview whose result can be approved.
	Plan Operation = "plan"
	// CheckDrift compares the cloud with the state. It changes neither, so it
	// needs no ticket.
	CheckDrift Operation = "checkDrift"
	// Resolve imports or discards interrupted creates.
	Resolve Operation = "resolve"
	// ReadState surveys the state, and changes nothing. With a ticket it waits for earlier attempts to end, and lists their interrupted creates.
	ReadState Operation = "readState"
)

// ReadTimeout bounds a ReadState that has no ticket.
const ReadTimeout = 10 * time.Minute

// Operations lists them all.
var Operations = []Operation{Apply, Preview, Destroy, Plan, CheckDrift, Resolve, ReadState}

// Locks reports whether the operation changes the state, and so takes its lock.
func (o Operation) Locks() bool { return o == Apply || o == Destroy || o == Resolve }

// Activity is the name of the activity that carries the operation out.
func (o Operation) Activity() string { return strings.ToUpper(string(o[:1])) + string(o[1:]) }

// RunsEngine reports whether the activity is that of an operation.
func RunsEngine(activity string) bool {
	return slices.ContainsFunc(Operations, func(o Operation) bool { return o.Activity() == activity })
}

// Outcome is how an attempt ended.
type Outcome string

// The outcomes. Only Failed counts as a failure.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Cancelled was stopped by a person.
	Cancelled Outcome = "cancelled"
	// Interrupted was stopped, or lost, for no fault of the stack's.
	Interrupted Outcome = "interrupted"
	// Blocked found something in its way and changed nothing.
	Blocked Outcome = "blocked"
)

// FetchRequest asks a worker to look into a change. It writes to no backend.
type FetchRequest struct {
	Object ObjectRef `json:"object"`
	Change Change    `json:"change"`
	// Known is the stack that the object has deployed. If the change names
	// another, its backend is tried, so that a wrong one shows before any run.
	Known *Identity `json:"known,omitempty"`
	// ForDestroy accepts a project with no program, made from Known and Runtime,
	// if the source cannot be had.
	ForDestroy bool   `json:"forDestroy,omitempty"`
	Runtime    string `json:"runtime,omitempty"`
}

// RunRequest asks a worker for one attempt at a run.
type RunRequest struct {
	Object    ObjectRef `json:"object"`
	Operation Operation `json:"operation"`
	// Run is the run's name. A result already recorded under it is returned as it is.
	Run string `json:"run"`
	// Ticket must be the one that the controller last granted.
	Ticket string `json:"ticket"`
	// Cause says why the run takes place.
	Cause string `json:"cause,omitempty"`

	Target Fetched `json:"target"`
	// CurrentInputs, if set, are the target's inputs with their values read again.
	CurrentInputs string `json:"currentInputs,omitempty"`
	// Renewed says that those differ from the deployed ones, and may lead to another account. A destroy then
	// fails with ReasonCredentialsChanged unless it finds every resource of the state.
	Renewed bool `json:"renewed,omitempty"`
	// ForRecord says that the run is for an orphan record.
	ForRecord bool `json:"forRecord,omitempty"`
	// StateCopy, for an operation with no ticket, names the copy to read in place of the backend's state.
	StateCopy string `json:"stateCopy,omitempty"`
	// Left, if set, names the Managed snapshot of the stack that the object is leaving for this one.
	Left string `json:"left,omitempty"`
	// Expected, if set, names the Managed snapshot of this very stack. A plan or an apply that finds some of those
	// resources missing from the state is blocked with ReasonNeedsApproval.
	Expected string `json:"expected,omitempty"`
	// StateExpected makes missing state an error rather than a fresh start.
	StateExpected bool `json:"stateExpected,omitempty"`
	// ResourcesExpected makes a state with no resource in it an error too.
	ResourcesExpected bool `json:"resourcesExpected,omitempty"`
	// InDoubt says, of a destroy, that no apply of the object is known to have reached a resource. Unless its
	// ledger knows better, any resource in the state may then be someone else's.
	InDoubt bool `json:"unproven,omitempty"`
	// Inherited says that the state is expected though this object has never succeeded with it.
	Inherited bool `json:"inherited,omitempty"`

	// Refresh reads the cloud first, whatever the options say.
	Refresh bool `json:"refresh,omitempty"`
	// ApplyInterrupted says that an earlier apply may have changed resources without recording that, so they are read first.
	ApplyInterrupted bool `json:"cutShort,omitempty"`
	// Tool is the record's, if this is the deployed stack.
	Tool string `json:"tool,omitempty"`
	// ApprovalCount goes into a plan's id.
	ApprovalCount int64 `json:"epoch,omitempty"`
	// PlanID, if set, is the only plan that an apply may carry out.
	PlanID string `json:"planID,omitempty"`
	// Approved says that a person has approved that plan.
	Approved bool `json:"approved,omitempty"`
	// Unreviewed says that the plan needed no approval, as it destroys nothing. The apply may
	// then go on with a further plan, as long as that destroys nothing either.
	Unreviewed bool `json:"unreviewed,omitempty"`

	HoldOnInterruptedCreate bool `json:"holdOnInterruptedCreate,omitempty"`
	// Override lists locks that a person has said to break.
	Override    []string      `json:"override,omitempty"`
	Resolutions []Resolution  `json:"resolutions,omitempty"`
	Timeout     time.Duration `json:"timeout"`
}

// HealthRequest asks a worker to run health checks over a stack's outputs.
type HealthRequest struct {
	Object  ObjectRef `json:"object"`
	Checks  string    `json:"checks"`
	Outputs string    `json:"outputs,omitempty"`
	// Inputs are read only for the secrets to mask.
	Inputs string `json:"inputs"`
}

// Planned is a plan.
type Planned struct {
	ID      string `json:"id"`
	Changes Counts `json:"changes,omitzero"`
	// Text names the snapshot of its readable form.
	Text string `json:"text,omitempty"`
	// Source, if set, names a snapshot of the very files that were planned, which
	// their origin may not keep for as long as an approval takes.
	Source string `json:"source,omitempty"`
}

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

	// Tool names the CLI that ran, where an engine has several.
	Tool string `json:"tool,omitempty"`
	// ReachedNoResource says that the attempt is known to have reached no resource.
	ReachedNoResource bool `json:"untouched,omitempty"`
	// ReachedResources says that it is known to have reached one.
	ReachedResources bool `json:"touched,omitempty"`
	// TimedOut says that an attempt which failed was stopped at its time limit.
	TimedOut bool `json:"timedOut,omitempty"`
	// MayHaveNoState says that, even so, it is not known to have left any state.
	MayHaveNoState bool `json:"stateless,omitempty"`
	// State is set if the attempt got as far as reading the state afterwards.
	State *StateSummary `json:"survey,omitempty"`
	// Leftovers tells of what a destroy that succeeded has left in the state.
	Leftovers string `json:"leftovers,omitempty"`

	// Fetched is set by a fetch that succeeded.
	Fetched *Fetched `json:"fetched,omitempty"`
	// OverBudget says that Fetched.Kept is empty for want of room in the budget of all snapshots.
	OverBudget bool `json:"overBudget,omitempty"`
	// Planned is set by a plan that succeeded, and by an apply or a preview whose inputs
	// ask for it. Drift is set by a drift check that succeeded.
	Planned *Planned `json:"planned,omitempty"`
	Drift   *Drift   `json:"drift,omitempty"`
	// Outputs and Inventory name snapshots of what the state then held.
	Outputs   string        `json:"outputs,omitempty"`
	Inventory string        `json:"inventory,omitempty"`
	Verb      string        `json:"verb,omitempty"`
	Changes   Counts        `json:"changes,omitzero"`
	Permalink string        `json:"permalink,omitempty"`
	QueueWait time.Duration `json:"queueWait,omitempty"`
	Events    []Event       `json:"events,omitempty"`
	// Log is the tail of the engine's output.
	Log []string `json:"log,omitempty"`
	// Lines counts all the lines that there were.
	Lines int `json:"lines,omitempty"`
}

// StateSummary is what a look at the state found.
type StateSummary struct {
	Interrupted []InterruptedCreate `json:"interrupted,omitempty"`
	// Populated says that the state holds a resource.
	Populated bool `json:"populated,omitempty"`
	// Managed names the snapshot that identifies those resources, if the engine can tell.
	Managed string `json:"managed,omitempty"`
	// Moved says that they include all those of the request's Left.
	Moved bool `json:"moved,omitempty"`
}

// Counts says how many resources a run changes, by the kind of change.
type Counts struct {
	Create  int `json:"create,omitempty"`
	Update  int `json:"update,omitempty"`
	Replace int `json:"replace,omitempty"`
	Delete  int `json:"delete,omitempty"`
	// Import counts the resources that exist already and are taken into the state.
	Import int `json:"import,omitempty"`
	// Other counts the changes to outputs, or to the state alone.
	Other int `json:"other,omitempty"`
}

// Plus adds two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{
		Create: c.Create + other.Create, Update: c.Update + other.Update, Replace: c.Replace + other.Replace,
		Delete: c.Delete + other.Delete, Import: c.Import + other.Import, Other: c.Other + other.Other,
	}
}

func (c Counts) String() string {
	if c == (Counts{}) {
		return "no changes"
	}
	text := fmt.Sprintf("create %d, update %d, replace %d, delete %d", c.Create, c.Update, c.Replace, c.Delete)
	if c.Import > 0 {
		text += fmt.Sprintf(", import %d", c.Import)
	}
	if c.Other > 0 {
		text += fmt.Sprintf(", and %d of outputs or state", c.Other)
	}
	return text
}

// Progress is the detail of an engine activity's heartbeat.
type Progress struct {
	// Stage is what the attempt is busy with.
	Stage string `json:"stage,omitempty"`
	// Done counts the resource steps that have ended.
	Done int `json:"done,omitempty"`
	// Active lists some of those under way.
	Active []string `json:"active,omitempty"`
	// Log is the tail of the engine's output, and Lines counts all there has been.
	Log   []string `json:"log,omitempty"`
	Lines int      `json:"lines,omitempty"`
}
