package contract

import "strings"

// Action is what a StackOperation does.
type Action string

// The actions.
const (
	// ActionReplace replaces the addresses, and updates what depends on them.
	ActionReplace Action = "replace"
	// ActionTargets updates only the addresses.
	ActionTargets Action = "targets"
	// ActionImport takes an existing resource into the state.
	ActionImport Action = "import"
	// ActionForget removes the addresses from the state, and leaves the resources in the cloud.
	ActionForget Action = "forget"
	// ActionMove gives a resource another address.
	ActionMove Action = "move"
	// ActionRefresh makes the state match the cloud.
	ActionRefresh Action = "refresh"
)

// StateOnly reports whether the action edits the state, and changes no resource.
func (a Action) StateOnly() bool { return a != ActionReplace && a != ActionTargets }

// MayEmptyState reports whether the action can remove the state's last resource.
func (a Action) MayEmptyState() bool { return a != ActionImport && a != ActionMove }

// StackOperation is one thing that a person has asked to have done once, with the name and UID of the object that asks.
type StackOperation struct {
	Name   string `json:"name"`
	UID    string `json:"uid"`
	Action Action `json:"action"`
	// Addresses are the resources that it acts on. An import and a move have one, and a refresh none.
	Addresses []string `json:"addresses,omitempty"`
	// To is the new address of a move.
	To string `json:"to,omitempty"`
	// ImportID is the cloud's id of the resource to import. It may be a secret, so it reaches a runner by way of the
	// snapshot that ImportSnapshot names.
	ImportID       string `json:"-"`
	ImportSnapshot string `json:"importSnapshot,omitempty"`
	// ImportType is that resource's type, for an address that has none.
	ImportType string `json:"importType,omitempty"`
}

// String says what the operation does, as in "move a to b". It leaves out an import's id, which may be a secret.
func (o StackOperation) String() string {
	addresses := strings.Join(o.Addresses, ", ")
	switch o.Action {
	case ActionTargets:
		return "update only " + addresses
	case ActionMove:
		return "move " + addresses + " to " + o.To
	case ActionRefresh:
		return "refresh the state"
	case ActionReplace, ActionImport, ActionForget:
	}
	return string(o.Action) + " " + addresses
}

// ReasonOperationRefused says that a StackOperation cannot be done as it is written, so trying again would not help.
const ReasonOperationRefused Reason = "OperationRefused"
