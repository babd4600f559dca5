package localaws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type changeSet struct {
	id, stackID, name, description string
	status, execution, reason      string
	wanted                         version
	changes                        []change
	// clientToken is that of the request that made it.
	clientToken string
}

func (s *Server) createChangeSet(c call) (fields, error) {
	name, creating, driftAware := c.Get("ChangeSetName"), c.Get("ChangeSetType") == "CREATE", c.Has("DeploymentMode")
	target := s.find(c.Get("StackName"))
	switch {
	case creating && driftAware:
		return nil, invalid("DeploymentMode REVERT_DRIFT needs a stack that exists")
	case target == nil && creating:
		target = s.newStack(c.Get("StackName"), inReview)
	case target == nil, !creating && target.status == inReview:
		return nil, invalid("Stack [%s] does not exist", c.Get("StackName"))
	case creating && target.status != inReview:
		return nil, invalid("Stack [%s] already exists and cannot be created again with the changeSet", target.name)
	case !creating && !slices.Contains(updatable, target.status):
		return nil, invalid("Stack:%s is in %s state and can not be updated.", target.id, target.status)
	}
	for _, other := range target.changeSets {
		if other.name == name && c.Has("ClientToken") && other.clientToken == c.Get("ClientToken") {
			return fields{"Id": other.id, "StackId": target.id}, nil
		} else if other.name == name {
			return nil, refusal{"AlreadyExistsException", "ChangeSet " + name + " already exists"}
		}
	}
	wanted, err := s.evaluate(c, target.id)
	if err != nil {
		return nil, err
	}

	set := &changeSet{
		id:      fmt.Sprintf("arn:aws:cloudformation:us-east-1:%s:changeSet/%s/%d", s.Account, name, len(s.calls)),
		stackID: target.id, name: name, description: c.Get("Description"), clientToken: c.Get("ClientToken"),
		status: "CREATE_PENDING", execution: "UNAVAILABLE", wanted: wanted, changes: target.differences(wanted, driftAware, c.token),
	}
	if len(set.changes) == 0 && maps.Equal(wanted.tags, target.ownTags()) && maps.Equal(wanted.outputs, target.deployed.outputs) {
		set.reason = "The submitted information didn't contain changes. Submit different information to create a change set."
	}
	if !slices.Contains(s.stacks, target) {
		s.stacks = append(s.stacks, target)
	}
	target.changeSets = append(target.changeSets, set)
	return fields{"Id": set.id, "StackId": target.id}, nil
}

// findChangeSet takes an ARN, or a name together with its stack's.
func (s *Server) findChangeSet(c call) (*stack, *changeSet, error) {
	name := c.Get("ChangeSetName")
	if !strings.HasPrefix(name, "arn:") && !c.Has("StackName") {
		return nil, nil, invalid("StackName must be specified if ChangeSetName is not specified as an ARN.")
	}
	for _, target := range s.stacks {
		for _, set := range target.changeSets {
			if set.id == name || set.name == name && target == s.find(c.Get("StackName")) {
				return target, set, nil
			}
		}
	}
	return nil, nil, refusal{"ChangeSetNotFound", "ChangeSet [" + name + "] does not exist"}
}

func (s *Server) serveChangeSet(action string, c call) (fields, error) {
	target, set, err := s.findChangeSet(c)
	if err != nil {
		return nil, err
	}
	switch action {
	case "DescribeChangeSet":
		return s.describeChangeSet(set, c), nil
	case "DescribeEvents":
		return s.validationEvents(set, c), nil
	case "ExecuteChangeSet":
		return fields{}, target.execute(set, c)
	case "GetTemplate":
		if set.status == "CREATE_PENDING" && cmp.Or(c.Get("TemplateStage"), "Processed") == "Processed" {
			return nil, invalid("The processed template is not available until the change set has been created")
		}
		return set.wanted.text(c), nil
	}
	if set.status == "CREATE_PENDING" || set.execution == "EXECUTE_IN_PROGRESS" {
		return nil, refusal{"InvalidChangeSetStatus", "Cannot delete ChangeSet in status " + set.status + " and " + set.execution}
	}
	target.changeSets = slices.DeleteFunc(target.changeSets, func(other *changeSet) bool { return other == set })
	return fields{}, nil
}

// settle ends the creation of a change set, which is pending only for the first call that looks at it.
func (set *changeSet) settle() {
	switch {
	case set.status != "CREATE_PENDING":
	case set.reason != "":
		set.status = "FAILED"
	default:
		set.status, set.execution = "CREATE_COMPLETE", "AVAILABLE"
	}
}

func (s *Server) describeChangeSet(set *changeSet, c call) fields {
	defer set.settle()
	answer := fields{
		"ChangeSetId": set.id, "StackId": set.stackID, "Description": set.description, "Status": set.status, "ExecutionStatus": set.execution,
		"Tags": members(set.wanted.tags, "Key", "Value"), "Parameters": set.wanted.parameters,
	}
	if set.status == "CREATE_PENDING" {
		return answer
	}
	withValues := c.Get("IncludePropertyValues") == "true"
	if !withValues { // AWS loses the reason when it is asked for values.
		answer["StatusReason"] = set.reason
	}
	var changes []fields
	for _, listed := range set.changes {
		if !withValues || !s.opaque[listed.name] {
			changes = append(changes, listed.describe(withValues))
		}
	}
	return c.page(answer, "Changes", changes)
}

func (s *Server) validationEvents(set *changeSet, c call) fields {
	var events []fields
	if s.warning != "" && len(set.changes) > 0 {
		events = append(events, fields{
			"EventType": "VALIDATION_ERROR", "ValidationFailureMode": "WARN", "ValidationName": "SCRIPTED_VALIDATION",
			"ValidationStatusReason": s.warning, "LogicalResourceId": set.changes[0].name, "ResourceType": ThingType,
		})
	}
	return c.page(fields{}, "OperationEvents", events)
}
