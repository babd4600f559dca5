// Package cloudformation is the engine for AWS CloudFormation. A change set is the plan.
//
// Operations run in AWS, so they outlive a runner. Each attempt begins by waiting for the
// stack to be still, and takes the result of a change set that its own run has executed.
package cloudformation

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Engine manages one stack for one job.
type Engine struct {
	job     *engine.Job
	options cfnopts.Options

	// config, api and account are set by connect.
	config  aws.Config
	api     *cfn.Client
	account string

	// stack is as last seen, and nil if there is none.
	stack *cfntypes.Stack
	// planned is what the next apply carries out.
	planned *plan
	// unexecuted is a change set of this job, and unborn says that its stack is one that only it has made.
	unexecuted string
	unborn     bool

	events []contract.Event
}

// New reads the job's options.
func New(job *engine.Job) (engine.Engine, error) {
	e := &Engine{job: job}
	if err := engine.ReadOptions(job, &e.options); err != nil {
		return nil, err
	}
	return e, nil
}

// Inspect implements engine.Engine. A stack's name is unique in an account's region, so it asks AWS for the account.
func (e *Engine) Inspect(ctx context.Context) (engine.Project, error) {
	if err := e.connect(ctx); err != nil {
		return engine.Project{}, err
	}
	return engine.Project{
		Identity: contract.Identity{Backend: "cloudformation://" + e.config.Region + "/" + e.account, Project: e.options.StackName},
		Needs:    []string{filepath.Join(e.job.Root, e.options.Template)}, ReadsOnlyNeeds: true,
	}, nil
}

// Probe implements engine.Engine.
func (e *Engine) Probe(ctx context.Context) error { return e.look(ctx, e.options.StackName) }

// Plan implements engine.Engine.
func (e *Engine) Plan(ctx context.Context) (engine.Outcome, error) {
	err := e.prepare(ctx)
	outcome := e.outcome("plan")
	if err == nil && !outcome.Rejoined {
		outcome.Changes, outcome.Text, outcome.Fingerprint = e.planned.counts, e.planned.text(), e.planned.fingerprint()
	}
	return outcome, err
}

// Apply implements engine.Engine.
func (e *Engine) Apply(ctx context.Context) (engine.Outcome, error) {
	err := e.prepare(ctx)
	if err == nil {
		err = e.carryOut(ctx)
	}
	outcome := e.outcome("apply")
	if err == nil && e.stack != nil {
		outcome.Outputs = e.outputs()
	}
	return outcome, err
}

func (e *Engine) outcome(verb string) engine.Outcome {
	// A stack whose creation failed is deleted by the next attempt, and that is no loss.
	class := classOf(e.stack)
	outcome := engine.Outcome{Verb: verb, Events: e.events, MayHaveNoState: class != healthy && class != recoverable && class != stuck}
	if p := e.planned; p != nil && p.done {
		outcome.Changes, outcome.Permalink, outcome.Rejoined = p.counts, p.changeSet, verb == "plan"
	}
	return outcome
}

func (e *Engine) outputs() snapshot.Outputs {
	outputs := snapshot.Outputs{}
	for _, output := range e.stack.Outputs {
		value, _ := json.Marshal(aws.ToString(output.OutputValue)) // A string always encodes.
		outputs[aws.ToString(output.OutputKey)] = snapshot.Output{Value: value, Shown: value}
	}
	return outputs
}

// ReadState implements engine.Engine. AWS keeps a resource in one stack only, so there are no states to compare.
func (e *Engine) ReadState(context.Context) (engine.Outcome, error) {
	return engine.Outcome{State: &contract.StateSummary{Populated: e.job.ResourcesExpected}}, nil
}

// Recover implements engine.Engine. AWS records every create, so none is ever interrupted.
func (e *Engine) Recover(_ context.Context, resolutions []contract.Resolution) (engine.Outcome, error) {
	if len(resolutions) > 0 {
		return engine.Outcome{}, fmt.Errorf("%s: it is not an interrupted create", resolutions[0].Resource)
	}
	return engine.Outcome{}, nil
}

// Close implements engine.Closer. What it cannot remove, the next job does.
func (e *Engine) Close(ctx context.Context) {
	ctx, cancel := engine.WithStopGrace(ctx)
	defer cancel()
	if e.unexecuted == "" {
		return
	}
	if e.unborn && e.look(ctx, e.options.StackName) == nil && classOf(e.stack) == inReview {
		_ = e.deleteStack(ctx, "")
		return
	}
	_, _ = e.api.DeleteChangeSet(ctx, &cfn.DeleteChangeSetInput{ChangeSetName: &e.unexecuted})
}

func (e *Engine) note(warning bool, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	e.events = append(e.events, contract.Event{Warning: warning, Reason: contract.ReasonRunProgress, Message: message})
	e.log(message)
}

func (e *Engine) log(line string) {
	log := e.job.Observer.Log()
	defer log.Close()
	_, _ = io.WriteString(log, line)
}
