package walk

import (
	"slices"

	"github.com/stretchr/testify/require"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/harness"
)

// settle does what Holdfast asks of a person until the stack is at rest, and fails the test if anything is wrong then.
func (tm *team) settle() {
	for atRest := false; !atRest; atRest = tm.atRest() {
		tm.Await("the stack to come to rest", func() error { return harness.Unless(tm.atRest(), "it has not") })
		// A Ready that is only late ends the audit's wait by ending itself.
		require.NoError(tm.t, tm.Audit())
	}
	names := tm.Names()
	require.Equal(tm.t, slices.Compact(slices.Clone(names)), names, "doubled: a thing was made twice")
	tm.finishRecords()
	require.NoError(tm.t, tm.Audit())
	tm.AwaitAllOnRecord()
}

// atRest answers what the object waits for, if anything.
func (tm *team) atRest() bool {
	if !tm.exists {
		return true
	}
	status := tm.AwaitStatus(tm.object(), "to have a status", func(harness.Status) bool { return true })
	switch {
	case tm.suspended || status.Ready():
		return true
	case status.Held():
		tm.resolve(status.InterruptedCreates)
	case status.Plan != nil && (status.Says("A resource was just imported") || status.Says("The StackOperation")):
		tm.Annotate(tm.object(), holdfastv1.ApproveAnnotation, status.Plan.Pending)
	case status.Says("The run was cancelled"):
		tm.Signal(tm.object(), "retry")
	}
	return false
}

// resolve looks in the cloud for each create, and imports or discards it.
func (tm *team) resolve(creates []holdfastv1.InterruptedCreate) {
	args := []string{"resolve", "--yes", tm.object()}
	for _, create := range creates {
		thing, found := tm.LookFor(create)
		if found && !slices.Contains(tm.replacing, tm.idOf(thing.Name)) {
			args = append(args, "--import", create.Resource+"="+thing.ID)
			continue
		}
		// After an interrupted replacement the state still has the old thing, so a newer one is a duplicate.
		if found && thing.ID != tm.idOf(thing.Name) {
			tm.Cloud.Remove(thing.ID)
		}
		args = append(args, "--discard", create.Resource)
	}
	tm.Run("holdfast", args...)
}

// finishRecords destroys what each record names. What the record says that no destroy removes, it removes by hand.
func (tm *team) finishRecords() {
	for _, record := range tm.Orphans() {
		said, err := tm.Try("holdfast", "orphans", "destroy", "--yes", record.Name)
		tm.t.Logf("finishing a record for %s: %s", record.Spec.Reason, said)
		if err == nil {
			continue
		}
		for _, kept := range tm.Orphans() {
			for _, create := range kept.Spec.InterruptedCreates {
				if thing, found := tm.LookFor(create); found && !tm.exists {
					tm.Cloud.Remove(thing.Name)
				}
			}
		}
		tm.Run("holdfast", "orphans", "forget", "--yes", record.Name)
	}
}
