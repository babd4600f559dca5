package localaws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/tests/localcloud"
)

const rollingBack = "UPDATE_ROLLBACK_IN_PROGRESS"

func (st *stack) record(name, physicalID, resourceType, status, reason string) {
	var token string
	if len(st.tokens) > 0 {
		token = st.tokens[0]
	}
	st.events = slices.Insert(st.events, 0, fields{
		"EventId": len(st.events), "StackId": st.id, "LogicalResourceId": name, "PhysicalResourceId": physicalID,
		"ResourceType": resourceType, "ResourceStatus": status, "ResourceStatusReason": reason, "ClientRequestToken": token,
		"Timestamp": timestamp(time.Now()),
	})
}

func (st *stack) become(status string) {
	st.status = status
	st.record(st.name, st.id, "AWS::CloudFormation::Stack", status, "")
}

// checkToken refuses a request whose token has begun an operation before.
func (st *stack) checkToken(c call) error {
	if token := c.Get("ClientRequestToken"); token != "" && slices.Contains(st.tokens, token) {
		return refusal{"TokenAlreadyExistsException", "ClientRequestToken " + token + " already exists"}
	}
	return nil
}

// begin runs an operation in the background. It holds the lock except while the cloud is at work.
func (st *stack) begin(status string, c call, operation func(cloud *localcloud.Client)) {
	st.tokens = slices.Insert(st.tokens, 0, c.Get("ClientRequestToken"))
	st.staleStatus, st.staleReads = st.status, st.server.staleReads
	st.become(status)
	go func() {
		st.server.mu.Lock()
		defer st.server.mu.Unlock()
		operation(localcloud.NewClient(st.server.cloud, c.token))
	}()
}

// end sets the one status or the other.
func (st *stack) end(succeeded bool, complete, failed string) {
	if succeeded {
		st.become(complete)
	} else {
		st.become(failed)
	}
}

func (st *stack) write(cloud *localcloud.Client, op localcloud.Op, name string, thing localcloud.Thing) bool {
	verb := strings.ToUpper(string(op))
	st.record(name, thing.ID, ThingType, verb+"_IN_PROGRESS", "")
	st.server.mu.Unlock()
	written, err := cloud.Do(context.Background(), localcloud.Request{Op: op, Thing: thing})
	st.server.mu.Lock()
	if err != nil {
		st.record(name, thing.ID, ThingType, verb+"_FAILED", err.Error())
		return false
	}
	st.record(name, written.ID, ThingType, verb+"_COMPLETE", "")
	if st.things[name] = written; op == localcloud.Delete {
		delete(st.things, name)
	}
	return true
}

// converge makes the things those of a version, one by one. It stops at a failure, or when the status changes.
func (st *stack) converge(cloud *localcloud.Client, wanted version) bool {
	return st.provision(cloud, wanted) && !slices.ContainsFunc(st.surplus(wanted), func(name string) bool { return !st.remove(cloud, name) })
}

// provision is the part of converge that creates and updates.
func (st *stack) provision(cloud *localcloud.Client, wanted version) bool {
	status := st.status
	for _, name := range wanted.order {
		thing, ok := wanted.things[name], true
		switch old, exists := st.things[name]; {
		case !exists:
			ok = st.write(cloud, localcloud.Create, name, thing)
		case old.Name != thing.Name:
			retained := wanted.Resources[name].UpdateReplacePolicy == "Retain"
			ok = (retained || st.write(cloud, localcloud.Delete, name, old)) && st.write(cloud, localcloud.Create, name, thing)
		case old.Value != thing.Value:
			thing.ID = old.ID
			ok = st.write(cloud, localcloud.Update, name, thing)
		}
		if !ok || st.status != status {
			return false
		}
	}
	return true
}

// surplus names the things that a version lacks, in the order of their deletion.
func (st *stack) surplus(wanted version) (names []string) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(st.things))) {
		if _, kept := wanted.things[name]; !kept {
			names = append(names, name)
		}
	}
	return names
}

func (st *stack) remove(cloud *localcloud.Client, name string) bool {
	if st.deployed.Resources[name].DeletionPolicy != "Retain" {
		return st.write(cloud, localcloud.Delete, name, st.things[name])
	}
	st.record(name, st.things[name].ID, ThingType, "DELETE_SKIPPED", "")
	delete(st.things, name)
	return true
}

// cleanUp ends an update. A thing that cannot be deleted leaves the stack all the same, and the update succeeds.
func (st *stack) cleanUp(cloud *localcloud.Client, wanted version) {
	st.become("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
	for _, name := range st.surplus(wanted) {
		st.remove(cloud, name)
		delete(st.things, name)
	}
}

func (st *stack) execute(set *changeSet, c call) error {
	if err := st.checkToken(c); err != nil {
		return err
	}
	if set.execution != "AVAILABLE" {
		return refusal{
			"InvalidChangeSetStatus",
			"ChangeSet [" + set.id + "] cannot be executed in its current execution status of [" + set.execution + "]",
		}
	}
	if st.status == "UPDATE_FAILED" && c.Get("DisableRollback") != "true" {
		return invalid("This stack is currently in a non-terminal [UPDATE_FAILED] state.")
	}
	set.execution, st.changeSets, st.executed = "EXECUTE_IN_PROGRESS", []*changeSet{set}, set.id
	st.things, _ = st.actual(c.token)

	verb, undo := "UPDATE", st.rollBack
	if st.status == inReview {
		verb, st.deployed.tags = "CREATE", set.wanted.tags
		undo = func(cloud *localcloud.Client) {
			st.become("ROLLBACK_IN_PROGRESS")
			st.end(st.converge(cloud, version{}), "ROLLBACK_COMPLETE", "ROLLBACK_FAILED")
		}
	}
	st.begin(verb+"_IN_PROGRESS", c, func(cloud *localcloud.Client) {
		if st.provision(cloud, set.wanted) {
			if verb == "UPDATE" {
				st.cleanUp(cloud, set.wanted)
			}
			st.deployed, set.execution = set.wanted, "EXECUTE_COMPLETE"
			st.become(verb + "_COMPLETE")
			return
		}
		set.execution = "EXECUTE_FAILED"
		undo(cloud)
	})
	return nil
}

func (st *stack) rollBack(cloud *localcloud.Client) {
	st.become(rollingBack)
	st.end(st.converge(cloud, st.deployed), "UPDATE_ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_FAILED")
}

func (st *stack) cancel(c call) error {
	if st.status != "UPDATE_IN_PROGRESS" {
		return invalid("CancelUpdateStack cannot be called from current stack status")
	}
	st.tokens = slices.Insert(st.tokens, 0, c.Get("ClientRequestToken"))
	st.become(rollingBack)
	return nil
}

func (st *stack) rollBackFrom(status string, c call) error {
	if st.status != status {
		return invalid("Stack %s cannot be rolled back from its current status", st.id)
	}
	st.begin(rollingBack, c, st.rollBack)
	return nil
}

func (st *stack) delete(c call) error {
	switch {
	case st.status == deleted, st.status == "DELETE_IN_PROGRESS":
	case st.status != inReview && strings.HasSuffix(st.status, "_IN_PROGRESS"):
		return invalid("Stack [%s] cannot be deleted while in status %s", st.id, st.status)
	default:
		st.changeSets = nil
		st.begin("DELETE_IN_PROGRESS", c, func(cloud *localcloud.Client) { st.end(st.converge(cloud, version{}), deleted, "DELETE_FAILED") })
	}
	return nil
}
