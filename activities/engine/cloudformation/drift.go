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
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// Drift implements engine.Engine. It first checks that the stack still has its template.
func (e *cfnEngine) Drift(ctx context.Context) ([]string, error) {
	if err := e.checkInSync(ctx); err != nil {
		return nil, err
	}

	e.job.Observer.Stage("Looking for drift")
	started, err := e.api.DetectStackDrift(ctx, &cfn.DetectStackDriftInput{StackName: e.stack.StackId})
	if err != nil {
		return nil, failed(cfnopts.CallFailed, "Cannot look for drift", err)
	}
	var detection *cfn.DescribeStackDriftDetectionStatusOutput
	err = e.poll(ctx, func() (done bool, err error) {
		detection, err = e.api.DescribeStackDriftDetectionStatus(ctx, &cfn.DescribeStackDriftDetectionStatusInput{
			StackDriftDetectionId: started.StackDriftDetectionId,
		})
		return err == nil && detection.DetectionStatus != cfntypes.StackDriftDetectionStatusDetectionInProgress, err
	})
	if err != nil {
		return nil, failed(cfnopts.CallFailed, "Cannot look for drift", err)
	}

	results, err := e.driftResults(ctx)
	if err != nil {
		return nil, err
	}
	return readDetection(detection, results)
}

// readDetection names the resources that have drifted. A detection counts as failed as soon as one resource cannot be
// read, and its results for the others hold.
func readDetection(detection *cfn.DescribeStackDriftDetectionStatusOutput, results []driftResult) (drifted []string, err error) {
	incomplete := detection.DetectionStatus == cfntypes.StackDriftDetectionStatusDetectionFailed
	var unread []string
	for _, result := range results {
		earlier := incomplete && aws.ToTime(result.Timestamp).Before(aws.ToTime(detection.Timestamp))
		if earlier || result.StackResourceDriftStatus == cfntypes.StackResourceDriftStatusUnknown {
			unread = append(unread, result.String())
		} else if result.drifted() {
			drifted = append(drifted, result.String())
		}
	}
	slices.Sort(unread)
	switch reason := aws.ToString(detection.DetectionStatusReason); {
	case !incomplete && unread == nil:
		return drifted, nil
	case len(unread) == len(results):
		return nil, engine.Failed(cfnopts.CallFailed, "Cannot look for drift: %s", cmp.Or(reason, "AWS could read no resource."))
	default:
		message := fmt.Sprintf("AWS could not read %s. %s", cmp.Or(contract.List(unread), "some resources"), reason)
		return drifted, &engine.UncheckedError{Message: strings.TrimSpace(message)}
	}
}

// checkInSync fails with ReasonOutOfSync unless the stack is idle, is the object's, and matches its template and
// parameters.
func (e *cfnEngine) checkInSync(ctx context.Context) error {
	t, err := e.readTemplate()
	if err != nil {
		return err
	}
	if err := e.describeStack(ctx, e.options.StackName); err != nil {
		return err
	}
	switch class := classOf(e.stack); {
	case class == absent:
		return e.stackMissing()
	case class != healthy && class != recoverable, !e.owned():
		return contract.Problemf(contract.ReasonOutOfSync, "The stack was changed by someone else, and is %s.", e.stack.StackStatus)
	}
	if err := e.deleteStaleChangeSets(ctx); err != nil {
		return err
	}
	tags, err := e.planTags(ctx)
	if err != nil {
		return err
	}
	p, err := e.createChangeSet(ctx, t, tags, "")
	if err == nil && p.listing.differs() {
		return contract.Problemf(contract.ReasonOutOfSync, "The stack no longer matches its template and parameters: %s.", p.document().Counts())
	}
	return err
}

// driftResult is what AWS found when it last checked one resource.
type driftResult cfntypes.StackResourceDrift

func (r driftResult) drifted() bool {
	return r.StackResourceDriftStatus == cfntypes.StackResourceDriftStatusModified ||
		r.StackResourceDriftStatus == cfntypes.StackResourceDriftStatusDeleted
}

func (r driftResult) String() string {
	return label(aws.ToString(r.LogicalResourceId), aws.ToString(r.ResourceType))
}

func (e *cfnEngine) driftResults(ctx context.Context) (results []driftResult, err error) {
	request := &cfn.DescribeStackResourceDriftsInput{StackName: e.stack.StackId}
	for pages := cfn.NewDescribeStackResourceDriftsPaginator(e.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, failed(cfnopts.CallFailed, "Cannot read the stack's drift", err)
		}
		for _, drift := range page.StackResourceDrifts {
			results = append(results, driftResult(drift))
		}
	}
	return results, nil
}
