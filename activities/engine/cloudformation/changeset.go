package cloudformation

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// noChanges are AWS's ways of saying that a change set is empty.
var noChanges = []string{"didn't contain changes", "No updates are to be performed"}

var nestedChangeSet = regexp.MustCompile(`Nested change set (arn:\S+)`)

// objectPrefix begins the name of each of the object's change sets.
func (e *cfnEngine) objectPrefix() string {
	return fmt.Sprintf("holdfast-%.4x-", sha256.Sum256([]byte(e.options.Namespace+"/"+e.options.Name)))
}

// runPrefix begins the name of each change set that an attempt at this run makes.
func (e *cfnEngine) runPrefix() string {
	return fmt.Sprintf("%s%.8x-", e.objectPrefix(), sha256.Sum256([]byte(e.job.Run)))
}

// createChangeSet makes a change set and reads it as a plan. Its name is new, so no two attempts can execute the same
// change set.
func (e *cfnEngine) createChangeSet(ctx context.Context, t template) (*plan, error) {
	e.job.Observer.Stage("Creating a change set")
	name := e.runPrefix() + strings.ToLower(rand.Text()[:10])
	request := &cfn.CreateChangeSetInput{
		StackName: &e.options.StackName, ChangeSetName: &name, ClientToken: &name, ChangeSetType: cfntypes.ChangeSetTypeUpdate,
		Description: new("Managed by Flux"), IncludeNestedStacks: new(true),
		Capabilities: []cfntypes.Capability{
			cfntypes.CapabilityCapabilityIam, cfntypes.CapabilityCapabilityNamedIam, cfntypes.CapabilityCapabilityAutoExpand,
		},
	}
	p := &plan{template: t, tags: e.tags()}
	for _, key := range slices.Sorted(maps.Keys(p.tags)) {
		request.Tags = append(request.Tags, cfntypes.Tag{Key: &key, Value: new(p.tags[key])})
	}
	parameters := e.job.Inputs.Parameters()
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		request.Parameters = append(request.Parameters, cfntypes.Parameter{ParameterKey: &key, ParameterValue: new(parameters[key])})
	}
	if class := classOf(e.stack); class == absent || class == inReview {
		request.ChangeSetType = cfntypes.ChangeSetTypeCreate
		e.ownsStackInReview = e.ownsStackInReview || class == absent
	} else if e.job.Refresh {
		request.DeploymentMode = cfntypes.DeploymentModeRevertDrift
	}
	if err := e.attachTemplate(ctx, t, request); err != nil {
		return nil, err
	}

	created, err := e.api.CreateChangeSet(ctx, request)
	if refusedWith(err, noChanges...) {
		return p, nil
	} else if err != nil {
		return nil, failed(cfnopts.ChangeSetFailed, "AWS refuses the change set", err)
	}
	e.unexecuted, p.stackID = aws.ToString(created.Id), aws.ToString(created.StackId)
	return p, e.awaitChangeSet(ctx, p)
}

func (e *cfnEngine) awaitChangeSet(ctx context.Context, p *plan) error {
	return e.poll(ctx, func() (bool, error) {
		set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &e.unexecuted})
		if err != nil {
			return true, failed(cfnopts.CallFailed, "Cannot describe the change set", err)
		}
		switch reason := aws.ToString(set.StatusReason); {
		case set.Status == cfntypes.ChangeSetStatusCreatePending, set.Status == cfntypes.ChangeSetStatusCreateInProgress,
			set.Status == cfntypes.ChangeSetStatusCreateComplete && set.ExecutionStatus == cfntypes.ExecutionStatusUnavailable:
			return false, nil
		case set.Status == cfntypes.ChangeSetStatusCreateComplete && set.ExecutionStatus == cfntypes.ExecutionStatusAvailable:
			return true, e.readChangeSet(ctx, p, e.unexecuted)
		case len(set.Changes) == 0 && slices.ContainsFunc(noChanges, func(phrase string) bool { return strings.Contains(reason, phrase) }):
			return true, nil
		default:
			return true, engine.Failed(cfnopts.ChangeSetFailed,
				"The change set is %s and %s. %s", set.Status, set.ExecutionStatus, e.explainFailure(ctx, e.unexecuted, reason))
		}
	})
}

