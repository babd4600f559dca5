package cloudformation

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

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

	drifted, err := e.driftedResources(ctx)
	// A detection that failed on some resources may still have found drift in others.
	if err == nil && len(drifted) == 0 && detection.DetectionStatus == cfntypes.StackDriftDetectionStatusDetectionFailed {
		err = errors.New(aws.ToString(detection.DetectionStatusReason))
	}
	return drifted, failed(cfnopts.CallFailed, "Cannot look for drift", err)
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
	p, err := e.createChangeSet(ctx, t)
	if err == nil && p.differs() {
		return contract.Problemf(contract.ReasonOutOfSync, "The stack no longer matches its template and parameters: %s.", p.counts)
	}
	return err
}

func (e *cfnEngine) driftedResources(ctx context.Context) (drifted []string, err error) {
	request := &cfn.DescribeStackResourceDriftsInput{
		StackName: e.stack.StackId,
		StackResourceDriftStatusFilters: []cfntypes.StackResourceDriftStatus{
			cfntypes.StackResourceDriftStatusModified, cfntypes.StackResourceDriftStatusDeleted,
		},
	}
	for pages := cfn.NewDescribeStackResourceDriftsPaginator(e.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, drift := range page.StackResourceDrifts {
			drifted = append(drifted, fmt.Sprintf("%s (%s)", aws.ToString(drift.LogicalResourceId), aws.ToString(drift.ResourceType)))
		}
	}
	return drifted, nil
}
