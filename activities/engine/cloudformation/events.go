package cloudformation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// maxCauses is how many failed resources a message names.
const maxCauses = 5

const nestedStack = "AWS::CloudFormation::Stack"

// eventsSince returns a stack's latest events, oldest first. It goes back to the last event that matches begins, which
// is included, or to the one whose id is seen, which is not.
func (e *cfnEngine) eventsSince(
	ctx context.Context, stackID, seen string, begins func(cfntypes.StackEvent) bool,
) (events []cfntypes.StackEvent, err error) {
	defer func() { slices.Reverse(events) }()
	for pages := cfn.NewDescribeStackEventsPaginator(e.api, &cfn.DescribeStackEventsInput{StackName: &stackID}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return events, err
		}
		for _, event := range page.StackEvents {
			if aws.ToString(event.EventId) == seen {
				return events, nil
			}
			events = append(events, event)
			if begins(event) {
				return events, nil
			}
		}
	}
	return events, nil
}

// ofStack reports whether an event is about the stack itself, and not about one of its resources.
func ofStack(event cfntypes.StackEvent) bool {
	return aws.ToString(event.PhysicalResourceId) == aws.ToString(event.StackId)
}

// beginsOperation is false of a rollback, which belongs to the operation that it undoes.
func beginsOperation(event cfntypes.StackEvent) bool {
	return ofStack(event) && slices.Contains([]cfntypes.ResourceStatus{
		cfntypes.ResourceStatusCreateInProgress, cfntypes.ResourceStatusUpdateInProgress,
		cfntypes.ResourceStatusDeleteInProgress, cfntypes.ResourceStatusImportInProgress,
	}, event.ResourceStatus)
}

func beginsCreation(event cfntypes.StackEvent) bool {
	return ofStack(event) && event.ResourceStatus == cfntypes.ResourceStatusCreateInProgress
}

// label is how messages name a resource.
func label(address, resourceType string) string { return address + " (" + resourceType + ")" }

func nameOf(event cfntypes.StackEvent) string {
	return label(aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceType))
}

// showProgress passes on the new events of the stack's latest operation.
func (e *cfnEngine) showProgress(ctx context.Context, stackID string) {
	events, _ := e.eventsSince(ctx, stackID, e.lastShown, beginsOperation) // Progress is not worth a failure.
	for _, event := range events {
		e.lastShown = aws.ToString(event.EventId)
		e.job.Log(fmt.Sprintf("%s %s %s", nameOf(event), event.ResourceStatus, aws.ToString(event.ResourceStatusReason)))
		if !ofStack(event) {
			e.job.Observer.Step(stepOf(event))
		}
	}
}

// stepOf takes a status such as CREATE_FAILED apart.
func stepOf(event cfntypes.StackEvent) engine.Step {
	action, working := strings.CutSuffix(string(event.ResourceStatus), "_IN_PROGRESS")
	action, hasFailed := strings.CutSuffix(strings.TrimSuffix(action, "_COMPLETE"), "_FAILED")
	return engine.Step{Resource: aws.ToString(event.LogicalResourceId), Action: strings.ToLower(action), Done: !working, Failed: hasFailed}
}

// causes names the resources at which the latest operation failed, including those of nested stacks.
func (e *cfnEngine) causes(ctx context.Context, stackID string, begins func(cfntypes.StackEvent) bool) []string {
	events, err := e.eventsSince(ctx, stackID, "", begins)
	var causes []string
	for _, event := range events {
		reason, nested := aws.ToString(event.ResourceStatusReason), aws.ToString(event.PhysicalResourceId)
		// Once one resource fails, AWS gives up on the others that are under way.
		if ofStack(event) || !strings.HasSuffix(string(event.ResourceStatus), "_FAILED") || strings.HasSuffix(reason, " cancelled") {
			continue
		}
		if aws.ToString(event.ResourceType) == nestedStack && nested != "" && len(causes) < maxCauses {
			within := beginsOperation
			if event.ResourceStatus == cfntypes.ResourceStatusCreateFailed {
				within = beginsCreation // Its latest operation is its deletion, by the parent's rollback.
			}
			causes = append(causes, e.causes(ctx, nested, within)...)
		}
		causes = append(causes, nameOf(event)+": "+reason)
	}
	if err != nil {
		causes = append(causes, failed("", "Cannot read its events", err).Error())
	}
	return causes[:min(len(causes), maxCauses)]
}

// operationFailed returns the error for an operation that has left the stack in the wrong status.
func (e *cfnEngine) operationFailed(ctx context.Context) error {
	if classOf(e.stack) == absent {
		return engine.Failed(cfnopts.Unrecoverable, "The stack was deleted while it was being deployed.")
	}
	details := map[class]string{unrecoverable: cfnopts.Unrecoverable, stuck: cfnopts.RollbackFailed, unexpected: cfnopts.UnexpectedStatus}
	detail := details[classOf(e.stack)]
	return engine.Failed(cmp.Or(detail, cfnopts.ChangeSetFailed), "The stack is %s. %s", e.stack.StackStatus,
		cmp.Or(strings.Join(e.causes(ctx, aws.ToString(e.stack.StackId), beginsOperation), "\n"), aws.ToString(e.stack.StackStatusReason)))
}
