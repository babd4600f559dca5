package controller

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
)

// namesakeOf is an object that was created age before a deletion.
func namesakeOf(deletedAt time.Time, likeness string, age time.Duration, record contract.Record) *subject {
	s := &subject{ref: contract.ObjectRef{Name: likeness, UID: "uid"}, record: record, object: &terraformv1.Terraform{ObjectMeta: metav1.ObjectMeta{
		CreationTimestamp: metav1.NewTime(deletedAt.Add(-age)), DeletionTimestamp: new(metav1.NewTime(deletedAt)),
	}}}
	s.spec.Likeness = likeness
	return s
}

func TestHowLongADeletionWaitsForAnObjectThatMayBeItsNewSelf(t *testing.T) {
	now, crashing := time.Now(), contract.Record{Setback: &contract.Setback{Outcome: contract.Interrupted}}
	for other, want := range map[*subject]time.Duration{
		namesakeOf(now, "same", 0, contract.Record{}):          lookAlikePatience,
		namesakeOf(now, "same", 0, crashing):                   lookAlikePatience,
		namesakeOf(now, "same", time.Hour, contract.Record{}):  0,
		namesakeOf(now, "other", 0, contract.Record{}):         firstFetchPatience,
		namesakeOf(now, "other", 0, crashing):                  0,
		namesakeOf(now, "other", time.Hour, contract.Record{}): 0,
	} {
		assert.Equal(t, want, renamePatience(namesakeOf(now, "same", 24*time.Hour, contract.Record{}), other), "%s, %+v", other.spec.Likeness, other.record.Setback)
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
		f, other := newFixture(t), namesakeOf(test.deletedAt, "copy", 0, test.record)
		other.object.SetDeletionTimestamp(nil)
		other.spec.Inputs.Dir, other.spec.Source.Git = test.dir, &source.Git{URL: "https://host/infra", Ref: test.ref}
		deleted := namesakeOf(test.deletedAt, "old", time.Hour, contract.Record{Deployed: &contract.Deployment{Fetched: old}, Managed: "managed"})
		deleted.spec.Source.Git = &source.Git{URL: "https://host/infra"}
		deleted.spec.Policy.DestroyOnDelete, f.link.available = true, long
		f.link.remember(other.ref, &sentState{object: other.ref, servedSince: long, checkedAt: now})
		waits, _ := f.awaitsRename(deleted, other)
		assert.Equal(t, test.waits, undetermined(other) && waits, name)
	}
}

func TestAnOutageDoesNotUseUpTheWaitForARename(t *testing.T) {
	now, long := time.Now(), time.Now().Add(-time.Hour)
	for name, test := range map[string]struct {
		available time.Time
		outage    error
		state     sentState
		waits     bool
	}{
		"its fetch has hung all along":  {available: long, state: sentState{servedSince: long, checkedAt: now}},
		"the controller has just begun": {available: now, state: sentState{checkedAt: now}, waits: true},
		"Temporal is down":              {available: long, outage: errors.New("down"), state: sentState{checkedAt: now}, waits: true},
		"it has no worker":              {available: long, state: sentState{trouble: &contract.Status{}, checkedAt: now}, waits: true},
		"a worker has just taken it":    {available: long, state: sentState{servedSince: now, checkedAt: now}, waits: true},
		"nobody has checked on it":      {available: long, state: sentState{servedSince: long, checkedAt: long}, waits: true},
	} {
		f, heir := newFixture(t), namesakeOf(long, "moved", 0, contract.Record{})
		f.link.available, f.link.outage, test.state.object = test.available, test.outage, heir.ref
		f.link.remember(heir.ref, &test.state)
		waits, _ := f.awaitsRename(namesakeOf(long, "same", time.Hour, contract.Record{}), heir)
		assert.Equal(t, test.waits, waits, name)
	}
}
