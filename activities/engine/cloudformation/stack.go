package cloudformation

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// class groups a stack's statuses by what they allow.
type class int

const (
	unexpected class = iota
	absent
	// inReview is a stack that a change set has named, and none has created.
	inReview
	busy
	healthy
	// recoverable accepts a change set, though its last operation failed.
	recoverable
	// stuck accepts no change set until it is rolled back.
	stuck
	// unrecoverable can only be deleted.
	unrecoverable
)

func classOf(stack *cfntypes.Stack) class {
	if stack == nil {
		return absent
	}
	switch stack.StackStatus {
	case cfntypes.StackStatusDeleteComplete:
		return absent
	case cfntypes.StackStatusReviewInProgress:
		return inReview
	case cfntypes.StackStatusCreateInProgress, cfntypes.StackStatusDeleteInProgress, cfntypes.StackStatusRollbackInProgress,
		cfntypes.StackStatusUpdateInProgress, cfntypes.StackStatusUpdateCompleteCleanupInProgress,
		cfntypes.StackStatusUpdateRollbackInProgress, cfntypes.StackStatusUpdateRollbackCompleteCleanupInProgress,
		cfntypes.StackStatusImportInProgress, cfntypes.StackStatusImportRollbackInProgress:
		return busy
	case cfntypes.StackStatusCreateComplete, cfntypes.StackStatusUpdateComplete, cfntypes.StackStatusImportComplete:
		return healthy
	case cfntypes.StackStatusUpdateRollbackComplete, cfntypes.StackStatusImportRollbackComplete, cfntypes.StackStatusImportRollbackFailed:
		return recoverable
	case cfntypes.StackStatusUpdateFailed, cfntypes.StackStatusUpdateRollbackFailed:
		return stuck
	case cfntypes.StackStatusCreateFailed, cfntypes.StackStatusDeleteFailed,
		cfntypes.StackStatusRollbackComplete, cfntypes.StackStatusRollbackFailed:
		return unrecoverable
	}
	return unexpected
}

// exists reports whether the stack has been created, if only in part.
func exists(stack *cfntypes.Stack) bool {
	return classOf(stack) != absent && classOf(stack) != inReview
}

// describeStack sets e.stack. Given an id, it finds the stack even after its deletion, and never another of the same
// name.
func (e *cfnEngine) describeStack(ctx context.Context, nameOrID string) error {
	described, err := e.api.DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: &nameOrID})
	switch {
	case refusedWith(err, "does not exist"), err == nil && len(described.Stacks) == 0:
		e.stack = nil
	case err != nil:
		return failed(cfnopts.CallFailed, "Cannot describe the stack", err)
	default:
		e.stack = &described.Stacks[0]
	}
	return nil
}

func (e *cfnEngine) stackMissing() error {
	return contract.Problemf(contract.ReasonStateMissing,
		"The stack %s was deployed, but is no longer in the account %s in %s. To create it anew, delete the object and create it again.",
		e.options.StackName, e.account, e.config.Region)
}

func (e *cfnEngine) unexpectedStatus() error {
	return engine.Failed(cfnopts.UnexpectedStatus, "The stack has the status %s, which this release does not know.", e.stack.StackStatus)
}

// poll calls check until it is done. The first waits are short, as most change sets take seconds.
func (e *cfnEngine) poll(ctx context.Context, check func() (done bool, err error)) error {
	for pause := e.options.Poll / 8; ; pause = min(2*pause, e.options.Poll) {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// await waits for the stack's operation, if it has one, to end, and reports its progress.
func (e *cfnEngine) await(ctx context.Context) error {
	id, waited := aws.ToString(e.stack.StackId), false
	return e.poll(ctx, func() (bool, error) {
		if err := e.describeStack(ctx, id); err != nil {
			return true, err
		}
		isBusy := classOf(e.stack) == busy
		if isBusy && !waited {
			e.job.Observer.Stage("Waiting for AWS: " + string(e.stack.StackStatus))
		}
		if waited = waited || isBusy; waited {
			e.showProgress(ctx, id)
		}
		return !isBusy, nil
	})
}

// awaitRequested waits for the operation that was just requested with the token. For a moment the stack may still show
// its earlier status, and a failed operation may end in that same status, so only the events tell the two apart.
func (e *cfnEngine) awaitRequested(ctx context.Context, token string) error {
	id, earlier := aws.ToString(e.stack.StackId), e.stack.StackStatus
	err := e.poll(ctx, func() (bool, error) {
		if err := e.describeStack(ctx, id); err != nil || e.stack == nil || e.stack.StackStatus != earlier {
			return true, err
		}
		events, err := e.eventsSince(ctx, id, "", ofStack)
		ended := len(events) > 0 && aws.ToString(events[0].ClientRequestToken) == token && string(events[0].ResourceStatus) == string(earlier)
		return ended, failed(cfnopts.CallFailed, "Cannot read the stack's events", err)
	})
	if err == nil && classOf(e.stack) == busy {
		err = e.await(ctx)
	}
	if err == nil {
		e.showProgress(ctx, id) // The operation may have ended before it was seen at work.
	}
	return err
}
