package cli

import (
	"holdfast.dev/holdfast/internal/contract"
)

// suggestion is a command that would help.
type suggestion struct {
	Command string `json:"command"`
	Purpose string `json:"purpose"`
}

// suggest says what would help one object in a tree of blockers.
func (a *app) suggest(n, parent *node) []suggestion {
	o := n.object
	switch {
	case n.Phase == phaseMissing && parent.Reason == contract.ReasonDependents:
		return []suggestion{{a.commandLine(a.program, "orphans", "-n", n.Namespace), "Have an administrator destroy or forget what " + shortName(n.ObjectRef) + " left"}}
	case n.Phase == phaseMissing:
		return []suggestion{{a.kubectl("edit", parent.object), "Create " + shortName(n.ObjectRef) + ", or drop it from the prerequisites"}}
	case o == nil:
		return nil
	}

	var all []suggestion
	if parent != nil && parent.Reason == contract.ReasonDependents && !n.Deleting {
		all = append(all, suggestion{a.kubectl("delete", o), "Delete the dependent too, unless it can drop the dependency"})
	}
	if len(o.Status.InterruptedCreates) > 0 {
		all = append(all, suggestion{a.commandFor(o, "resolve"), "See the interrupted creates, and import or discard each"})
	}
	return append(all, a.remedies(n)...)
}

func (a *app) remedies(n *node) []suggestion {
	o := n.object
	own := func(purpose, verb string, args ...string) suggestion {
		return suggestion{a.commandFor(o, verb, args...), purpose}
	}
	pods := func(purpose string) []suggestion {
		return []suggestion{{a.commandLine("kubectl", "get", "pods", "-A", "-l", "app.kubernetes.io/name=holdfast"), purpose}}
	}
	switch n.Reason {
	case contract.ReasonAwaitingApproval, contract.ReasonPlanChanged:
		if n.PendingPlan != "" {
			return []suggestion{own("Read the plan", "plan"), own("Approve it", "approve", n.PendingPlan)}
		}
	case contract.ReasonSuspended:
		return []suggestion{own("Let it run again", "resume")}
	case contract.ReasonCancelled:
		return []suggestion{own("Run it again", "retry")}
	case contract.ReasonLocked, contract.ReasonPredecessorRunning:
		return []suggestion{own("Only if the holder is known to be dead, override it", "unlock")}
	case contract.ReasonRunFailed, contract.ReasonPreviewFailed, contract.ReasonWorkspaceFailed:
		return []suggestion{own("With access to Temporal, read the engine's output", "logs"), own("Once the cause is fixed, skip the wait", "retry")}
	case contract.ReasonStateMissing, contract.ReasonStateUnreadable, contract.ReasonEngineTooOld:
		return []suggestion{own("Once the cause is fixed, skip the wait", "retry")}
	case contract.ReasonSpecInvalid, contract.ReasonSourceUnavailable, contract.ReasonPrerequisiteCycle, contract.ReasonOwnedByAnother,
		contract.ReasonUnhealthy, contract.ReasonOutputsNotWritten:
		return []suggestion{{a.kubectl("edit", o), "Fix what the message names, or else the spec"}}
	case contract.ReasonTemporalUnavailable:
		return pods("Have an administrator check Temporal, and the controller's way to it")
	case contract.ReasonNoWorker:
		return pods("Have an administrator check the workers of its pool")
	case reasonNotObserved:
		if n.stuck(a.now()) {
			return pods("Have an administrator check the controller")
		}
	default:
	}
	if n.Phase == contract.PhaseRunning {
		return []suggestion{own("Follow the run", "watch")}
	}
	return nil
}

// kubectl names the kind in full, since other operators have a Stack too.
func (a *app) kubectl(verb string, o *object) string {
	return a.commandLine("kubectl", verb, o.kind.resource.GroupResource().String()+"/"+o.Name, "-n", o.Namespace)
}
