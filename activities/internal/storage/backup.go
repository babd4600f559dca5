package storage

import (
	"context"
	"fmt"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// saveBackup stores the state that a StackOperation was planned from, and names it in the plan. If that fails, there is
// no plan, so nothing can be approved or carried out.
func (s *Storage) saveBackup(ctx context.Context, request contract.RunRequest, ended *runnerapi.Result) {
	if ended.Planned == nil {
		return
	}
	ended.Planned.StateBackup = "" // A runner is not trusted to name one.
	if request.Operation != contract.PlanOperation || ended.Outcome != contract.Succeeded || ended.StateBackup == nil {
		return
	}
	err := s.retry(ctx, "store the backup of the state", func() (err error) {
		ended.Planned.StateBackup, err = s.copies().PutBackup(ctx, request, ended.StateBackup, time.Now())
		return err
	})
	if err != nil {
		ended.Planned, ended.Outcome, ended.Reason = nil, contract.Failed, contract.ReasonWriteRefused
		ended.Message = fmt.Sprintf("The state is edited only once it has been copied. %v", err)
	}
}

// requireBackup keeps an operation from going on if its backup has gone while it waited, as in a restore of the cluster.
func (s *Storage) requireBackup(ctx context.Context, request contract.RunRequest) error {
	name := request.Reviewed.StateBackup
	if request.Operation != contract.Operate || name == "" {
		return nil
	}
	return s.retry(ctx, "read the backup of the state", func() error {
		state, err := s.copies().GetBackup(ctx, name)
		if err == nil && state == nil {
			return contract.Problemf(contract.ReasonOperationRefused,
				"The backup of the state, in the Secret %s/%s, is gone or damaged, so the state was not edited. Ask for the operation again.",
				s.Snapshots.Namespace, name)
		}
		return err
	})
}
