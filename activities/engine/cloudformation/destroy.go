package cloudformation

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// Destroy implements engine.Engine.
func (e *cfnEngine) Destroy(ctx context.Context) (engine.Outcome, error) {
	err := e.destroy(ctx)
	return e.outcome("delete"), err
}

func (e *cfnEngine) destroy(ctx context.Context) error {
	if err := e.describeStack(ctx, e.options.StackName); err != nil {
		return err
	}
	switch class := classOf(e.stack); {
	case class == inReview:
		if err := e.deleteStaleChangeSets(ctx); err != nil && !errors.Is(err, errInReview) {
			return err
		} else if !e.ownsStackInReview {
			return e.confirmDeleted(ctx)
		}
	case class == absent:
		return e.confirmDeleted(ctx)
	case !e.owned() && e.job.StateExpected:
		return e.notOwned()
	case !e.owned():
		return nil // The stack is someone else's, and no attempt of this object created one.
	}
	if err := e.await(ctx); err != nil || classOf(e.stack) == absent {
		return err
	}
	e.note(false, "Started to delete the stack.")
	return e.deleteStack(ctx, "")
}

// toRecreate ends the request token of a deletion that a creation is to follow. AWS keeps the token in the stack's
// events, where a later attempt finds it.
const toRecreate = "-to-recreate"

// deleteStack deletes the stack that was last described, by its id. purpose ends the request's token.
func (e *cfnEngine) deleteStack(ctx context.Context, purpose string) error {
	if classOf(e.stack) != inReview {
		e.job.Observer.Step(engine.Step{Resource: e.options.StackName, Action: "delete", Done: true, Planning: true})
	}
	request := &cfn.DeleteStackInput{StackName: e.stack.StackId, ClientRequestToken: new(*newToken() + purpose)}
	if _, err := e.api.DeleteStack(ctx, request); !accepted(err) {
		return failed(cfnopts.CallFailed, "Cannot delete the stack", err)
	}
	if err := e.awaitRequested(ctx, *request.ClientRequestToken); err != nil || classOf(e.stack) == absent {
		return err
	}
	return e.operationFailed(ctx)
}

// confirmDeleted accepts that a deployed stack is absent only if AWS lists it as deleted, as it does after an attempt
// whose result was lost.
func (e *cfnEngine) confirmDeleted(ctx context.Context) error {
	if !e.job.StateExpected {
		return nil
	}
	if id, err := e.lastDeleted(ctx); err != nil || id != "" {
		return failed(cfnopts.CallFailed, "Cannot list the deleted stacks", err)
	}
	return contract.Problemf(contract.ReasonStateMissing,
		"The stack %s was deployed, but the account %s in %s has neither it nor a record of its deletion. "+
			"If it is gone, force-finalize the object.", e.options.StackName, e.account, e.config.Region)
}

// deletedToRecreate reports whether a missing stack is one that an earlier attempt was in the middle of creating anew.
func (e *cfnEngine) deletedToRecreate(ctx context.Context) bool {
	id, _ := e.lastDeleted(ctx) // After an error, the answer is no.
	if id == "" {
		return false
	}
	events, _ := e.eventsSince(ctx, id, "", beginsOperation)
	return len(events) > 0 && strings.HasSuffix(aws.ToString(events[0].ClientRequestToken), toRecreate)
}

// lastDeleted returns the id of the object's most recently deleted stack, or "". AWS lists deleted stacks for 90 days.
func (e *cfnEngine) lastDeleted(ctx context.Context) (id string, err error) {
	var last time.Time
	request := &cfn.ListStacksInput{StackStatusFilter: []cfntypes.StackStatus{cfntypes.StackStatusDeleteComplete}}
	for pages := cfn.NewListStacksPaginator(e.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", err
		}
		for _, summary := range page.StackSummaries {
			if aws.ToString(summary.StackName) != e.options.StackName || aws.ToTime(summary.DeletionTime).Before(last) {
				continue
			}
			described, err := e.api.DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: summary.StackId})
			if err != nil {
				return "", err
			}
			if len(described.Stacks) > 0 && e.namesObject(described.Stacks[0].Tags) {
				id, last = *summary.StackId, aws.ToTime(summary.DeletionTime)
			}
		}
	}
	return id, nil
}
