package view

import "holdfast.dev/holdfast/internal/contract"

// Action is something that a person can do. The CLI shows it as a command line, and a web page as a button or a link.
type Action struct {
	Verb Verb
	// Object is what the action is on. For the verbs that list, only its namespace counts, and for CheckPods it is zero.
	Object contract.ObjectRef
	// PlanID is set for Approve.
	PlanID string
	// Stage is set for ApproveGate, and Target for RetryTarget and SkipTarget.
	Stage  string
	Target contract.ObjectRef
	// Selector is the label selector of StartRollout. Empty picks all.
	Selector string
}

// Verb names an Action.
type Verb string

// The verbs that only read.
const (
	ShowWhy      Verb = "ShowWhy"
	ShowPlan     Verb = "ShowPlan"
	ShowHistory  Verb = "ShowHistory"
	ShowFailure  Verb = "ShowFailure"
	Watch        Verb = "Watch"
	ListOrphans  Verb = "ListOrphans"
	ListRollouts Verb = "ListRollouts"
)

// The verbs that package request carries out.
const (
	Approve       Verb = "Approve"
	Retry         Verb = "Retry"
	Suspend       Verb = "Suspend"
	Resume        Verb = "Resume"
	Unlock        Verb = "Unlock"
	Resolve       Verb = "Resolve"
	ForceFinalize Verb = "ForceFinalize"
)

// The verbs whose object is a rollout.
const (
	ShowRollout   Verb = "ShowRollout"
	WatchRollout  Verb = "WatchRollout"
	ResumeRollout Verb = "ResumeRollout"
	UndoRollout   Verb = "UndoRollout"
	ApproveGate   Verb = "ApproveGate"
	RetryTarget   Verb = "RetryTarget"
	SkipTarget    Verb = "SkipTarget"
)

// StartRollout starts a rollout for review. Its object is the strategy.
const StartRollout Verb = "StartRollout"

// The verbs that are left to Kubernetes' own tools.
const (
	Edit           Verb = "Edit"
	Delete         Verb = "Delete"
	Describe       Verb = "Describe"
	ListOperations Verb = "ListOperations"
	// CheckPods is a look at Holdfast's own pods.
	CheckPods Verb = "CheckPods"
)

// Action returns an action on the object.
func (o *Object) Action(verb Verb) Action { return Action{Verb: verb, Object: o.Ref} }

// Suggestion is an action that would help.
type Suggestion struct {
	Action Action
	// Purpose says what the action is for, as a sentence without its full stop.
	Purpose string
}
