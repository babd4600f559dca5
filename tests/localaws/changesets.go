package localaws

import (
	"fmt"
	"maps"
	"slices"

	"holdfast.dev/holdfast/tests/localcloud"
)

type changeSet struct {
	id, name                  string
	status, execution, reason string
	wanted                    version
	changes                   []fields
	// token is that of the request that executed it.
	token string
}

func (s *Server) createChangeSet(c call) (fields, error) {
	wanted, err := evaluate(c.Get("TemplateBody"), c.pairs("Parameters", "ParameterKey", "ParameterValue"), c.pairs("Tags", "Key", "Value"))
	if err != nil {
		return nil, err
	}
	target, creating := s.find(c.Get("StackName")), c.Get("ChangeSetType") == "CREATE"
	switch {
	case target == nil && creating:
		target = s.add(c.Get("StackName"), inReview)
	case target == nil, !creating && target.status == inReview:
		return nil, invalid("Stack [%s] does not exist", c.Get("StackName"))
	case creating && target.status != inReview:
		return nil, invalid("Stack [%s] already exists and cannot be created again with the changeSet", target.name)
	case !creating && !slices.Contains(updatable, target.status):
		return nil, invalid("Stack:%s is in %s state and can not be updated.", target.id, target.status)
	}

	current := target.things
	if c.Get("DeploymentMode") == "REVERT_DRIFT" {
		current = target.actual(c.token)
	}
	name := c.Get("ChangeSetName")
	set := &changeSet{
		id: fmt.Sprintf("arn:aws:cloudformation:us-east-1:%s:changeSet/%s/%d", s.Account, name, len(s.calls)), name: name,
		status: "CREATE_PENDING", execution: "UNAVAILABLE", wanted: wanted, changes: differences(current, wanted),
	}
	if len(set.changes) == 0 && maps.Equal(wanted.tags, target.deployed.tags) && maps.Equal(wanted.outputs, target.deployed.outputs) {
		set.reason = "The submitted information didn't contain changes. Submit different information to create a change set."
	}
	target.changeSets = append(target.changeSets, set)
	return fields{"Id": set.id, "StackId": target.id}, nil
}

func differences(current map[string]localcloud.Thing, wanted version) (changes []fields) {
	add := func(name string, change fields) {
		change["LogicalResourceId"], change["ResourceType"] = name, ThingType
		changes = append(changes, fields{"Type": "Resource", "ResourceChange": change})
	}
	for _, name := range wanted.order {
		switch old, exists := current[name]; {
		case !exists:
			add(name, fields{"Action": "Add"})
		case old.Name != wanted.things[name].Name:
			add(name, fields{"Action": "Modify", "PhysicalResourceId": old.ID, "Replacement": "True"})
		case old.Value != wanted.things[name].Value:
			target := fields{"Attribute": "Properties", "Name": "Value"}
			add(name, fields{"Action": "Modify", "PhysicalResourceId": old.ID, "Replacement": "False", "Details": []fields{{"Target": target}}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(current)) {
		if _, kept := wanted.things[name]; !kept {
			add(name, fields{"Action": "Remove", "PhysicalResourceId": current[name].ID})
		}
	}
	return changes
}

func (s *Server) serveChangeSet(action string, c call) (fields, error) {
	for _, target := range s.stacks {
		i := slices.IndexFunc(target.changeSets, func(set *changeSet) bool { return set.id == c.Get("ChangeSetName") })
		switch {
		case i < 0:
		case action == "DescribeChangeSet":
			return target.changeSets[i].describe(c), nil
		case action == "ExecuteChangeSet":
			return fields{}, target.execute(target.changeSets[i], c)
		default:
			target.changeSets = slices.Delete(target.changeSets, i, i+1)
			return fields{}, nil
		}
	}
	return nil, refusal{"ChangeSetNotFound", "ChangeSet [" + c.Get("ChangeSetName") + "] does not exist"}
}

// describe answers that it is pending once, and then what has become of it.
func (set *changeSet) describe(c call) fields {
	answer := fields{
		"ChangeSetId": set.id, "Status": set.status, "ExecutionStatus": set.execution, "Tags": members(set.wanted.tags, "Key", "Value"),
	}
	switch {
	case set.status != "CREATE_PENDING":
		answer["StatusReason"] = set.reason
		c.page(answer, "Changes", set.changes)
	case set.reason != "":
		set.status = "FAILED"
	default:
		set.status, set.execution = "CREATE_COMPLETE", "AVAILABLE"
	}
	return answer
}
