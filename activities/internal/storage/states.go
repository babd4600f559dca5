package storage

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

// LoadStates gives the job any state that an earlier attempt could not write to the backend. If copyName is set, it also
// gives the job that copy of the state, to use in place of the backend's. It fails for a StackOperation whose backup is gone.
func (s *Storage) LoadStates(ctx context.Context, job *runnerapi.Job, copyName string) error {
	request := job.Run
	if err := s.requireBackup(ctx, *request); err != nil {
		return err
	}
	unsaved, err := s.getCopy(ctx, statecopy.UnsavedName(request.Object.Namespace, request.Target.Identity))
	if unsaved != nil && len(unsaved.State) > 0 {
		job.UnsavedState = unsaved.State
	}
	if err != nil || copyName == "" {
		return err
	}
	copied, err := s.getCopy(ctx, copyName)
	if err != nil {
		return err
	}
	if copied == nil || len(copied.State) == 0 || copied.Labels[snapshot.OwnerLabel] != request.Object.UID {
		return contract.Problemf(contract.ReasonStateMissing,
			"The copy of the state, in the Secret %s/%s, is gone.", s.Snapshots.Namespace, copyName)
	}
	job.StateCopy = copied.State
	return nil
}

// saveStates keeps, for the next attempt, what a destroy has left of the copy, and a state that the backend did not take.
// The copy is written first, as the engine may just have saved the unsaved state into the copy.
func (s *Storage) saveStates(ctx context.Context, request contract.RunRequest, copyName string, ended runnerapi.Result) error {
	if copyName != "" && ended.StateCopy != nil {
		copied, err := s.getCopy(ctx, copyName)
		if copied != nil {
			copied.State = ended.StateCopy
			err = s.putCopy(ctx, *copied)
		}
		if err != nil {
			return err
		}
	}
	if ended.UnsavedState == nil && !ended.StateSaved {
		return nil
	}
	// A worker may delete no Secret, so the Secret of a state that has been saved is emptied instead.
	return s.putCopy(ctx, statecopy.Copy{State: ended.UnsavedState, ObjectMeta: metav1.ObjectMeta{
		Name: statecopy.UnsavedName(request.Object.Namespace, request.Target.Identity), Labels: map[string]string{statecopy.UnsavedLabel: ""},
	}})
}

func (s *Storage) copies() statecopy.Store {
	return statecopy.Store{Client: s.Snapshots.Client, Namespace: s.Snapshots.Namespace}
}

func (s *Storage) getCopy(ctx context.Context, name string) (copied *statecopy.Copy, err error) {
	err = s.retry(ctx, "read the copy of the state", func() error {
		copied, err = s.copies().Get(ctx, name)
		return err
	})
	return copied, err
}

func (s *Storage) putCopy(ctx context.Context, copied statecopy.Copy) error {
	return s.retry(ctx, "keep the state", func() error { return s.copies().Put(ctx, copied) })
}
