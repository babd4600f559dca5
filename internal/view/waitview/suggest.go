package waitview

import (
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// suggest says what would help one object in a tree of blockers. The parent of the top is nil.
func suggest(n, parent *Node, now time.Time) []view.Suggestion {
	blocksDeletion := parent != nil && parent.Reason == contract.ReasonDependents
	switch {
	case n.Rollout != nil:
		return rolloutview.SuggestionsInTree(n.Rollout)
	case n.Phase == view.PhaseMissing && blocksDeletion:
		orphans := view.Action{Verb: view.ListOrphans, Object: n.ObjectRef}
		return []view.Suggestion{{
			Action: orphans, Purpose: "Have an administrator destroy or forget what " + view.ShortName(n.ObjectRef) + " left",
		}}
	case n.Phase == view.PhaseMissing && parent != nil && parent.Object != nil:
		return []view.Suggestion{{
			Action: parent.Object.Action(view.Edit), Purpose: "Create " + view.ShortName(n.ObjectRef) + ", or drop it from the prerequisites",
		}}
	case n.Object == nil:
		return nil
	}

	var all []view.Suggestion
	if blocksDeletion && !n.Deleting {
		all = append(all, view.Suggestion{
			Action: n.Object.Action(view.Delete), Purpose: "Delete the dependent too, unless it can drop the dependency",
		})
	}
	if len(n.Object.Status.InterruptedCreates) > 0 {
		all = append(all, view.Suggestion{
			Action: n.Object.Action(view.Resolve), Purpose: "See the interrupted creates, and import or discard each",
		})
	}
	all = append(all, suggestForReason(n, now)...)
	all = append(all, suggestForOperation(n)...)
	if n.hold != nil {
		all = append(all, n.hold.Suggestions...)
	}
	if n.Object.PlanToRead() != "" && n.PendingPlan == "" {
		all = append(all, readPlan(n.Object))
	}
	return all
}

// suggestForOperation says what would end the wait of the object's StackOperation.
func suggestForOperation(n *Node) (all []view.Suggestion) {
	o, op := n.Object, n.Object.Record.Operation
	if op == nil || o.Record.AttemptInFlight() || n.Phase == contract.PhaseRunning {
		return nil
	}
	// During a deletion the status may be the destroy's, and the operation's plan then waits beside that.
	if n.PendingPlan != "" && n.Deleting && n.Reason != contract.ReasonAwaitingApproval {
		approve := view.Action{Verb: view.Approve, Object: o.Ref, PlanID: n.PendingPlan}
		all = append(all, readPlan(o), view.Suggestion{Action: approve, Purpose: "Approve the plan of the StackOperation " + op.Name})
	}
	withdraw := view.Action{Verb: view.Delete, Object: contract.ObjectRef{Kind: contract.OperationKind, Namespace: o.Namespace, Name: op.Name}}
	return append(all, view.Suggestion{Action: withdraw, Purpose: "Withdraw the StackOperation, if it is not wanted"})
}

func readPlan(o *view.Object) view.Suggestion {
	purpose := "Read the plan"
	if o.PendingPlan() == "" {
		purpose = "Read its latest plan"
	}
	if warnings := view.DescribeWarnings(o.Status.Plan.Warnings); warnings != "" {
		purpose += ", which has " + warnings
	}
	return view.Suggestion{Action: o.Action(view.ShowPlan), Purpose: purpose}
}

func suggestForReason(n *Node, now time.Time) []view.Suggestion {
	o := n.Object
	retry := view.Suggestion{Action: o.Action(view.Retry), Purpose: "Once the cause is fixed, skip the wait"}
	checkPods := view.Action{Verb: view.CheckPods}
	switch n.Reason {
	case contract.ReasonAwaitingApproval, contract.ReasonPlanChanged:
		if n.PendingPlan != "" {
			approve := view.Action{Verb: view.Approve, Object: o.Ref, PlanID: n.PendingPlan}
			return []view.Suggestion{readPlan(o), {Action: approve, Purpose: "Approve it"}}
		}
	case contract.ReasonSuspended:
		return []view.Suggestion{{Action: o.Action(view.Resume), Purpose: "Let it run again"}}
	case contract.ReasonCancelled:
		return []view.Suggestion{{Action: o.Action(view.Retry), Purpose: "Run it again"}}
	case contract.ReasonOperationFailed:
		return []view.Suggestion{{Action: o.Action(view.Retry), Purpose: "Once all that is to be kept has been forgotten, destroy the rest"}}
	case contract.ReasonLocked, contract.ReasonPredecessorRunning:
		if len(o.Locks()) > 0 {
			return []view.Suggestion{{Action: o.Action(view.Unlock), Purpose: "Only if the holder is known to be dead, override it"}}
		}
	case contract.ReasonRunFailed, contract.ReasonPreviewFailed, contract.ReasonWorkspaceFailed, contract.ReasonOutOfMemory:
		if s := o.Record.Setback; s != nil && s.Operation == "" {
			return []view.Suggestion{retry} // A fetch failed, which is no run and has no log.
		}
		return []view.Suggestion{{Action: o.Action(view.ShowFailure), Purpose: "Read the engine's output"}, retry}
	case contract.ReasonStateMissing, contract.ReasonStateUnreadable, contract.ReasonEngineTooOld:
		return []view.Suggestion{retry}
	case contract.ReasonSpecInvalid, contract.ReasonSourceUnavailable, contract.ReasonPrerequisiteCycle, contract.ReasonOwnedByAnother,
		contract.ReasonUnhealthy, contract.ReasonOutputsNotWritten:
		return []view.Suggestion{{Action: o.Action(view.Edit), Purpose: "Fix what the message names, or else the spec"}}
	case contract.ReasonTemporalUnavailable:
		return []view.Suggestion{{Action: checkPods, Purpose: "Have an administrator check Temporal, and the controller's way to it"}}
	case contract.ReasonNoWorker:
		return []view.Suggestion{{Action: checkPods, Purpose: "Have an administrator check the workers of its pool"}}
	case contract.ReasonWaitingForNode, contract.ReasonWaitingForPod:
		return []view.Suggestion{
			{Action: o.Action(view.Watch), Purpose: "Follow the wait"},
			{Action: o.Action(view.Edit), Purpose: "If the pod can never start as it is, correct the spec"},
		}
	case view.ReasonNotObserved:
		if n.stuck(now) {
			return []view.Suggestion{{Action: checkPods, Purpose: "Have an administrator check the controller"}}
		}
	default:
	}
	if n.Phase == contract.PhaseRunning {
		return []view.Suggestion{{Action: o.Action(view.Watch), Purpose: "Follow the run"}}
	}
	return nil
}
