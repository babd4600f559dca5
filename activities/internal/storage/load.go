package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

// retainedOperations work on what was deployed, and so start from the retained files rather than from the source. So
// does an edit of the state, which must work when the source is gone.
var retainedOperations = []contract.Operation{contract.Destroy, contract.Resolve, contract.CheckDrift, contract.ReadState}

// names are the snapshots to load into a job. An empty name is skipped.
type names struct{ inputs, source, retained string }

func (s *Storage) load(ctx context.Context, owner contract.ObjectRef, job *runnerapi.Job, named names) error {
	return s.retry(ctx, "read a snapshot", func() error {
		var errs []error
		if named.inputs != "" {
			job.Inputs = &snapshot.Inputs{}
			errs = append(errs, s.Snapshots.Get(ctx, owner, named.inputs, job.Inputs))
		}
		if named.source != "" {
			job.Source = &snapshot.Source{}
			errs = append(errs, s.Snapshots.Get(ctx, owner, named.source, job.Source))
		}
		if named.retained != "" {
			job.Retained = &snapshot.Retained{}
			errs = append(errs, s.Snapshots.Get(ctx, owner, named.retained, job.Retained))
		}
		return errors.Join(errs...)
	})
}

// LoadFetch gives a fetch's job its inputs and its source.
func (s *Storage) LoadFetch(ctx context.Context, job *runnerapi.Job) error {
	change := job.Fetch.Change
	return s.load(ctx, job.Fetch.Object, job, names{inputs: change.Inputs, source: change.Source})
}

// LoadRun gives a run's job its inputs, and its source or the retained files, or both if those files may not suffice.
// An import gets its id too.
func (s *Storage) LoadRun(ctx context.Context, job *runnerapi.Job) error {
	request, target := job.Run, job.Run.Target
	if op := request.StackOperation; op != nil && op.Action == contract.ActionImport {
		job.Import = &snapshot.Import{}
		if err := s.get(ctx, request.Object, op.ImportSnapshot, job.Import); err != nil {
			return err
		}
	}
	inputs := cmp.Or(request.CurrentInputs, target.Change.Inputs)
	if !slices.Contains(retainedOperations, request.Operation) && !request.EditsOnlyState() {
		return s.load(ctx, request.Object, job, names{inputs: inputs, source: target.Change.Source})
	}
	if err := s.load(ctx, request.Object, job, names{inputs: inputs, retained: target.DestroyFiles}); err != nil {
		return err
	}
	if job.Retained != nil && job.Retained.Suffices(*request) {
		return nil
	}
	err := s.load(ctx, request.Object, job, names{source: target.Change.Source})
	if job.Retained != nil && errors.Is(err, snapshot.ErrUnusable) {
		job.Source = nil // The part that was retained may be enough.
		return nil
	}
	return err
}

// LoadHealth gives a health check's job its checks, the outputs that they refer to, and the inputs whose secrets it masks.
func (s *Storage) LoadHealth(ctx context.Context, job *runnerapi.Job, request contract.HealthRequest) error {
	if err := s.load(ctx, request.Object, job, names{inputs: request.Inputs}); err != nil {
		return err
	}
	if err := s.get(ctx, request.Object, request.Checks, &job.Health.Checks); err != nil || request.Outputs == "" {
		return err
	}
	return s.get(ctx, request.Object, request.Outputs, &job.Health.Outputs)
}

// LoadPlan gives a job that needs a plan's id the key to make it with, and the plan that was reviewed. The key is derived
// for this object only, as the digest key itself must never reach a runner.
func (s *Storage) LoadPlan(ctx context.Context, job *runnerapi.Job) error {
	request := job.Run
	shown := request.Operation == contract.Preview || request.Operation == contract.PlanHeld ||
		job.Inputs.ShowPlans && request.Operation == contract.Apply
	if !request.Operation.MakesPlan() && request.Reviewed.ID == "" && !shown {
		return nil
	}
	keyErr := s.retry(ctx, "read the digest key", func() error {
		key, err := snapshot.LoadKey(ctx, s.Snapshots.Client, s.Snapshots.Namespace)
		job.PlanKey = snapshot.Key(key.Digest([]byte("plan"), []byte(request.Object.UID)))
		return err
	})

	// The id alone decides whether a plan is the reviewed one, so the run can do without either snapshot.
	var saved snapshot.SavedPlan
	found, savedErr := s.getIfUsable(ctx, request.Object, request.Reviewed.Saved, &saved)
	if found {
		job.Reviewed = &saved
	}
	var reviewed snapshot.Plan
	found, documentErr := s.getIfUsable(ctx, request.Object, request.Reviewed.Document, &reviewed)
	if found {
		job.ReviewedDocument = reviewed.Document
	}
	return cmp.Or(keyErr, savedErr, documentErr)
}

// getIfUsable reads a snapshot, unless there is no name or the snapshot is lost.
func (s *Storage) getIfUsable(ctx context.Context, owner contract.ObjectRef, name string, doc snapshot.Document) (found bool, err error) {
	if name == "" {
		return false, nil
	}
	if err = s.get(ctx, owner, name, doc); errors.Is(err, snapshot.ErrUnusable) {
		return false, nil
	}
	return err == nil, err
}

// LoadManaged returns the named list of a state's resources, or nil if there is no name or the snapshot is lost.
func (s *Storage) LoadManaged(ctx context.Context, owner contract.ObjectRef, name string) *snapshot.Managed {
	var managed snapshot.Managed
	if name == "" || s.get(ctx, owner, name, &managed) != nil {
		return nil
	}
	return &managed
}
