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

// objectPrefix begins the name of every change set of the object, and runPrefix those of this run.
func (e *Engine) objectPrefix() string {
	return fmt.Sprintf("holdfast-%.4x-", sha256.Sum256([]byte(e.options.Namespace+"/"+e.options.Name)))
}

func (e *Engine) runPrefix() string {
	return fmt.Sprintf("%s%.8x-", e.objectPrefix(), sha256.Sum256([]byte(e.job.Run)))
}

// propose makes a change set and reads it. Its name is new, so no two attempts can execute the same one.
func (e *Engine) propose(ctx context.Context, t template) (*plan, error) {
	e.job.Observer.Stage("Creating a change set")
	name := e.runPrefix() + strings.ToLower(rand.Text()[:10])
	request := &cfn.CreateChangeSetInput{
		StackName: &e.options.StackName, ChangeSetName: &name, ClientToken: &name, ChangeSetType: cfntypes.ChangeSetTypeUpdate,
		Description: new("Managed by Flux"), IncludeNestedStacks: new(true),
		Capabilities: []cfntypes.Capability{cfntypes.CapabilityCapabilityIam, cfntypes.CapabilityCapabilityNamedIam, cfntypes.CapabilityCapabilityAutoExpand},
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
		request.ChangeSetType, e.unborn = cfntypes.ChangeSetTypeCreate, e.unborn || class == absent
	} else if e.job.Refresh {
		request.DeploymentMode = cfntypes.DeploymentModeRevertDrift
	}
	if err := e.attach(ctx, t, request); err != nil {
		return nil, err
	}

	created, err := e.api.CreateChangeSet(ctx, request)
	if says(err, noChanges...) {
		return p, nil
	} else if err != nil {
		return nil, failed(cfnopts.ChangeSetFailed, "AWS refuses the change set", err)
	}
	e.unexecuted, p.stackID = aws.ToString(created.Id), aws.ToString(created.StackId)
	return p, e.awaitChangeSet(ctx, p)
}

func (e *Engine) awaitChangeSet(ctx context.Context, p *plan) error {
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
			return true, e.read(ctx, p, e.unexecuted)
		case len(set.Changes) == 0 && slices.ContainsFunc(noChanges, func(phrase string) bool { return strings.Contains(reason, phrase) }):
			return true, nil
		default:
			return true, engine.Failed(cfnopts.ChangeSetFailed, "The change set is %s and %s. %s", set.Status, set.ExecutionStatus, e.refusals(ctx, e.unexecuted, reason))
		}
	})
}

// read makes the plan that of a change set which is not empty.
func (e *Engine) read(ctx context.Context, p *plan, changeSet string) error {
	p.changeSet = changeSet
	err := e.readChanges(ctx, p, changeSet, "")
	if p.counts == (contract.Counts{}) {
		p.counts.Other = 1
	}
	return failed(cfnopts.CallFailed, "Cannot describe the change set", err)
}

// readChanges does not ask for property values. They may hold parts of secrets, and with them
// AWS leaves out a resource whose properties it cannot work out, even one that it would replace.
func (e *Engine) readChanges(ctx context.Context, p *plan, changeSet, parent string) error {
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

// onlyNested is true of a nested stack that is listed just because it is one, as AWS lists them all.
func onlyNested(change cfntypes.ResourceChange) bool {
	return aws.ToString(change.ResourceType) == nestedStack && change.Action == cfntypes.ChangeActionModify &&
		!slices.ContainsFunc(change.Details, func(d cfntypes.ResourceChangeDetail) bool { return d.ChangeSource != cfntypes.ChangeSourceAutomatic })
}

// guessed is true of a change that is listed only because AWS cannot tell what a nested stack will put out.
func guessed(change cfntypes.ResourceChange) bool {
	return onlyNested(change) || change.Action == cfntypes.ChangeActionModify && len(change.Details) > 0 &&
		!slices.ContainsFunc(change.Details, func(d cfntypes.ResourceChangeDetail) bool {
			return d.ChangeSource != cfntypes.ChangeSourceAutomatic &&
				(d.ChangeSource != cfntypes.ChangeSourceResourceAttribute || d.Evaluation != cfntypes.EvaluationTypeDynamic)
		})
}

// refusals explains a failed change set whose reason only points to a nested one, or to AWS's own checks.
func (e *Engine) refusals(ctx context.Context, changeSet, reason string) string {
	if match := nestedChangeSet.FindStringSubmatch(reason); match != nil && match[1] != changeSet {
		if set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &match[1]}); err == nil {
			return reason + " " + e.refusals(ctx, match[1], aws.ToString(set.StatusReason))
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
				causes = append(causes, fmt.Sprintf("%s (%s): %s", aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceType), *event.ValidationStatusReason))
			}
		}
	}
	return cmp.Or(strings.Join(causes[:min(len(causes), maxCauses)], "\n"), reason)
}

// leftovers lists the change sets that the object's earlier attempts made and never executed, and counts all others.
func (e *Engine) leftovers(ctx context.Context) (own []string, others int, err error) {
	for pages := cfn.NewListChangeSetsPaginator(e.api, &cfn.ListChangeSetsInput{StackName: e.stack.StackId}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, 0, failed(cfnopts.CallFailed, "Cannot list the change sets", err)
		}
		for _, set := range page.Summaries {
			switch {
			case !e.madeByObject(ctx, set):
				others++
			case !strings.HasPrefix(string(set.ExecutionStatus), "EXECUTE_"):
				own = append(own, aws.ToString(set.ChangeSetId))
			}
		}
	}
	return own, others, nil
}

// madeByObject goes by the tags of a change set that the replaced controller has made.
func (e *Engine) madeByObject(ctx context.Context, set cfntypes.ChangeSetSummary) bool {
	if name := aws.ToString(set.ChangeSetName); !strings.HasPrefix(name, "flux-") {
		return strings.HasPrefix(name, e.objectPrefix())
	}
	described, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: set.ChangeSetId})
	return err == nil && e.named(described.Tags)
}

// sweep deletes the leftovers. A stack in review has no tags yet, so it is the object's if its
// change sets are, and those stay as the proof until it is created or deleted.
func (e *Engine) sweep(ctx context.Context) error {
	own, others, err := e.leftovers(ctx)
	if classOf(e.stack) == inReview {
		if e.unborn = others == 0 && (len(own) > 0 || e.owned()); others > 0 {
			return errInReview
		}
		return err
	}
	for _, id := range own {
		_, _ = e.api.DeleteChangeSet(ctx, &cfn.DeleteChangeSetInput{ChangeSetName: &id}) // One that AWS is still making goes next time.
	}
	return err
}

var errInReview = contract.Problemf(contract.ReasonOwnedByAnother, "Someone else has a change set that would create this stack. Delete that one, or use another stackName.")
