package workflows

import (
	"fmt"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// peer finds another object with that claim on the stack.
func (m *memory) peer(identity contract.Identity, claim contract.Claim) *contract.Peer {
	for _, p := range m.Desired.Peers {
		if p.Identity == identity && p.Claim == claim {
			return &p
		}
	}
	return nil
}

// isHeir reports whether the owner of the wanted stack is waiting to hand it over.
func (m *memory) isHeir() bool {
	wanted := m.Record.Fetched
	return wanted != nil && !m.Desired.Policy.Preview && !m.Record.Owns(wanted.Identity) && m.peer(wanted.Identity, contract.ClaimHandsOver) != nil
}

func ownedBy(owner contract.ObjectRef, identity contract.Identity) step {
	return waiting(contract.PhaseStalled, contract.ReasonOwnedByAnother,
		fmt.Sprintf("The stack %s is owned by %s.", identity, owner),
		"Goes on when that object is gone, or this one names another stack.", owner)
}

// leftBy is the wait of an object whose stack another namespace had.
func leftBy(former contract.Peer, object contract.ObjectRef) step {
	whose := "another namespace"
	if former.Object.Namespace == object.Namespace {
		whose = "an earlier namespace of that name"
	}
	next := fmt.Sprintf("Goes on when this object names another stack, or takes that one over with `kubectl annotate -n %s %s/%s holdfast.dev/take-over=%s`.",
		object.Namespace, strings.ToLower(object.Kind), object.Name, former.Object.Namespace)
	if former.KeptState != "" {
		next = fmt.Sprintf("Its state went with the namespace. Goes on when an administrator gives that back with `holdfast orphans restore %s`.", former.KeptState)
	}
	return waiting(contract.PhaseStalled, contract.ReasonOwnedByAnother,
		fmt.Sprintf("The stack %s was left in place by %s, of %s.", former.Identity, former.Object, whose), next)
}

// awaitPrerequisites returns the wait for prerequisites, if there is one.
func (m *memory) awaitPrerequisites(now time.Time) (step, bool) {
	var reasons []string
	var blockers []contract.ObjectRef
	var runAgain []contract.RunAgain
	for _, p := range m.Desired.Prerequisites {
		switch {
		case p.Cycle != "":
			return waiting(contract.PhaseStalled, contract.ReasonPrerequisiteCycle,
				"The prerequisites form a cycle: "+p.Cycle+".", "Goes on when one of them drops its prerequisite.", p.Object), true
		case p.Unmet != "":
			reasons = append(reasons, fmt.Sprintf("%s %s", p.Object, p.Unmet))
		case m.stale(p, now):
			reasons = append(reasons, fmt.Sprintf("%s has not succeeded within %s and is asked to run again", p.Object, p.Within))
			runAgain = append(runAgain, contract.RunAgain{Object: p.Object, After: p.LastRun})
		default:
			continue
		}
		blockers = append(blockers, p.Object)
	}
	if len(blockers) == 0 {
		return step{}, false
	}
	blocked := waiting(contract.PhaseWaiting, contract.ReasonPrerequisite,
		"Waiting for prerequisites: "+contract.List(reasons)+".", "Runs as soon as they have succeeded.", blockers...)
	blocked.onPrerequisites, blocked.runAgain = true, runAgain
	return blocked, true
}

// stale reports whether a prerequisite's success is too old. One that came during
// this wait never is, or two slow prerequisites would outdate each other for ever.
func (m *memory) stale(p contract.Prerequisite, now time.Time) bool {
	return p.Within > 0 && now.Sub(p.SucceededAt) > p.Within && (m.NeededSince.IsZero() || p.SucceededAt.Before(m.NeededSince))
}
