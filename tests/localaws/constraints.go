package localaws

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// constraint is what the API reference demands of one parameter of a request.
type constraint struct {
	required bool
	// shortest and longest bound its length. A longest of zero is no bound.
	shortest, longest int
	pattern           *regexp.Regexp
}

func matching(pattern string, longest int) constraint {
	return constraint{shortest: 1, longest: longest, pattern: regexp.MustCompile("^(?:" + pattern + ")$")}
}

func required(c constraint) constraint {
	c.required = true
	return c
}

var (
	anything      = constraint{}
	boolean       = matching("true|false", 0)
	stackNameOrID = matching(`[a-zA-Z][-a-zA-Z0-9]*|arn:(aws|aws-us-gov|aws-cn):[-a-zA-Z0-9:/._+]*`, 0)
	setNameOrID   = matching(`[a-zA-Z][-a-zA-Z0-9]*|arn:[-a-zA-Z0-9:/]*`, 1600)
	requestToken  = matching(`[a-zA-Z0-9][-a-zA-Z0-9]*`, 128)
	nextToken     = matching(`\d+`, 1024)
)

// constraints has the parameters of each action that the server implements. It refuses any other, so that a client cannot
// come to rely on one that was never checked against the reference. N stands for the index of a list's member.
var constraints = map[string]map[string]constraint{
	"GetCallerIdentity": {},
	"AssumeRole": {
		"RoleArn": {required: true, shortest: 20, longest: 2048}, "RoleSessionName": required(matching(`[\w+=,.@-]{2,}`, 64)),
		"DurationSeconds": matching(`9\d\d|[1-9]\d{3,4}`, 0),
	},
	"CreateChangeSet": {
		"StackName": required(stackNameOrID), "ChangeSetName": required(matching(`[a-zA-Z][-a-zA-Z0-9]*`, 128)),
		"ChangeSetType": matching("CREATE|UPDATE", 0), "DeploymentMode": matching("REVERT_DRIFT", 0), "IncludeNestedStacks": boolean,
		"ClientToken": {shortest: 1, longest: 128}, "Description": {shortest: 1, longest: 1024},
		"TemplateBody": {shortest: 1}, "TemplateURL": matching("https://.*", 5120),
		"Capabilities.member.N":            matching("CAPABILITY_(IAM|NAMED_IAM|AUTO_EXPAND)", 0),
		"Parameters.member.N.ParameterKey": anything, "Parameters.member.N.ParameterValue": anything,
		"Tags.member.N.Key": {shortest: 1, longest: 128}, "Tags.member.N.Value": {shortest: 1, longest: 256},
	},
	"DescribeChangeSet": {
		"ChangeSetName": required(setNameOrID), "StackName": stackNameOrID, "IncludePropertyValues": boolean, "NextToken": nextToken,
	},
	"ExecuteChangeSet": {
		"ChangeSetName": required(setNameOrID), "StackName": stackNameOrID, "ClientRequestToken": requestToken,
		"DisableRollback": boolean, "RetainExceptOnCreate": boolean,
	},
	"DeleteChangeSet":        {"ChangeSetName": required(setNameOrID), "StackName": stackNameOrID},
	"ListChangeSets":         {"StackName": required(stackNameOrID), "NextToken": nextToken},
	"GetTemplate":            {"ChangeSetName": setNameOrID, "StackName": anything, "TemplateStage": matching("Original|Processed", 0)},
	"DescribeEvents":         {"ChangeSetName": required(setNameOrID), "StackName": stackNameOrID, "NextToken": nextToken},
	"ListStacks":             {"StackStatusFilter.member.N": matching("[A-Z_]+", 0), "NextToken": nextToken},
	"DescribeStacks":         {"StackName": required(anything)},
	"DescribeStackEvents":    {"StackName": required(anything), "NextToken": nextToken},
	"DeleteStack":            {"StackName": required(anything), "ClientRequestToken": requestToken},
	"CancelUpdateStack":      {"StackName": required(anything), "ClientRequestToken": requestToken},
	"ContinueUpdateRollback": {"StackName": required(stackNameOrID), "ClientRequestToken": requestToken},
	"RollbackStack":          {"StackName": required(stackNameOrID), "ClientRequestToken": requestToken},
	"DetectStackDrift":       {"StackName": required(stackNameOrID)},
	"DescribeStackResourceDrifts": {
		"StackName": required(stackNameOrID), "NextToken": nextToken,
		"StackResourceDriftStatusFilters.member.N": matching("IN_SYNC|MODIFIED|DELETED|NOT_CHECKED|UNKNOWN|UNSUPPORTED", 0),
	},
	"DescribeStackDriftDetectionStatus": {"StackDriftDetectionId": {required: true, shortest: 1, longest: 36}},
}

// longestLists bounds the number of members of a list.
var longestLists = map[string]int{"Tags": 50, "StackResourceDriftStatusFilters": 4}

var listMember = regexp.MustCompile(`^(\w+)\.member\.(\d+)`)

// validate checks a request by itself, before anything is looked up.
func (c call) validate(action string) error {
	known, implemented := constraints[action]
	if !implemented {
		return refusal{"InvalidAction", action}
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if known[name].required && !c.Has(name) {
			return violation(name, "Member must not be null")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if member := listMember.FindStringSubmatch(name); member != nil {
			if index, _ := strconv.Atoi(member[2]); longestLists[member[1]] > 0 && index > longestLists[member[1]] {
				return violation(member[1], "Member must have length less than or equal to %d", longestLists[member[1]])
			}
		}
		rule, found := known[listMember.ReplaceAllString(name, "$1.member.N")]
		if !found && name != "Action" && name != "Version" {
			return invalid("The scripted server does not implement %s of %s", name, action)
		}
		if err := rule.check(name, c.Get(name)); err != nil {
			return err
		}
	}
	return nil
}

func (c constraint) check(name, value string) error {
	switch length := utf8.RuneCountInString(value); {
	case length < c.shortest:
		return violation(name, "Member must have length greater than or equal to %d", c.shortest)
	case c.longest > 0 && length > c.longest:
		return violation(name, "Member must have length less than or equal to %d", c.longest)
	case c.pattern != nil && !c.pattern.MatchString(value):
		return violation(name, "Member must satisfy regular expression pattern: %s", c.pattern)
	}
	return nil
}

func violation(name, format string, args ...any) error {
	return invalid("1 validation error detected: Value at '%s' failed to satisfy constraint: %s", name, fmt.Sprintf(format, args...))
}

// tags returns the request's tags.
func (c call) tags() (map[string]string, error) {
	tags := c.pairs("Tags", "Key", "Value")
	for key := range tags {
		if strings.HasPrefix(strings.ToLower(key), "aws:") {
			return nil, invalid("aws: prefixed tag key names are not allowed for external use.")
		}
	}
	return tags, nil
}
