package cloudformation

import (
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

func (e *cfnEngine) tag(key string) string { return tagMap(e.stack.Tags)[key] }

// namesObject reports whether the tags name this object as the owner.
func (e *cfnEngine) namesObject(tags []cfntypes.Tag) bool {
	values := tagMap(tags)
	return values[cfnopts.NamespaceTag] == e.options.Namespace && values[cfnopts.NameTag] == e.options.Name
}

func (e *cfnEngine) owned() bool { return e.namesObject(e.stack.Tags) }

// mayUpdate reports whether the stack is the object's, or was handed over by another object of the namespace. The
// update then corrects the tags.
func (e *cfnEngine) mayUpdate() bool {
	return e.owned() || e.job.Inherited && e.tag(cfnopts.NamespaceTag) == e.options.Namespace
}

func (e *cfnEngine) notOwned() error {
	owner := "no object"
	if name := e.tag(cfnopts.NameTag); name != "" {
		owner = e.tag(cfnopts.NamespaceTag) + "/" + name
	}
	return contract.Problemf(contract.ReasonOwnedByAnother,
		"The stack %s exists, and its tags give it to %s. To give it to this one, tag it with %s=%s and %s=%s.",
		e.options.StackName, owner, cfnopts.NamespaceTag, e.options.Namespace, cfnopts.NameTag, e.options.Name)
}
