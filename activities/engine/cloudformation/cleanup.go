package cloudformation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract"
)

// reportCleanup warns of the resources that an update, or its rollback, could not delete. AWS drops them from the stack
// and calls the operation complete.
func (e *cfnEngine) reportCleanup(ctx context.Context) {
	if e.stack == nil ||
		e.stack.StackStatus != cfntypes.StackStatusUpdateComplete && e.stack.StackStatus != cfntypes.StackStatusUpdateRollbackComplete {
		return
	}
	left, err := e.undeleted(ctx, aws.ToString(e.stack.StackId), "", time.Time{})
	if len(left) > 0 {
		e.note(true, "AWS could not delete these resources, and the stack no longer manages them. Delete them by hand: %s", contract.List(left))
	}
	if err != nil {
		e.note(true, "%v", failed("", "Cannot tell whether AWS has deleted all that the update removed", err))
	}
}

// undeleted describes what a stack's latest operation, and those of its nested stacks, failed to delete. It ignores an
// operation that began before since.
func (e *cfnEngine) undeleted(ctx context.Context, stackID, prefix string, since time.Time) (left []string, err error) {
	events, err := e.eventsSince(ctx, stackID, "", beginsOperation)
	if err != nil || len(events) == 0 || aws.ToTime(events[0].Timestamp).Before(since) {
		return nil, err
	}
	// AWS tries a deletion several times, so only its last event counts.
	failures, nested := map[string]string{}, map[string]string{}
	for _, event := range slices.DeleteFunc(slices.Clone(events), ofStack) {
		id := aws.ToString(event.PhysicalResourceId)
		switch resource := prefix + nameOf(event) + " " + id; {
		case event.ResourceStatus == cfntypes.ResourceStatusDeleteFailed:
			failures[resource] = aws.ToString(event.ResourceStatusReason)
		case event.ResourceStatus == cfntypes.ResourceStatusDeleteComplete:
			delete(failures, resource)
		case event.ResourceStatus == cfntypes.ResourceStatusUpdateComplete && aws.ToString(event.ResourceType) == nestedStack:
			nested[id] = prefix + aws.ToString(event.LogicalResourceId) + "/"
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(failures)) {
		left = append(left, fmt.Sprintf("%s: %s", resource, failures[resource]))
	}
	for _, id := range slices.Sorted(maps.Keys(nested)) {
		within, err := e.undeleted(ctx, id, nested[id], aws.ToTime(events[0].Timestamp))
		if left = append(left, within...); err != nil {
			return left, err
		}
	}
	return left, nil
}
