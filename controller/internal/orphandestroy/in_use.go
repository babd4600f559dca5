package orphandestroy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxOtherStates bounds the live objects whose states are read for one destroy.
const maxOtherStates = 20

// statesToRead lists the runs that read states for inUse: first the orphan record's own, then its object's present one,
// and then those of the namespace's objects whose resources are not known, as for one that has not run since release
// 0.1.0 deployed it.
func (a *Activities) statesToRead(
	ctx context.Context, record orphan.Record, own contract.RunRequest, live []*object.Object,
) ([]contract.PooledRun, error) {
	runs := []contract.PooledRun{{Pool: record.Deployment.Pool, Run: own}}
	for _, o := range live {
		deployed := o.Record.Deployed
		if !besideOwner(o, record) || deployed == nil || deployed.Change.Inputs == "" {
			continue
		}
		lost, err := a.Retention.Lost(ctx, o.Record.Managed)
		if err != nil {
			return nil, err
		}
		resourcesKnown := o.Record.Managed != "" && len(lost) == 0 && !o.Record.ManagedStale
		run := contract.PooledRun{Pool: a.Placement.Pool(o), Run: contract.RunRequest{
			Object: o.Ref, Operation: contract.ReadState, Target: deployed.Fetched, StateExpected: deployed.Confirmed, Timeout: contract.ReadTimeout,
		}}
		if o.Ref == record.Owner {
			runs = slices.Insert(runs, 1, run)
		} else if !resourcesKnown {
			runs = append(runs, run)
		}
	}
	return runs[:min(len(runs), 1+maxOtherStates)], nil
}

// besideOwner reports whether the object has the kind and the namespace of the one that left the orphan record.
func besideOwner(o *object.Object, record orphan.Record) bool {
	return o.Ref.Namespace == record.Owner.Namespace && o.Ref.Kind == record.Owner.Kind
}

// inUse says why the destroy could touch what a live object manages, or nothing if it cannot. reads answers
// statesToRead.
func (a *Activities) inUse(ctx context.Context, record orphan.Record, reads []contract.StateRead, live []*object.Object) (string, error) {
	own, others := reads[0], reads[1:]
	if own.Failure != "" || own.Managed == "" {
		return own.Failure, nil // An engine that names no resources has no state that can be copied.
	}
	var left snapshot.Managed
	if err := a.Snapshots.Get(ctx, record.Owner, own.Managed, &left); err != nil {
		return "", err
	}

	for _, o := range live {
		// An object that has only planned on this very stack has not taken it, and cannot while it is being destroyed.
		if o.Record.Deployed == nil && o.Record.Identity().Same(record.Deployment.Identity) {
			continue
		}
		name := o.Record.Managed
		if i := slices.IndexFunc(others, func(r contract.StateRead) bool { return r.Object == o.Ref }); i >= 0 {
			read := others[i]
			if read.Managed == "" && read.Failure != "" && !read.Missing {
				return fmt.Sprintf("Refused: the state of %s, which may have the same resources, cannot be read. %s", o.Ref, read.Failure), nil
			}
			name = cmp.Or(read.Managed, name)
		}
		if len(left.Cloud) == 0 {
			continue
		}
		if name == "" && o.Record.Deployed == nil && o.Spec.Policy.Suspend && besideOwner(o, record) {
			return fmt.Sprintf("Refused: %s is suspended and has never read its state, which may have the same resources. "+
				"Resume or delete it first.", o.Ref), nil
		}
		managed, err := a.Ownership.Managed(ctx, o.Ref, name)
		if err != nil {
			return "", err
		}
		if shared := managed.Shared(left); shared > 0 {
			return fmt.Sprintf("Refused: %s manages %d of the %d resources in this state, or others with the same ids. "+
				"If the state has moved there, forget this record. Otherwise take those out of the state, deal with them by hand, and destroy again.",
				o.Ref, shared, len(left.Cloud)), nil
		}
	}
	return "", nil
}
