package localaws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"holdfast.dev/holdfast/tests/localcloud"
)

const (
	inReview = "REVIEW_IN_PROGRESS"
	deleted  = "DELETE_COMPLETE"
)

// updatable are the statuses in which a stack takes an update.
var updatable = []string{
	"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE", "UPDATE_FAILED", "UPDATE_ROLLBACK_COMPLETE",
	"IMPORT_ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_FAILED",
}

// stack is guarded by its server's lock.
type stack struct {
	server           *Server
	id, name, status string

	deployed   version
	things     map[string]localcloud.Thing
	changeSets []*changeSet
	// executed is the id of the last change set that was.
	executed string
	// token is that of the request which began the last operation.
	token string
	// events are newest first.
	events []fields
}

func (s *Server) add(name, status string) *stack {
	added := &stack{
		server: s, name: name, status: status, things: map[string]localcloud.Thing{},
		id: fmt.Sprintf("arn:aws:cloudformation:us-east-1:%s:stack/%s/%d", s.Account, name, len(s.stacks)),
	}
	s.stacks = append(s.stacks, added)
	return added
}

// find knows a deleted stack only by its id.
func (s *Server) find(nameOrID string) *stack {
	for _, candidate := range s.stacks {
		if candidate.id == nameOrID || candidate.name == nameOrID && candidate.status != deleted {
			return candidate
		}
	}
	return nil
}

// Stack is what a test may know of a stack.
type Stack struct {
	ID, Status string
	Tags       map[string]string
	Things     []localcloud.Thing
	// Unexecuted counts its change sets that never were executed.
	Unexecuted int
}

// Stack describes a stack, or returns the zero value if there is none of that name.
func (s *Server) Stack(name string) Stack {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.find(name)
	if found == nil {
		return Stack{}
	}
	described := Stack{
		ID: found.id, Status: found.status, Tags: maps.Clone(found.deployed.tags), Things: slices.Collect(maps.Values(found.things)),
	}
	for _, set := range found.changeSets {
		if set.token == "" {
			described.Unexecuted++
		}
	}
	return described
}

// Set gives a stack a status and, if they are not nil, tags. It makes one with no resources if there is none.
func (s *Server) Set(name, status string, tags map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.find(name)
	if found == nil {
		found = s.add(name, status)
	}
	if found.status = status; tags != nil {
		found.deployed.tags = tags
	}
}

func (s *Server) listStacks(c call) fields {
	var summaries []fields
	for _, listed := range s.stacks {
		if listed.status == cmp.Or(c.Get("StackStatusFilter.member.1"), listed.status) {
			summaries = append(summaries, fields{"StackId": listed.id, "StackName": listed.name, "StackStatus": listed.status})
		}
	}
	return c.page(fields{}, "StackSummaries", summaries)
}

func (st *stack) serve(action string, c call) (fields, error) {
	var list []fields
	switch action {
	case "DescribeStacks":
		return fields{"Stacks": []fields{{
			"StackId": st.id, "StackName": st.name, "StackStatus": st.status, "ChangeSetId": st.executed,
			"Tags": members(st.deployed.tags, "Key", "Value"), "Outputs": members(st.deployed.outputs, "OutputKey", "OutputValue"),
		}}}, nil
	case "DescribeStackEvents":
		return c.page(fields{}, "StackEvents", st.events), nil
	case "ListChangeSets":
		for _, set := range st.changeSets {
			list = append(list, fields{"ChangeSetId": set.id, "ChangeSetName": set.name, "Status": set.status, "ExecutionStatus": set.execution})
		}
		return c.page(fields{}, "Summaries", list), nil
	case "DetectStackDrift":
		return fields{"StackDriftDetectionId": st.id}, nil
	case "DescribeStackDriftDetectionStatus":
		return fields{"DetectionStatus": "DETECTION_COMPLETE"}, nil
	case "DescribeStackResourceDrifts":
		actual := st.actual(c.token)
		for _, name := range slices.Sorted(maps.Keys(st.things)) {
			if actual[name] != st.things[name] {
				list = append(list, fields{"LogicalResourceId": name, "ResourceType": ThingType, "StackResourceDriftStatus": "MODIFIED"})
			}
		}
		return c.page(fields{}, "StackResourceDrifts", list), nil
	case "CancelUpdateStack":
		return fields{}, st.cancel()
	case "ContinueUpdateRollback":
		return fields{}, st.rollBackFrom("UPDATE_ROLLBACK_FAILED", c)
	case "RollbackStack":
		return fields{}, st.rollBackFrom("UPDATE_FAILED", c)
	case "DeleteStack":
		return fields{}, st.delete(c)
	}
	return nil, refusal{"InvalidAction", action}
}

// actual reads the stack's things from the cloud.
func (st *stack) actual(token string) map[string]localcloud.Thing {
	actual := map[string]localcloud.Thing{}
	for name, thing := range st.things {
		read := localcloud.Request{Op: localcloud.Read, Thing: thing}
		if found, err := localcloud.NewClient(st.server.cloud, token).Do(context.Background(), read); err == nil {
			actual[name] = found
		}
	}
	return actual
}
