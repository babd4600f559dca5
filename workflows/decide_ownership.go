package workflows

import (
	"fmt"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// peer finds another object with that claim on the stack.
func (m *memory) peer(identity contract.Identity, claim contract.Claim) *contract.Peer {
	for _, p := range m.Desired.Peers {
		if p.Concerns(identity) && p.Claim == claim {
			return &p
		}
	}
	return nil
}

// isHandOverRecipient reports whether the owner of the wanted stack is waiting to hand it over to this object.
func (m *memory) isHandOverRecipient() bool {
	wanted := m.Record.Fetched
	if wanted == nil || m.Desired.Policy.Preview {
		return false
	}
	return !m.Record.Owns(wanted.Identity) && m.peer(wanted.Identity, contract.ClaimHandsOver) != nil
}

// awaitOwnership returns the wait for a stack that another object has, if there is one.
func (m *memory) awaitOwnership(stack contract.Identity) (step, bool) {
	owns := m.Record.Owns(stack)
	if owner := m.peer(stack, contract.ClaimOwns); owner != nil && (owner.Senior || !owns) {
		if owner.PerhapsOther {
			return perhapsOwnedBy(owner.Object, stack), true
		}
		return ownedBy(owner.Object, stack), true
	}
	if former := m.peer(stack, contract.ClaimLeft); former != nil && !owns {
		return leftBy(*former, m.Desired.Object), true
	}
	return step{}, false
}

func ownedBy(owner contract.ObjectRef, identity contract.Identity) step {
	return waiting(contract.PhaseStalled, contract.ReasonOwnedByAnother,
		fmt.Sprintf("The stack %s is owned by %s.", identity, owner),
		"Goes on when that object is gone, or this one names another stack.", owner)
}

func perhapsOwnedBy(owner contract.ObjectRef, identity contract.Identity) step {
	return waiting(contract.PhaseStalled, contract.ReasonOwnedByAnother,
		fmt.Sprintf("The stack %s may be owned by %s, whose organization or storage account is not on record.", identity, owner),
		"Goes on when that object has read its state in another account, for which it must not be suspended, or is gone.", owner)
}

// leftBy is the wait of an object whose stack was left in place by an object of another namespace.
func leftBy(former contract.Peer, object contract.ObjectRef) step {
	whose := "another namespace"
	if former.Object.Namespace == object.Namespace {
		whose = "an earlier namespace of that name"
	}
	next := fmt.Sprintf("Goes on when this object names another stack, or takes that one over with "+
		"`kubectl annotate --field-manager=flux-client-side-apply -n %s %s/%s holdfast.dev/take-over=%s`.",
		object.Namespace, strings.ToLower(object.Kind), object.Name, former.Object.Namespace)
	if former.KeptState != "" {
		next = fmt.Sprintf("Its state went with the namespace. "+
			"Goes on when an administrator gives that back with `holdfast orphans restore %s`.", former.KeptState)
	}
	return waiting(contract.PhaseStalled, contract.ReasonOwnedByAnother,
		fmt.Sprintf("The stack %s was left in place by %s, of %s.", former.Identity, former.Object, whose), next)
}

// handOverRecipient finds an object in the same namespace that wants the stack, or whose identity is not known yet.
func (m *memory) handOverRecipient() *contract.Peer {
	for _, p := range m.Desired.Peers {
		if p.Object.Namespace == m.Desired.Object.Namespace &&
			(p.Claim == contract.ClaimUnknown || p.Claim == contract.ClaimWants && p.Concerns(m.deployedStack())) {
			return &p
		}
	}
	return nil
}

// handingOver is the wait of a deleted object for a peer that may take its stack over.
func handingOver(recipient contract.Peer) step {
	doubt, then := "%s may name the same stack.", "If it does, it takes the stack over and nothing is destroyed."
	if recipient.Claim == contract.ClaimUnknown && recipient.Identity.Resolved() {
		doubt, then = "%s has yet to read its state, which may be a copy of this one.", "If it has the same resources, nothing is destroyed."
	}
	next := waiting(contract.PhaseWaiting, contract.ReasonHandingOver, fmt.Sprintf(doubt, recipient.Object), then, recipient.Object)
	next.readiness = contract.HandingOver
	next.endsSoon = !recipient.Until.IsZero()
	if next.endsSoon {
		next.status.Next += " It is waited for until about " + display.Time(recipient.Until) + "."
	}
	return next
}
