package localaws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	// tokens are those of the requests that began its operations, the last one first.
	tokens []string
	// staleStatus is what the next staleReads descriptions show.
	staleStatus string
	staleReads  int
	// drifts is what the last detection found.
	drifts []fields
	// events are newest first.
	events []fields
}

func (s *Server) newStack(name, status string) *stack {
	return &stack{
		server: s, name: name, status: status, things: map[string]localcloud.Thing{},
		id: fmt.Sprintf("arn:aws:cloudformation:us-east-1:%s:stack/%s/%d", s.Account, name, len(s.stacks)),
	}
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
		if !strings.HasPrefix(set.execution, "EXECUTE_") {
			described.Unexecuted++
		}
	}
	return described
}

// Set gives a stack a status and, if they are not nil, tags, as an update without a change set does. It makes a stack
// with no resources if there is none.
func (s *Server) Set(name, status string, tags map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.find(name)
	if found == nil {
		found = s.newStack(name, status)
		s.stacks = append(s.stacks, found)
	}
	if found.status = status; tags != nil {
		found.deployed.tags, found.executed, found.changeSets = tags, "", nil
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
	if err := st.checkToken(c); err != nil {
		return nil, err
	}
	var list []fields
	switch action {
	case "DescribeStacks":
		return fields{"Stacks": []fields{st.describe()}}, nil
	case "GetTemplate":
		return st.deployed.text(c), nil
	case "DescribeStackEvents":
		return c.page(fields{}, "StackEvents", st.events), nil
	case "ListChangeSets":
		for _, set := range st.changeSets {
			list = append(list, fields{"ChangeSetId": set.id, "ChangeSetName": set.name, "Status": set.status, "ExecutionStatus": set.execution})
			set.settle()
		}
		return c.page(fields{}, "Summaries", list), nil
	case "DetectStackDrift":
		return st.detectDrift(c)
	case "DescribeStackResourceDrifts":
		return st.describeDrifts(c), nil
	case "CancelUpdateStack":
		return fields{}, st.cancel(c)
	case "ContinueUpdateRollback":
		return fields{}, st.rollBackFrom("UPDATE_ROLLBACK_FAILED", c)
	case "RollbackStack":
		return fields{}, st.rollBackFrom("UPDATE_FAILED", c)
	case "DeleteStack":
		return fields{}, st.delete(c)
	}
	return nil, refusal{"InvalidAction", action}
}

func (st *stack) describe() fields {
	described := fields{
		"StackId": st.id, "StackName": st.name, "StackStatus": st.status, "Parameters": st.deployed.parameters,
		"Tags": members(st.deployed.tags, "Key", "Value"), "Outputs": members(st.deployed.outputs, "OutputKey", "OutputValue"),
	}
	if st.executed != "" {
		described["ChangeSetId"] = st.executed
	}
	if st.staleReads--; st.staleReads >= 0 {
		described["StackStatus"] = st.staleStatus
	}
	return described
}

// ownTags leaves out the tags that AWS's services have put on the stack, which no request can set or remove.
func (st *stack) ownTags() map[string]string {
	tags := maps.Clone(st.deployed.tags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
	return tags
}
