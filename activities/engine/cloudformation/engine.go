// Package cloudformation is the engine for AWS CloudFormation. A change set is the plan.
//
// Operations run in AWS, so they outlive a runner. Each attempt first waits for any operation in flight to end. If an
// earlier attempt at the same run began that operation, its result is taken as this attempt's.
package cloudformation

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// cfnEngine manages one stack for one job.
type cfnEngine struct {
	job     *engine.Job
	options cfnopts.Options

	// config, api and account are set by connect.
	config  aws.Config
	api     *cfn.Client
	account string

	// stack is the stack as it was last described. It is nil if there is none.
	stack *cfntypes.Stack
	// planned is what the next apply carries out.
	planned *plan
	// unexecuted has the ids of the change sets that this job has made and not executed.
	unexecuted []string
	// ownsStackInReview says that only the object's change sets have named the stack, so it may be deleted while in
	// review.
	ownsStackInReview bool

	events []contract.Event
	// lastShown is the id of the last of AWS's events that was passed on.
	lastShown string
}

// New reads the job's options.
func New(job *engine.Job) (engine.Engine, error) {
	if operation := job.StackOperation; operation != nil {
		return nil, engine.Refused(
			"CloudFormation cannot do the action %s: AWS keeps the stack's state, and changes it only by a change set.", operation.Action)
	}
	e := &cfnEngine{job: job}
	if err := engine.ReadOptions(job, &e.options); err != nil {
		return nil, err
	}
	return e, nil
}

// Inspect implements engine.Engine. A stack's name is unique only within an account and a region, so Inspect asks AWS
// for the account.
func (e *cfnEngine) Inspect(ctx context.Context) (engine.Project, error) {
	if err := e.connect(ctx); err != nil {
		return engine.Project{}, err
	}
	return engine.Project{
		Identity: contract.Identity{Backend: "cloudformation://" + e.config.Region + "/" + e.account, Project: e.options.StackName},
		Needs:    []string{filepath.Join(e.job.Root, e.options.Template)}, ReadsOnlyNeeds: true,
	}, nil
}

// Probe implements engine.Engine.
func (e *cfnEngine) Probe(ctx context.Context) error {
	return e.describeStack(ctx, e.options.StackName)
}

// Plan implements engine.Engine.
func (e *cfnEngine) Plan(ctx context.Context) (engine.Outcome, error) {
	err := e.prepare(ctx)
	if err == nil && !e.planned.done {
		err = e.describe(ctx, e.planned)
	}
	outcome := e.outcome("plan")
	if p := e.planned; err == nil && !outcome.Rejoined {
		outcome.Document, outcome.Config, outcome.ApprovalCause = p.document(), p.config(), p.approvalCause
		outcome.Changes = outcome.Document.Counts()
	}
	return outcome, err
}

// Apply implements engine.Engine.
func (e *cfnEngine) Apply(ctx context.Context) (engine.Outcome, error) {
	err := e.prepare(ctx)
	if err == nil {
		err = e.carryOut(ctx)
	}
	outcome := e.outcome("apply")
	if err == nil && e.stack != nil {
		outcome.Outputs, outcome.Memo = e.outputs(), e.tagMemo()
	}
	return outcome, err
}

func (e *cfnEngine) outcome(verb string) engine.Outcome {
	// A stack whose creation failed is deleted by the next attempt, and that is no loss.
	class := classOf(e.stack)
	lasts := class == healthy || class == recoverable || class == stuck
	outcome := engine.Outcome{Verb: verb, Events: e.events, MayHaveNoState: !lasts}
	if p := e.planned; p != nil && p.done {
		outcome.Changes, outcome.Permalink = p.document().Counts(), p.listing.changeSet
		outcome.Rejoined = verb == "plan"
	}
	return outcome
}

func (e *cfnEngine) outputs() snapshot.Outputs {
	outputs := snapshot.Outputs{}
	for _, output := range e.stack.Outputs {
		value, _ := json.Marshal(aws.ToString(output.OutputValue)) // A string always encodes.
		outputs[aws.ToString(output.OutputKey)] = snapshot.Output{Value: value, Shown: value}
	}
	return outputs
}

// ReadState implements engine.Engine. AWS keeps a resource in one stack only, so there are no states to compare.
func (e *cfnEngine) ReadState(context.Context) (engine.Outcome, error) {
	return engine.Outcome{State: &contract.StateSummary{Populated: e.job.ResourcesExpected}}, nil
}

// Recover implements engine.Engine. AWS records every create, so none is ever interrupted.
func (e *cfnEngine) Recover(_ context.Context, resolutions []contract.Resolution) (engine.Outcome, error) {
	if len(resolutions) > 0 {
		return engine.Outcome{}, fmt.Errorf("%s: %w", resolutions[0].Resource, engine.ErrNotInterrupted)
	}
	return engine.Outcome{}, nil
}

// Close implements engine.Closer. It deletes the job's unexecuted change sets, or the empty stack which they created.
// The next job removes whatever Close cannot.
func (e *cfnEngine) Close(ctx context.Context) {
	ctx, cancel := engine.WithStopGrace(ctx)
	defer cancel()
	if len(e.unexecuted) == 0 {
		return
	}
	if e.ownsStackInReview && e.describeStack(ctx, e.options.StackName) == nil && classOf(e.stack) == inReview {
		_ = e.deleteStack(ctx, "")
		return
	}
	for _, id := range e.unexecuted {
		if e.job.ReadOnly {
			// No next job may ever come, and AWS deletes no change set that it is still making.
			_, _ = e.awaitChangeSet(ctx, id)
		}
		_, _ = e.api.DeleteChangeSet(ctx, &cfn.DeleteChangeSetInput{ChangeSetName: &id})
	}
}

// note logs a message, and reports it as an event.
func (e *cfnEngine) note(warning bool, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	e.events = append(e.events, contract.Event{Warning: warning, Reason: contract.ReasonRunProgress, Message: message})
	e.job.Log(message)
}
