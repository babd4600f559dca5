// Package waitview tells what objects wait for, whether they are stuck, and what would help.
package waitview

import (
	"context"
	"slices"
	"time"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// usualPodWait is how long a new node, or the pull of a large image, may take with nothing amiss.
const usualPodWait = 10 * time.Minute

// Explanation says what an object waits for, and what would help.
type Explanation struct {
	// Node is the object, with its blockers below it.
	*Node

	// Stuck is as in a Row.
	Stuck bool
	// Roots are the blockers that wait for no other object.
	Roots []contract.ObjectRef
	// Suggestions begin with those for the roots.
	Suggestions []view.Suggestion
}

// Why follows an object's blockers to the root causes.
func Why(ctx context.Context, r *view.Reader, o *view.Object) Explanation {
	now := r.Now()
	top := newBlockerGraph(r, withRefusalEvents(ctx, r, o)).expand(ctx, o.Ref, map[contract.ObjectRef]bool{})
	e := Explanation{Node: top, Stuck: top.stuck(now)}
	e.collect(top, nil, now)
	// While the cluster refuses the controller's writes, it would refuse the removal of the finalizer too. A destroy that
	// doubts its new credentials has yet to try the deployed ones.
	if top.Deleting && e.Stuck && top.Reason != contract.ReasonWriteRefused && top.Reason != contract.ReasonCredentialsChanged {
		e.Suggestions = append(e.Suggestions, view.Suggestion{
			Action: o.Action(view.ForceFinalize), Purpose: "As a last resort, finalize it and leave its resources",
		})
	}
	return e
}

// WhyRollout says what a rollout waits for, and follows the targets that hold it up to the root causes.
func WhyRollout(ctx context.Context, r *view.Reader, rollout *holdfastv1.StackRollout) Explanation {
	g := newBlockerGraph(r)
	g.nodes[rolloutview.Ref(rollout)] = rolloutNode(rollout)
	top := g.expand(ctx, rolloutview.Ref(rollout), map[contract.ObjectRef]bool{})
	e := Explanation{Node: top, Stuck: top.stuck(r.Now())}
	e.collect(top, nil, r.Now())
	return e
}

// collect adds the roots and the suggestions of the tree below n, children first.
func (e *Explanation) collect(n, parent *Node, now time.Time) {
	if n.Repeated {
		return
	}
	if len(n.Children) == 0 && parent != nil {
		e.Roots = append(e.Roots, n.ObjectRef)
	}
	for _, child := range n.Children {
		e.collect(child, n, now)
	}
	e.Suggestions = append(e.Suggestions, suggest(n, parent, now)...)
}

// stuck reports whether the top of a tree of blockers is failing or needs a person. A wait for other objects is stuck
// only if one of them will not end it.
func (n *Node) stuck(now time.Time) bool {
	switch {
	case n.Repeated:
		return n.Cycle
	case n.Rollout != nil:
		return rolloutview.Stuck(n.Rollout, now)
	case n.hold != nil:
		return n.hold.Stuck
	case n.Phase == contract.PhaseReady, n.Phase == contract.PhaseRunning:
		return false
	case n.Phase == contract.PhaseStalled:
		return true
	case len(n.Children) > 0:
		return slices.ContainsFunc(n.Children, func(child *Node) bool { return n.waitsInVainFor(child, now) || child.stuck(now) })
	}
	switch n.Reason {
	case contract.ReasonRunFailed, contract.ReasonPreviewFailed, contract.ReasonUnhealthy, contract.ReasonAwaitingApproval,
		contract.ReasonSuspended, contract.ReasonLocked, contract.ReasonTemporalUnavailable, contract.ReasonNoWorker:
		return true
	case contract.ReasonWaitingForNode, contract.ReasonWaitingForPod:
		return now.Sub(n.Since) > usualPodWait
	default:
		return now.Sub(n.Since) > view.BriefWait
	}
}

// waitsInVainFor reports whether a blocker will never end the wait, however healthy it is.
func (n *Node) waitsInVainFor(blocker *Node, now time.Time) bool {
	switch n.Reason {
	case contract.ReasonDependents:
		return !blocker.Deleting // A dependent that nobody has deleted never goes.
	case contract.ReasonPrerequisite:
		// A prerequisite that has long been ready and still does not count, such as a preview, never will.
		return blocker.Phase == contract.PhaseReady && min(now.Sub(blocker.Since), now.Sub(n.Since)) > view.BriefWait
	default:
		return false
	}
}
