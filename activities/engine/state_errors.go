package engine

import (
	"strings"

	"holdfast.dev/holdfast/internal/contract"
)

const startAfresh = "If its resources are really gone, delete the object and force-finalize it: created again, it starts afresh."

// StateMissing says that a deployed stack has no state.
func StateMissing(stack string) error {
	return contract.Problemf(contract.ReasonStateMissing,
		"The stack %s was deployed, but its state is gone or empty. Restore the state. %s", stack, startAfresh)
}

// StateEmptied says that something other than a run has taken every resource out of a stack's state.
func StateEmptied(stack string) error {
	return contract.Problemf(contract.ReasonStateMissing,
		"The stack %s has no resources in its state, though its last run left some. Restore the state. %s", stack, startAfresh)
}

// StateUnreadable says that a stack has a state which the tool cannot make sense of, and why not.
func StateUnreadable(stack, cause string) error {
	return contract.Problemf(contract.ReasonStateUnreadable,
		"The state of the stack %s cannot be read: %s. Restore the state, or give the run the key or the version that reads it. "+
			"If its resources are really gone, delete the object, force-finalize it and remove the state: created again, it starts afresh.",
		stack, strings.TrimSuffix(strings.TrimSpace(cause), "."))
}

// ErrInDoubt refuses a destroy of resources that the object may not have made.
var ErrInDoubt = contract.Problemf(contract.ReasonMayNeverHaveDeployed,
	"The stack has resources, but no run of this object is known to have reached one, so they may be someone else's.")

// CredentialsChanged refuses a destroy whose renewed credentials do not find the named resources.
func CredentialsChanged(missing []string) error {
	return contract.Problemf(contract.ReasonCredentialsChanged,
		"Its credentials have changed since it was deployed, and may be another account's: they do not find %s.", contract.List(missing))
}
