package ownership

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
)

// createdBefore is an object that was created age before a deletion.
func createdBefore(deletedAt time.Time, likeness string, age time.Duration, record contract.Record) *object.Object {
	s := &object.Object{Ref: contract.ObjectRef{Name: likeness, UID: "uid"}, Record: record, Resource: &terraformv1.Terraform{ObjectMeta: metav1.ObjectMeta{
		CreationTimestamp: metav1.NewTime(deletedAt.Add(-age)), DeletionTimestamp: new(metav1.NewTime(deletedAt)),
	}}}
	s.Spec.RenameFingerprint = likeness
	return s
}

func TestHowLongADeletionWaitsForAnObjectThatMayBeItsNewSelf(t *testing.T) {
	now, crashing := time.Now(), contract.Record{Setback: &contract.Setback{Outcome: contract.Interrupted}}
	for other, want := range map[*object.Object]time.Duration{
		createdBefore(now, "same", 0, contract.Record{}):          lookAlikeWait,
		createdBefore(now, "same", 0, crashing):                   lookAlikeWait,
		createdBefore(now, "same", time.Hour, contract.Record{}):  0,
		createdBefore(now, "other", 0, contract.Record{}):         firstFetchWait,
		createdBefore(now, "other", 0, crashing):                  0,
		createdBefore(now, "other", time.Hour, contract.Record{}): 0,
	} {
		assert.Equal(t, want, renameWait(createdBefore(now, "same", 24*time.Hour, contract.Record{}), other), "%s, %+v", other.Spec.RenameFingerprint, other.Record.Setback)
	}
}

func TestADestroyWaitsForANewObjectToReadItsState(t *testing.T) {
	now, long := time.Now(), time.Now().Add(-time.Hour)
	old := contract.Fetched{Identity: contract.Identity{Backend: "old", Stack: "dev"}}
	copied := &contract.Fetched{Identity: contract.Identity{Backend: "new", Stack: "dev"}}
	for name, test := range map[string]struct {
		deletedAt time.Time
		dir, ref  string
		record    contract.Record
		waits     bool
	}{
		"it waits for a prerequisite": {deletedAt: now, record: contract.Record{Fetched: copied, Readiness: contract.Waiting}, waits: true},
		"it has waited for an hour":   {deletedAt: long, record: contract.Record{Fetched: copied, Readiness: contract.Waiting}},
		"its first run takes an hour": {deletedAt: long, record: contract.Record{Fetched: copied, Current: &contract.Run{}}, waits: true},
		"it runs another program":     {deletedAt: now, dir: "other", record: contract.Record{Fetched: copied, Current: &contract.Run{}}},
		"it has failed for an hour":   {deletedAt: long, record: contract.Record{Fetched: copied, Current: &contract.Run{}, Setback: &contract.Setback{Outcome: contract.Failed}}},
		"its first fetch has failed":  {deletedAt: now, record: contract.Record{Setback: &contract.Setback{Outcome: contract.Failed}}, waits: true},
		"its run is to be resumed": {deletedAt: long, waits: true, record: contract.Record{
			Fetched: copied, Current: &contract.Run{Outcome: contract.Interrupted}, Setback: &contract.Setback{Outcome: contract.Interrupted},
		}},
		"its run waits for the attempt before": {deletedAt: long, waits: true, record: contract.Record{
			Fetched: copied, Current: &contract.Run{Outcome: contract.Blocked}, Setback: &contract.Setback{Outcome: contract.Blocked, Reason: contract.ReasonPredecessorRunning},
		}},
		"its copy came with a lock": {deletedAt: long, waits: true, record: contract.Record{
			Fetched: copied, Current: &contract.Run{Outcome: contract.Blocked}, Setback: &contract.Setback{Outcome: contract.Blocked, Reason: contract.ReasonLocked},
		}},
		"it is at another commit":      {deletedAt: now, ref: "v2", record: contract.Record{Fetched: copied, Current: &contract.Run{}}, waits: true},
		"it has read its state":        {deletedAt: now, record: contract.Record{Fetched: copied, Managed: "managed"}},
		"its plan found no state":      {deletedAt: now, record: contract.Record{Fetched: copied, LastPlan: &contract.PastPlan{}}},
		"it names the very same stack": {deletedAt: now, record: contract.Record{Fetched: &old}},
	} {
		other := createdBefore(test.deletedAt, "copy", 0, test.record)
		other.Resource.SetDeletionTimestamp(nil)
		other.Spec.Inputs.Dir, other.Spec.Source.Git = test.dir, &source.Git{URL: "https://host/infra", Ref: test.ref}
		deleted := createdBefore(test.deletedAt, "old", time.Hour, contract.Record{Deployed: &contract.Deployment{Fetched: old}, Managed: "managed"})
		deleted.Spec.Source.Git = &source.Git{URL: "https://host/infra"}
		deleted.Spec.Policy.DestroyOnDelete = true
		waits, _ := withWorkflow(workflow.State{Object: other.Ref, ServedSince: long, CheckedAt: now}).awaitsRename(deleted, other)
		assert.Equal(t, test.waits, other.Undetermined() && waits, name)
	}
}

func withWorkflow(state workflow.State) *Registry {
	return &Registry{Workflow: func(contract.ObjectRef) workflow.State { return state }}
}

func TestAnOutageDoesNotUseUpTheWaitForARename(t *testing.T) {
	now, long := time.Now(), time.Now().Add(-time.Hour)
	for name, test := range map[string]struct {
		state workflow.State
		waits bool
	}{
		"its fetch has hung all along": {state: workflow.State{ServedSince: long, CheckedAt: now}},
		"Temporal is down":             {state: workflow.State{ServedSince: long, CheckedAt: now, Outage: errors.New("down")}, waits: true},
		"it has no worker":             {state: workflow.State{ServedSince: long, CheckedAt: now, Trouble: &contract.Status{}}, waits: true},
		"it has only just been served": {state: workflow.State{ServedSince: now, CheckedAt: now}, waits: true},
		"nobody has checked on it":     {state: workflow.State{ServedSince: long, CheckedAt: long}, waits: true},
	} {
		successor := createdBefore(long, "moved", 0, contract.Record{})
		test.state.Object = successor.Ref
		waits, _ := withWorkflow(test.state).awaitsRename(createdBefore(long, "same", time.Hour, contract.Record{}), successor)
		assert.Equal(t, test.waits, waits, name)
	}
}
