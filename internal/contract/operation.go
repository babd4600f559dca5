package contract

import (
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
	// CheckDrift compares the cloud with the state. It changes neither, so it needs no ticket.
	CheckDrift Operation = "checkDrift"
	// PlanHeld plans a change that is not promoted, for people to read. It changes nothing, so it needs no ticket.
	PlanHeld Operation = "planHeld"
	// Resolve imports or discards interrupted creates.
	Resolve Operation = "resolve"
	// ReadState summarizes the state, and changes nothing. With a ticket it waits for earlier attempts to end, and lists
	// their interrupted creates.
	ReadState Operation = "readState"
	// PlanOperation plans a StackOperation, and Operate carries that plan out.
	PlanOperation Operation = "planOperation"
	Operate       Operation = "operate"
)

// ReadTimeout bounds a ReadState that has no ticket.
const ReadTimeout = 10 * time.Minute

// Operations lists every operation.
var Operations = []Operation{Apply, Preview, Destroy, Plan, CheckDrift, PlanHeld, Resolve, ReadState, PlanOperation, Operate}

// Locks reports whether the operation changes the state, and so takes its lock.
func (o Operation) Locks() bool { return o == Apply || o == Destroy || o == Resolve || o == Operate }

// InHistory reports whether the operation's runs go into Record.History. The others are steps towards such a run, or
// checks, and would push those runs out.
func (o Operation) InHistory() bool { return o.Locks() || o == Preview }

// OfStackOperation reports whether the operation plans a StackOperation or carries one out.
func (o Operation) OfStackOperation() bool { return o == PlanOperation || o == Operate }

// MakesPlan reports whether the operation makes a plan that can be approved.
func (o Operation) MakesPlan() bool { return o == Plan || o == PlanOperation }

// Applies reports whether the operation is one that carries such a plan out.
func (o Operation) Applies() bool { return o == Apply || o == Operate }

// Activity is the name of the activity that carries the operation out.
func (o Operation) Activity() string { return strings.ToUpper(string(o[:1])) + string(o[1:]) }

// RunsEngine reports whether the activity is that of an operation.
func RunsEngine(activity string) bool {
	return slices.ContainsFunc(Operations, func(o Operation) bool { return o.Activity() == activity })
}
