package storage

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

// SaveFetch puts the files that a fetch has packed into snapshots, as far as the budget allows, and names them in the result.
func (s *Storage) SaveFetch(ctx context.Context, request contract.FetchRequest, ended runnerapi.Result) (contract.Result, error) {
	retained, err := s.saveRetained(ctx, request, &ended)
	if err != nil {
		return contract.Result{}, err
	}
	if ended.KeptSource != nil {
		ended.Fetched.ArtifactSnapshot, err = s.put(ctx, request.Object, ended.KeptSource)
		if errors.Is(err, snapshot.ErrOverBudget) {
			ended.OverBudget = true // No warning is needed: the rollout that asked for the source names the target that lacks it.
		} else if err != nil {
			return contract.Result{}, err
		}
	}
	ended.Fetched.Change = request.Change
	ended.Fetched.DestroyFiles = retained
	ended.Fetched.AccountAnnotated = ended.Site.Annotated || request.DeployedAnnotated
	return ended.Result, nil
}

// saveRetained stores the files that a destroy needs, if the fetch has packed any, or else what the budget allows of them.
func (s *Storage) saveRetained(ctx context.Context, request contract.FetchRequest, ended *runnerapi.Result) (string, error) {
	if ended.Retained == nil {
		return "", nil
	}
	retained, err := s.put(ctx, request.Object, ended.Retained)
	if !errors.Is(err, snapshot.ErrOverBudget) {
		return retained, err
	}
	ended.Events = append(ended.Events, warning(contract.ReasonSourceNotKept, "Cannot retain the source: "+err.Error()+"."))
	ended.Retained.Archive = nil
	ended.Fetched.Retention = contract.RetainedOverBudget
	return s.put(ctx, request.Object, ended.Retained)
}

// SaveRun stores all that an attempt made, and returns its result with the snapshots' names. What cannot be stored
// becomes a warning or a failure in that result. copyName is as for LoadStates.
func (s *Storage) SaveRun(ctx context.Context, request contract.RunRequest, copyName string, ended runnerapi.Result) contract.Result {
	if err := s.saveStates(ctx, request, copyName, ended); err != nil {
		ended.Events = append(ended.Events, warning(contract.ReasonWriteRefused, err.Error()))
	}
	_ = s.SaveManaged(ctx, request, ended) // Without the snapshot, whoever compares states later reads this state again.
	s.saveBackup(ctx, request, &ended)
	return s.saveDocuments(ctx, request, ended)
}

// SavePlanDocument is SaveRun for a plan that is only to be read.
func (s *Storage) SavePlanDocument(ctx context.Context, request contract.RunRequest, ended runnerapi.Result) contract.Result {
	return s.saveDocuments(ctx, request, runnerapi.Result{Result: ended.Result, Plan: ended.Plan})
}

// SaveManaged stores the list of the state's resources, and names the snapshot in ended.State. It also notes there
// whether the state has every resource of the stack that the object is leaving.
func (s *Storage) SaveManaged(ctx context.Context, request contract.RunRequest, ended runnerapi.Result) (err error) {
	if ended.State == nil || ended.Managed == nil {
		return nil
	}
	if left := s.LoadManaged(ctx, request.Object, request.OldManaged); left != nil {
		ended.State.Moved = !left.Empty() && ended.Managed.HasAll(*left)
	}
	ended.State.Managed, err = s.put(ctx, request.Object, ended.Managed)
	return err
}

// saveDocuments stores the outputs, the inventory and the plan.
func (s *Storage) saveDocuments(ctx context.Context, request contract.RunRequest, ended runnerapi.Result) contract.Result {
	result := ended.Result
	save := func(what string, reason contract.Reason, doc snapshot.Document) string {
		name, err := s.put(ctx, request.Object, doc)
		problem, _ := errors.AsType[*contract.Problem](err)
		switch {
		case problem != nil && problem.Reason == contract.ReasonWriteRefused && request.Operation != contract.Operate:
			// A refusal may be lifted, unlike a limit on size, so the run fails and is tried again. A StackOperation acts only once.
			if result.Outcome == contract.Succeeded {
				result.Outcome, result.Reason = contract.Failed, problem.Reason
				result.Message = fmt.Sprintf("The %s succeeded, but %s could not be kept. %s", request.Operation, what, problem.Message)
			}
		case err != nil:
			result.Events = append(result.Events, warning(reason, fmt.Sprintf("Cannot keep %s: %v.", what, err)))
		}
		return name
	}
	readOutputs := request.Operation == contract.Apply || request.Operation == contract.Operate && ended.State != nil
	if result.Outcome == contract.Succeeded && (readOutputs || ended.OutputValues != nil) {
		result.Outputs = save("the outputs", contract.ReasonOutputsTooLarge, &ended.OutputValues)
	}
	if len(ended.Resources) > 0 {
		result.Inventory = save("the inventory", contract.ReasonOutputsTooLarge, &ended.Resources)
	}
	if result.Planned != nil && ended.Plan != nil {
		result.Planned.Document = save("the plan", contract.ReasonAwaitingApproval, ended.Plan)
	}
	if saved := ended.SavedPlan; result.Planned != nil && saved != nil {
		// The files count against the budget. If they are refused, the details still serve to plan again and compare.
		result.Planned.Saved = save("the plan's files", contract.ReasonSourceNotKept, saved)
		if result.Planned.Saved == "" && saved.Archive != nil {
			saved.Archive = nil
			result.Planned.Saved, _ = s.put(ctx, request.Object, saved) // The first refusal has been told.
		}
	}
	if result.Planned != nil && ended.KeptSource != nil {
		result.Planned.Source = save("the source that was planned", contract.ReasonSourceNotKept, ended.KeptSource)
	}
	return result
}

func warning(reason contract.Reason, message string) contract.Event {
	return contract.Event{Warning: true, Reason: reason, Message: message}
}