// readChangeSet fills in a plan from a change set that is not empty.
func (e *cfnEngine) readChangeSet(ctx context.Context, p *plan, changeSet string) error {
	p.changeSet = changeSet
	err := e.readChanges(ctx, p, changeSet, "")
	if p.counts == (contract.Counts{}) {
		p.counts.Other = 1
	}
	return failed(cfnopts.CallFailed, "Cannot describe the change set", err)
}

// readChanges adds a change set's changes to the plan, with those of its nested stacks.
//
// It does not ask for property values. They may contain parts of secrets, and when they are asked for, AWS leaves out a
// resource whose properties it cannot work out, even one that it would replace.
func (e *cfnEngine) readChanges(ctx context.Context, p *plan, changeSet, parent string) error {
	for pages := cfn.NewDescribeChangeSetPaginator(e.api, &cfn.DescribeChangeSetInput{ChangeSetName: &changeSet}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, change := range page.Changes {
			resource, before := change.ResourceChange, len(p.steps)
			if resource == nil {
				continue
			}
			if resource.ChangeSetId != nil {
				if err := e.readChanges(ctx, p, *resource.ChangeSetId, parent+aws.ToString(resource.LogicalResourceId)+"/"); err != nil {
					return err
				}
			}
			p.nested = p.nested || aws.ToString(resource.ResourceType) == nestedStack
			p.certain = p.certain || parent == "" && !guessed(*resource)
			if len(p.steps) > before || !onlyNested(*resource) {
				p.add(parent, *resource)
			}
		}
	}
	return nil
}

// onlyNested reports whether a nested stack is listed only because AWS lists them all.
func onlyNested(change cfntypes.ResourceChange) bool {
	return aws.ToString(change.ResourceType) == nestedStack && change.Action == cfntypes.ChangeActionModify &&
		!slices.ContainsFunc(change.Details, func(d cfntypes.ResourceChangeDetail) bool {
			return d.ChangeSource != cfntypes.ChangeSourceAutomatic
		})
}

// guessed reports whether a change is listed only because AWS cannot tell what a nested stack's outputs will be.
func guessed(change cfntypes.ResourceChange) bool {
	return onlyNested(change) || change.Action == cfntypes.ChangeActionModify && len(change.Details) > 0 &&
		!slices.ContainsFunc(change.Details, func(d cfntypes.ResourceChangeDetail) bool {
			return d.ChangeSource != cfntypes.ChangeSourceAutomatic &&
				(d.ChangeSource != cfntypes.ChangeSourceResourceAttribute || d.Evaluation != cfntypes.EvaluationTypeDynamic)
		})
}

// explainFailure returns the cause of a failed change set. AWS's reason may only point to a nested change set, or to
// its validation events.
func (e *cfnEngine) explainFailure(ctx context.Context, changeSet, reason string) string {
	if match := nestedChangeSet.FindStringSubmatch(reason); match != nil && match[1] != changeSet {
		if set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &match[1]}); err == nil {
			return reason + " " + e.explainFailure(ctx, match[1], aws.ToString(set.StatusReason))
		}
	}
	if !strings.Contains(reason, "DescribeEvents") {
		return reason
	}
	var causes []string
	for pages := cfn.NewDescribeEventsPaginator(e.api, &cfn.DescribeEventsInput{ChangeSetName: &changeSet}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			break
		}
		for _, event := range page.OperationEvents {
			if event.ValidationStatusReason != nil {
				causes = append(causes, fmt.Sprintf("%s (%s): %s",
					aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceType), *event.ValidationStatusReason))
			}
		}
	}
	return cmp.Or(strings.Join(causes[:min(len(causes), maxCauses)], "\n"), reason)
}
