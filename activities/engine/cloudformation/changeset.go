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
func (e *cfnEngine) createChangeSet(ctx context.Context, t template, tags tagPlan, mode cfntypes.DeploymentMode) (*plan, error) {
	e.job.Observer.Stage("Creating a change set")
	name := e.runPrefix() + strings.ToLower(rand.Text()[:10])
	request := &cfn.CreateChangeSetInput{
		StackName: &e.options.StackName, ChangeSetName: &name, ClientToken: &name, ChangeSetType: cfntypes.ChangeSetTypeUpdate,
		Description: new(tags.description()), IncludeNestedStacks: new(true), DeploymentMode: mode,
		Capabilities: []cfntypes.Capability{
			cfntypes.CapabilityCapabilityIam, cfntypes.CapabilityCapabilityNamedIam, cfntypes.CapabilityCapabilityAutoExpand,
		},
	}
	p := &plan{template: t, tags: tags, creates: !exists(e.stack)}
	for _, key := range slices.Sorted(maps.Keys(tags.all)) {
		request.Tags = append(request.Tags, cfntypes.Tag{Key: &key, Value: new(tags.all[key])})
	}
	parameters := e.job.Inputs.Parameters()
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		request.Parameters = append(request.Parameters, cfntypes.Parameter{ParameterKey: &key, ParameterValue: new(parameters[key])})
	}
	if p.creates {
		request.ChangeSetType = cfntypes.ChangeSetTypeCreate
		e.ownsStackInReview = e.ownsStackInReview || classOf(e.stack) == absent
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
	id := aws.ToString(created.Id)
	e.unexecuted = append(e.unexecuted, id)
	if empty, err := e.awaitChangeSet(ctx, id); empty || err != nil {
		return p, err
	}
	p.listing, err = e.list(ctx, id, "")
	return p, err
}

// awaitChangeSet waits until AWS has made a change set. It must not ask for values, as AWS then leaves out the reason
// that tells an empty change set from a failed one.
func (e *cfnEngine) awaitChangeSet(ctx context.Context, id string) (empty bool, err error) {
	err = e.poll(ctx, func() (bool, error) {
		set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &id})
		if err != nil {
			return true, failed(cfnopts.CallFailed, "Cannot describe the change set", err)
		}
		switch reason := aws.ToString(set.StatusReason); {
		case set.Status == cfntypes.ChangeSetStatusCreatePending, set.Status == cfntypes.ChangeSetStatusCreateInProgress,
			set.Status == cfntypes.ChangeSetStatusCreateComplete && set.ExecutionStatus == cfntypes.ExecutionStatusUnavailable:
			return false, nil
		case set.Status == cfntypes.ChangeSetStatusCreateComplete && set.ExecutionStatus == cfntypes.ExecutionStatusAvailable:
			return true, nil
		case len(set.Changes) == 0 && slices.ContainsFunc(noChanges, func(phrase string) bool { return strings.Contains(reason, phrase) }):
			empty = true
			return true, nil
		default:
			return true, engine.Failed(cfnopts.ChangeSetFailed,
				"The change set is %s and %s. %s", set.Status, set.ExecutionStatus, e.explainFailure(ctx, id, reason))
		}
	})
	return empty, err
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
	for _, event := range e.validationEvents(ctx, changeSet) {
		causes = append(causes, label(aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceType))+": "+*event.ValidationStatusReason)
	}
	return cmp.Or(strings.Join(causes[:min(len(causes), maxCauses)], "\n"), reason)
}

// validationEvents returns the findings of AWS's early validation of a change set, as far as they can be read.
func (e *cfnEngine) validationEvents(ctx context.Context, id string, options ...func(*cfn.Options)) (events []cfntypes.OperationEvent) {
	for pages := cfn.NewDescribeEventsPaginator(e.api, &cfn.DescribeEventsInput{ChangeSetName: &id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx, options...)
		if err != nil {
			break
		}
		events = append(events, page.OperationEvents...)
	}
	return slices.DeleteFunc(events, func(event cfntypes.OperationEvent) bool { return event.ValidationStatusReason == nil })
}
