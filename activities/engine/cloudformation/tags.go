package cloudformation

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// onlyOwnTags describes a change set whose tags are all the object's. The controller for Flux describes each of its
// change sets so, and never passes on another's tag.
const onlyOwnTags = "Managed by Flux"

// tagPlan is what becomes of the stack's tags. A change set replaces them all, so it must repeat those of others.
type tagPlan struct {
	all         map[string]string
	keepsOthers bool
	// changes are sentences about how all differs from the stack's tags.
	changes []string
}

// description is that of a change set with these tags.
func (t tagPlan) description() string {
	if t.keepsOthers {
		return onlyOwnTags + ", with tags that others have set"
	}
	return onlyOwnTags
}

// planTags keeps every tag of the stack but those that the object once set and has dropped. It keeps an existing version
// tag too, as changing that would update every resource.
func (e *cfnEngine) planTags(ctx context.Context) (tagPlan, error) {
	present := map[string]string{}
	if exists(e.stack) {
		present = tagMap(e.stack.Tags)
	}
	// No request may name a tag that one of AWS's services has set.
	maps.DeleteFunc(present, func(key, _ string) bool { return strings.HasPrefix(strings.ToLower(key), "aws:") })

	all := map[string]string{cfnopts.VersionTag: cmp.Or(present[cfnopts.VersionTag], "holdfast")}
	maps.Copy(all, e.options.Tags)
	all[cfnopts.NamespaceTag], all[cfnopts.NameTag] = e.options.Namespace, e.options.Name

	others := maps.Clone(present)
	maps.DeleteFunc(others, func(key, _ string) bool {
		_, wanted := all[key]
		return wanted || slices.Contains(strings.Fields(e.job.Memo), tagDigest(key))
	})
	if len(others) > 0 {
		own, err := e.lastOwnTags(ctx)
		if err != nil {
			return tagPlan{}, err
		}
		maps.DeleteFunc(others, func(key, value string) bool { return own[key] == value })
	}
	maps.Copy(all, others)
	return tagPlan{all: all, keepsOthers: len(others) > 0, changes: tagChanges(present, all)}, nil
}

// tagMemo lets later runs tell the tags that the object has set. A tag on the stack could say so too, but AWS would copy
// it to every resource.
func (e *cfnEngine) tagMemo() string {
	var digests []string
	for _, key := range slices.Sorted(maps.Keys(e.options.Tags)) {
		digests = append(digests, tagDigest(key))
	}
	return strings.Join(digests, " ")
}

func tagDigest(key string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(key))) }

// lastOwnTags returns the tags of the stack's last change set, if they were all the object's. That stands in for the memo
// where the last deployment has left none.
func (e *cfnEngine) lastOwnTags(ctx context.Context) (map[string]string, error) {
	if aws.ToString(e.stack.ChangeSetId) == "" {
		return nil, nil
	}
	set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: e.stack.ChangeSetId})
	switch {
	case refusedWith(err, "ChangeSetNotFound", "does not exist"), err == nil && aws.ToString(set.Description) != onlyOwnTags:
		return nil, nil
	case err != nil:
		return nil, failed(cfnopts.CallFailed, "Cannot describe the stack's last change set", err)
	}
	return tagMap(set.Tags), nil
}

func tagMap(tags []cfntypes.Tag) map[string]string {
	values := map[string]string{}
	for _, tag := range tags {
		values[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return values
}

func tagChanges(before, after map[string]string) (changes []string) {
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		old, had := before[key]
		switch value, has := after[key]; {
		case !had:
			changes = append(changes, fmt.Sprintf("Add the tag %q to the stack, as %q.", key, value))
		case !has:
			changes = append(changes, fmt.Sprintf("Remove the stack's tag %q, which is %q.", key, old))
		case value != old:
			changes = append(changes, fmt.Sprintf("Change the stack's tag %q from %q to %q.", key, old, value))
		}
	}
	return changes
}
