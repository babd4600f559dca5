// Package operationview follows a StackOperation, and reads its plan and the backups of states.
package operationview

import (
	"context"
	"sync"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/view"
)

// Resource is the resource of StackOperations.
var Resource = holdfastv1.GroupVersion.WithResource("stackoperations")

// State is a StackOperation and its object, each as it was last seen.
type State struct {
	Operation *holdfastv1.StackOperation
	Object    *view.Object
}

// Progress is that of the operation's own run. It is nil while the object has none in flight, or another.
func (s State) Progress() *holdfastv1.Progress {
	if current := s.Object.Record.Current; current == nil || current.StackOperation != s.Operation.Name || s.Operation.Ended() {
		return nil
	}
	return s.Object.Status.Progress
}

// Follow visits an operation as it is now, and then whenever it or its object changes. ErrGone says that the
// operation was deleted.
func Follow(ctx context.Context, r *view.Reader, state State, visit view.Visitor[State]) error {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	first := state
	operations, objects, ended := make(chan *holdfastv1.StackOperation), make(chan *view.Object), make(chan error, 1)
	following.Go(func() {
		ended <- view.Follow(ctx, r, Resource, first.Operation, sendTo(ctx, operations))
	})
	following.Go(func() {
		// Only the progress depends on the object, and the operation tells of its outages and of its deletion.
		quiet := view.Reader{Client: r.Client, Now: r.Now}
		_ = quiet.FollowObject(ctx, first.Object, sendTo(ctx, objects))
	})
	for {
		select {
		case state.Operation = <-operations:
		case state.Object = <-objects:
		case err := <-ended:
			return err
		}
		if done, err := visit(state); done || err != nil {
			return err
		}
	}
}

func sendTo[T any](ctx context.Context, versions chan<- T) view.Visitor[T] {
	return func(version T) (bool, error) {
		select {
		case versions <- version:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
