package activities

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

func (a *Activities) copies() statecopy.Store {
	return statecopy.Store{Client: a.Snapshots.Client, Namespace: a.Snapshots.Namespace}
}

func (a *Activities) getCopy(ctx context.Context, name string) (copied *statecopy.Copy, err error) {
	err = a.persist(ctx, func() error {
		copied, err = a.copies().Get(ctx, name)
		return writeRefusal("read the copy of the state", err)
	})
	return copied, err
}

// loadStates gives the job the named copy of its state, if there is a name, and the state that its backend has yet to take, if there is one.
func (a *Activities) loadStates(ctx context.Context, job *runner.Job, copyName string) error {
	request := job.Run
	unsaved, err := a.getCopy(ctx, statecopy.UnsavedName(request.Object.Namespace, request.Target.Identity))
	if unsaved != nil && len(unsaved.State) > 0 {
		job.UnsavedState = unsaved.State
	}
	if err != nil || copyName == "" {
		return err
	}
	copied, err := a.getCopy(ctx, copyName)
	if err != nil {
		return err
	}
	if copied == nil || len(copied.State) == 0 || copied.Labels[snapshot.OwnerLabel] != request.Object.UID {
		return contract.Problemf(contract.ReasonStateMissing, "The copy of the state, in the Secret %s/%s, is gone.", a.Snapshots.Namespace, copyName)
	}
	job.StateCopy = copied.State
	return nil
}

// storeStates keeps what a destroy has left of the copy, and a state that the backend did not take, for the next attempt.
// The copy comes first, as it may be where the unsaved state has just gone.
func (a *Activities) storeStates(ctx context.Context, request contract.RunRequest, copyName string, ended runner.Result) error {
	if copyName != "" && ended.StateCopy != nil {
		copied, err := a.getCopy(ctx, copyName)
		if copied != nil {
			copied.State = ended.StateCopy
			err = a.putCopy(ctx, *copied)
		}
		if err != nil {
			return err
		}
	}
	if ended.UnsavedState == nil && !ended.StateSaved {
		return nil
	}
	// A worker may delete nothing, so one that has been saved is emptied.
	return a.putCopy(ctx, statecopy.Copy{State: ended.UnsavedState, ObjectMeta: metav1.ObjectMeta{
		Name: statecopy.UnsavedName(request.Object.Namespace, request.Target.Identity), Labels: map[string]string{statecopy.UnsavedLabel: ""},
	}})
}

func (a *Activities) putCopy(ctx context.Context, copied statecopy.Copy) error {
	return a.persist(ctx, func() error { return writeRefusal("keep the state", a.copies().Put(ctx, copied)) })
}

// loadManaged returns nil if there is no name, or the snapshot is lost.
func (a *Activities) loadManaged(ctx context.Context, owner contract.ObjectRef, name string) *snapshot.Managed {
	var managed snapshot.Managed
	if name == "" || a.persist(ctx, func() error { return writeRefusal("read a snapshot", a.Snapshots.Get(ctx, owner, name, &managed)) }) != nil {
		return nil
	}
	return &managed
}

// storeManaged names, in the survey, the snapshot of what the state holds, and says whether that has all of the stack that is being left.
// Without a snapshot, whoever compares states later reads this one again.
func (a *Activities) storeManaged(ctx context.Context, request contract.RunRequest, ended runner.Result) error {
	if ended.State == nil || ended.Managed == nil {
		return nil
	}
	if left := a.loadManaged(ctx, request.Object, request.Left); left != nil {
		ended.State.Moved = !left.Empty() && ended.Managed.HasAll(*left)
	}
	var err error
	ended.State.Managed, err = a.store(ctx, request.Object, ended.Managed)
	return err
}

// readState surveys a state for which the request has no ticket.
func (a *Activities) readState(ctx context.Context, request contract.RunRequest) (contract.Result, error) {
	job := runner.Job{Run: &request}
	ended := a.look(ctx, request.Object, request.Timeout, &job, func(ctx context.Context) error {
		if err := a.loadTarget(ctx, &job); err != nil {
			return err
		}
		return a.loadStates(ctx, &job, request.StateCopy)
	})
	defer startPulse(ctx, a.Log).stop() // Storing waits out an outage.
	if err := a.storeManaged(ctx, request, ended); err != nil {
		return notStarted(err), nil
	}
	return ended.Result, nil
}
