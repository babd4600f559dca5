package view

import (
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// Suggestion is an action that would help.
type Suggestion struct {
	Action Action
	// Purpose says what the action is for, as a sentence without its full stop.
	Purpose string
}

// suggest says what would help one object in a tree of blockers. The parent of the top is nil.
func suggest(n, parent *Node, now time.Time) []Suggestion {
	blocksDeletion := parent != nil && parent.Reason == contract.ReasonDependents
	switch {
	case n.Rollout != nil:
		return suggestForRollout(n.Rollout)
	case n.Phase == PhaseMissing && blocksDeletion:
		orphans := Action{Verb: ListOrphans, Object: n.ObjectRef}
		return []Suggestion{{orphans, "Have an administrator destroy or forget what " + ShortName(n.ObjectRef) + " left"}}
	case n.Phase == PhaseMissing && parent != nil && parent.Object != nil:
		return []Suggestion{{parent.Object.Action(Edit), "Create " + ShortName(n.ObjectRef) + ", or drop it from the prerequisites"}}
	case n.Object == nil:
		return nil
	}

	var all []Suggestion
	if blocksDeletion && !n.Deleting {
		all = append(all, Suggestion{n.Object.Action(Delete), "Delete the dependent too, unless it can drop the dependency"})
	}
	if len(n.Object.Status.InterruptedCreates) > 0 {
		all = append(all, Suggestion{n.Object.Action(Resolve), "See the interrupted creates, and import or discard each"})
	}
	all = append(all, suggestForReason(n, now)...)
	all = append(all, suggestForOperation(n)...)
	if n.hold != nil {
		all = append(all, n.hold.suggestions...)
	}
	if n.Object.PlanToRead() != "" && n.PendingPlan == "" {
		all = append(all, readPlan(n.Object))
	}
	return all
}

// suggestForOperation says what would end the wait of the object's StackOperation.
func suggestForOperation(n *Node) (all []Suggestion) {
	o, op := n.Object, n.Object.Record.Operation
	if op == nil || o.Record.AttemptInFlight() || n.Phase == contract.PhaseRunning {
		return nil
	}
	// During a deletion the status may be the destroy's, and the operation's plan then waits beside that.
	if n.PendingPlan != "" && n.Deleting && n.Reason != contract.ReasonAwaitingApproval {
		approve := Action{Verb: Approve, Object: o.Ref, PlanID: n.PendingPlan}
		all = append(all, readPlan(o), Suggestion{approve, "Approve the plan of the StackOperation " + op.Name})
	}
	withdraw := Action{Verb: Delete, Object: contract.ObjectRef{Kind: contract.OperationKind, Namespace: o.Namespace, Name: op.Name}}
	return append(all, Suggestion{withdraw, "Withdraw the StackOperation, if it is not wanted"})
}

func readPlan(o *Object) Suggestion {
	purpose := "Read the plan"
	if o.PendingPlan() == "" {
		purpose = "Read its latest plan"
	}
	if warnings := DescribeWarnings(o.Status.Plan.Warnings); warnings != "" {
		purpose += ", which has " + warnings
	}
	return Suggestion{o.Action(ShowPlan), purpose}
}

func suggestForReason(n *Node, now time.Time) []Suggestion {
	o := n.Object
	retry := Suggestion{o.Action(Retry), "Once the cause is fixed, skip the wait"}
	checkPods := Action{Verb: CheckPods}
	switch n.Reason {
	case contract.ReasonAwaitingApproval, contract.ReasonPlanChanged:
		if n.PendingPlan != "" {
			approve := Action{Verb: Approve, Object: o.Ref, PlanID: n.PendingPlan}
			return []Suggestion{readPlan(o), {approve, "Approve it"}}
		}
	case contract.ReasonSuspended:
		return []Suggestion{{o.Action(Resume), "Let it run again"}}
	case contract.ReasonCancelled:
		return []Suggestion{{o.Action(Retry), "Run it again"}}
	case contract.ReasonOperationFailed:
		return []Suggestion{{o.Action(Retry), "Once all that is to be kept has been forgotten, destroy the rest"}}
	case contract.ReasonLocked, contract.ReasonPredecessorRunning:
		if len(o.Locks()) > 0 {
			return []Suggestion{{o.Action(Unlock), "Only if the holder is known to be dead, override it"}}
		}
	case contract.ReasonRunFailed, contract.ReasonPreviewFailed, contract.ReasonWorkspaceFailed, contract.ReasonOutOfMemory:
		if s := o.Record.Setback; s != nil && s.Operation == "" {
			return []Suggestion{retry} // A fetch failed, which is no run and has no log.
		}
		return []Suggestion{{o.Action(ShowFailure), "Read the engine's output"}, retry}
	case contract.ReasonStateMissing, contract.ReasonStateUnreadable, contract.ReasonEngineTooOld:
		return []Suggestion{retry}
	case contract.ReasonSpecInvalid, contract.ReasonSourceUnavailable, contract.ReasonPrerequisiteCycle, contract.ReasonOwnedByAnother,
		contract.ReasonUnhealthy, contract.ReasonOutputsNotWritten:
		return []Suggestion{{o.Action(Edit), "Fix what the message names, or else the spec"}}
	case contract.ReasonTemporalUnavailable:
		return []Suggestion{{checkPods, "Have an administrator check Temporal, and the controller's way to it"}}
	case contract.ReasonNoWorker:
		return []Suggestion{{checkPods, "Have an administrator check the workers of its pool"}}
	case contract.ReasonWaitingForNode, contract.ReasonWaitingForPod:
		return []Suggestion{{o.Action(Watch), "Follow the wait"}, {o.Action(Edit), "If the pod can never start as it is, correct the spec"}}
	case ReasonNotObserved:
		if n.stuck(now) {
			return []Suggestion{{checkPods, "Have an administrator check the controller"}}
		}
	default:
	}
	if n.Phase == contract.PhaseRunning {
		return []Suggestion{{o.Action(Watch), "Follow the run"}}
	}
	return nil
}
