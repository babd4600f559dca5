package kinds

import (
	"fmt"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

var lacksNothing = map[contract.Action]string{}

// cloudFormationLacks has every action, since AWS keeps such a stack's state, and changes it only through a template.
var cloudFormationLacks = map[contract.Action]string{
	contract.ActionReplace: "Give the resource another logical id in the template.",
	contract.ActionTargets: "An update always covers the whole template.",
	contract.ActionImport:  "Import it with a change set of the type IMPORT in AWS, and add it to the template.",
	contract.ActionForget:  "Give the resource DeletionPolicy: Retain, and then remove it from the template.",
	contract.ActionMove:    "Rename it with a stack refactor in AWS, and then in the template.",
	contract.ActionRefresh: "Set spec.driftDetection to compare the cloud with the template.",
}

// CheckAction fails, and says what to do instead, if the kind's engine cannot do the action.
func (k Kind) CheckAction(action contract.Action) error {
	if instead, lacks := k.Unsupported[action]; lacks {
		return fmt.Errorf("a %s cannot do %q. %s", k.Name, action, instead)
	}
	return nil
}

// OperationOf translates a StackOperation. The result has no Action if the spec names none.
func OperationOf(resource *holdfastv1.StackOperation) contract.StackOperation {
	operation := contract.StackOperation{Name: resource.Name, UID: string(resource.UID)}
	switch spec := resource.Spec; {
	case len(spec.Replace) > 0:
		operation.Action, operation.Addresses = contract.ActionReplace, spec.Replace
	case len(spec.Forget) > 0:
		operation.Action, operation.Addresses = contract.ActionForget, spec.Forget
	case len(spec.Targets) > 0:
		operation.Action, operation.Addresses = contract.ActionTargets, spec.Targets
	case spec.Import != nil:
		operation.Action, operation.Addresses = contract.ActionImport, []string{spec.Import.Resource}
		operation.ImportID, operation.ImportType = spec.Import.ID, spec.Import.Type
	case spec.Move != nil:
		operation.Action, operation.Addresses, operation.To = contract.ActionMove, []string{spec.Move.From}, spec.Move.To
	case spec.Refresh:
		operation.Action = contract.ActionRefresh
	}
	return operation
}
