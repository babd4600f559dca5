package cloudformation

import (
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

func tagOf(tags []cfntypes.Tag, key string) string {
	for _, tag := range tags {
		if aws.ToString(tag.Key) == key {
			return aws.ToString(tag.Value)
		}
	}
	return ""
}

func (e *cfnEngine) tag(key string) string { return tagOf(e.stack.Tags, key) }

// namesObject reports whether the tags name this object as the owner.
func (e *cfnEngine) namesObject(tags []cfntypes.Tag) bool {
	return tagOf(tags, cfnopts.NamespaceTag) == e.options.Namespace && tagOf(tags, cfnopts.NameTag) == e.options.Name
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

// tags returns the tags that the stack should have. It keeps an existing version tag, as changing that would update
// every resource.
func (e *cfnEngine) tags() map[string]string {
	tags := map[string]string{cfnopts.VersionTag: "holdfast"}
	if class := classOf(e.stack); class != absent && class != inReview && e.tag(cfnopts.VersionTag) != "" {
		tags[cfnopts.VersionTag] = e.tag(cfnopts.VersionTag)
	}
	maps.Copy(tags, e.options.Tags)
	tags[cfnopts.NamespaceTag], tags[cfnopts.NameTag] = e.options.Namespace, e.options.Name
	return tags
}
