package view

import (
	"context"
	"sync"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// OperationResource is the resource of StackOperations.
var OperationResource = holdfastv1.GroupVersion.WithResource("stackoperations")

// StackRef names this very object, and no later one of its name.
func (o *Object) StackRef() holdfastv1.StackRef {
	return holdfastv1.StackRef{Kind: holdfastv1.KindName(o.Kind.Name), Name: o.Name, UID: o.UID}
}

// OperationState is a StackOperation and its object, each as it was last seen.
type OperationState struct {
	Operation *holdfastv1.StackOperation
	Object    *Object
}

// Progress is that of the operation's own run. It is nil while the object has none in flight, or another.
func (s OperationState) Progress() *holdfastv1.Progress {
	if current := s.Object.Record.Current; current == nil || current.StackOperation != s.Operation.Name || s.Operation.Ended() {
		return nil
	}
	return s.Object.Status.Progress
}

// FollowOperation visits an operation as it is now, and then whenever it or its object changes. ErrGone says that the
// operation was deleted.
func (r *Reader) FollowOperation(ctx context.Context, state OperationState, visit Visitor[OperationState]) error {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	first := state
	operations, objects, ended := make(chan *holdfastv1.StackOperation), make(chan *Object), make(chan error, 1)
	following.Go(func() {
		ended <- r.follow(ctx, OperationResource, first.Operation, decoding(decodePlain[holdfastv1.StackOperation], sendTo(ctx, operations)))
	})
	following.Go(func() {
		// Only the progress depends on the object, and the operation tells of its outages and of its deletion.
		quiet := Reader{Client: r.Client, Now: r.Now}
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

func sendTo[T any](ctx context.Context, versions chan<- T) Visitor[T] {
	return func(version T) (bool, error) {
		select {
		case versions <- version:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
