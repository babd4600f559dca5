package controller

import (
	"context"
	"fmt"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxReadings bounds the live objects whose states one destroy of an orphan has read.
const maxReadings = 20

// statesToRead lists the runs that read the record's state, its object's present one, and those of its namespace's objects that are not known
// well enough: of one that release 0.1.0 deployed there is no record of what it manages until its next run.
func (c *controller) statesToRead(ctx context.Context, o orphan, own contract.RunRequest, live []*subject) ([]contract.PooledRun, error) {
	runs := []contract.PooledRun{{Pool: o.deployment.Pool, Run: own}}
	for _, s := range live {
		deployed := s.record.Deployed
		if s.ref.Namespace != o.owner.Namespace || s.ref.Kind != o.owner.Kind || deployed == nil || deployed.Change.Inputs == "" {
			continue
		}
		lost, err := c.missing(ctx, []string{s.record.Managed})
		if err != nil {
			return nil, err
		} else if s.ref != o.owner && s.record.Managed != "" && len(lost) == 0 && !s.record.ManagedStale {
			continue
		}
		run := contract.PooledRun{Pool: c.poolOf(s), Run: contract.RunRequest{
			Object: s.ref, Operation: contract.ReadState, Target: deployed.Fetched, StateExpected: deployed.Confirmed, Timeout: contract.ReadTimeout,
		}}
		if s.ref == o.owner {
			runs = slices.Insert(runs, 1, run)
		} else {
			runs = append(runs, run)
		}
	}
	return runs[:min(len(runs), 1+maxReadings)], nil
}

// inUse says why the record's destroy could touch what a live object manages, or nothing if it cannot.
func (c *controller) inUse(ctx context.Context, o orphan, readings []contract.StateRead, live []*subject) (refusal string, err error) {
	own, others := readings[0], readings[1:]
	var left snapshot.Managed
	if own.Failure != "" || own.Managed == "" {
		return own.Failure, nil // An engine that names no resources has no state that can be copied.
	} else if err := c.snapshots.Get(ctx, o.owner, own.Managed, &left); err != nil {
		return "", err
	}

	for _, s := range live {
		// One that has only planned on this very stack has not taken it, and cannot while it is being destroyed.
		if s.record.Deployed == nil && s.record.Identity().Same(o.deployment.Identity) {
			continue
		}
		name := s.record.Managed
		if i := slices.IndexFunc(others, func(r contract.StateRead) bool { return r.Object == s.ref }); i >= 0 && others[i].Managed != "" {
			name = others[i].Managed
		} else if i >= 0 && others[i].Failure != "" && !others[i].Missing {
			return fmt.Sprintf("Refused: the state of %s, which may have the same resources, cannot be read. %s", s.ref, others[i].Failure), nil
		}
		if len(left.Cloud) == 0 {
			continue
		}
		if name == "" && s.record.Deployed == nil && s.spec.Policy.Suspend && s.ref.Namespace == o.owner.Namespace && s.ref.Kind == o.owner.Kind {
			return fmt.Sprintf("Refused: %s is suspended and has never read its state, which may have the same resources. Resume or delete it first.", s.ref), nil
		}
		managed, err := c.managed(ctx, s.ref, name)
		if err != nil {
			return "", err
		}
		if shared := managed.Shared(left); shared > 0 {
			return fmt.Sprintf("Refused: %s manages %d of the %d resources in this state, or others with the same ids. "+
				"If the state has moved there, forget this record. Otherwise take those out of the state, deal with them by hand, and destroy again.",
				s.ref, shared, len(left.Cloud)), nil
		}
	}
	return "", nil
}
