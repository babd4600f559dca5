package cloudformation

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// AWS's limits on a stack's tags. It takes 50, and three of those are the operator's.
const (
	maxTags     = 47
	maxTagKey   = 128
	maxTagValue = 256
)

func (a adapter) tags(s *kind.Spec) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, a.defaults.Tags)
	for _, tag := range a.object.Spec.StackTags {
		tags[tag.Key] = tag.Value
		if tag.Key == cfnopts.NameTag || tag.Key == cfnopts.NamespaceTag {
			s.Invalid("spec.stackTags has %s, which says what owns the stack and is set by the operator. Remove it.", tag.Key)
		}
	}
	checkTags(s, tags)
	return tags
}

// checkTags refuses what AWS would, since its own message names a tag only by its place in a request.
func checkTags(s *kind.Spec, tags map[string]string) {
	const where = "In spec.stackTags or the controller's --stack-tags,"
	keys := slices.Sorted(maps.Keys(tags))
	for _, key := range keys {
		switch keyLength, valueLength := utf8.RuneCountInString(key), utf8.RuneCountInString(tags[key]); {
		case keyLength == 0 || keyLength > maxTagKey:
			s.Invalid("%s the tag %q has a key of %d characters. AWS takes 1 to %d.", where, key, keyLength, maxTagKey)
		case valueLength == 0 || valueLength > maxTagValue:
			s.Invalid("%s the tag %q has a value of %d characters. AWS takes 1 to %d.", where, key, valueLength, maxTagValue)
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			s.Invalid("%s the tag %q begins with aws:, which AWS keeps for its own.", where, key)
		}
	}
	own := slices.DeleteFunc(keys, func(key string) bool {
		return key == cfnopts.NameTag || key == cfnopts.NamespaceTag || key == cfnopts.VersionTag
	})
	if len(own) > maxTags {
		s.Invalid("%s there are %d tags. AWS takes %d beside the operator's.", where, len(own), maxTags)
	}
}
