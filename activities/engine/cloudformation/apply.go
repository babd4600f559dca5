package cloudformation

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// prepare waits for any operation in flight to end, and then plans from the stack's status. It plans only once.
func (e *cfnEngine) prepare(ctx context.Context) error {
	if e.planned != nil {
		return nil
	}
	t, err := e.readTemplate()
	if err != nil {
		return err
	}
	if err := e.rejoin(ctx); err != nil || e.planned != nil {
		return err
	}

	switch class := classOf(e.stack); {
	case (class == absent || class == inReview) && e.job.StateExpected && !e.deletedToRecreate(ctx):
		return e.stackMissing()
	case class == unexpected:
		return e.unexpectedStatus()
	case class == unrecoverable && !e.owned():
		return e.notOwned()
	case class == unrecoverable:
		e.planned = e.recreation(t)
		return nil
	case class == stuck && e.job.DescribePlan:
		step := "complete the rollback of " + *e.stack.StackId + ", and then plan again"
		e.planned = &plan{template: t, rollBack: true, counts: contract.Counts{Other: 1}, steps: []string{step}}
		return nil
	case class == stuck:
		err = e.continueRollback(ctx)
	case class == recoverable:
		e.note(true, "The stack is %s after an earlier operation.", e.stack.StackStatus)
	}
	if err == nil && classOf(e.stack) != absent {
		err = e.deleteStaleChangeSets(ctx)
	}
	if err == nil {
		e.planned, err = e.createChangeSet(ctx, t)
	}
	return err
}

// rejoin waits for an operation in flight. If an earlier attempt at this run began the operation, its result is the
// run's, and rejoin sets planned.
func (e *cfnEngine) rejoin(ctx context.Context) error {
	if err := e.describeStack(ctx, e.options.StackName); err != nil {
		return err
	}
	switch class := classOf(e.stack); {
	case class == absent, class == inReview:
		return nil
	case !e.mayUpdate():
		return e.notOwned()
	case !strings.Contains(aws.ToString(e.stack.ChangeSetId), "/"+e.runPrefix()):
		err := e.await(ctx)
		if err != nil && aborted(ctx) && strings.Contains(aws.ToString(e.stack.ChangeSetId), "/"+e.objectPrefix()) {
			e.abort(ctx)
		}
		return err
	}
	e.planned = &plan{done: true}
	_ = e.readChangeSet(ctx, e.planned, *e.stack.ChangeSetId) // The counts are not worth a failure.
	e.note(false, "Rejoined the change set %s.", e.planned.changeSet)
	return e.awaitExecution(ctx)
}

func (e *cfnEngine) continueRollback(ctx context.Context) error {
	e.note(true, "The stack is %s; continuing its rollback.", e.stack.StackStatus)
	var err error
	if e.stack.StackStatus == cfntypes.StackStatusUpdateFailed {
		// Someone updated the stack with rollback turned off, so no rollback has begun.
		_, err = e.api.RollbackStack(ctx, &cfn.RollbackStackInput{StackName: e.stack.StackId, ClientRequestToken: newToken()})
	} else {
		_, err = e.api.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{
			StackName: e.stack.StackId, ClientRequestToken: newToken(),
		})
	}
	if err != nil {
		return failed(cfnopts.RollbackFailed, "Cannot continue the rollback", err)
	}
	if err := e.await(ctx); err != nil || classOf(e.stack) == recoverable {
		return err
	}
	return e.operationFailed(ctx)
}

// newToken returns an idempotency token, which makes the SDK's own retries of a request harmless.
func newToken() *string { return new("holdfast-" + rand.Text()) }

// carryOut does what was planned.
func (e *cfnEngine) carryOut(ctx context.Context) error {
	if e.planned.rollBack {
		if err := e.continueRollback(ctx); err != nil {
			return err
		}
		return contract.Problemf(contract.ReasonPlanChanged, "The rollback is complete, so the update can be planned.")
	}
	if e.planned.recreate {
		if err := e.mayRecreate(ctx); err != nil {
			return err
		}
		e.note(true, "The stack is %s; deleting it, to create it anew.", e.stack.StackStatus)
		if err := e.deleteStack(ctx, toRecreate); err != nil {
			return err
		}
		fresh, err := e.createChangeSet(ctx, e.planned.template)
		if err != nil {
			return err
		}
		e.planned = fresh
	}
	p := e.planned
	if p.done || p.changeSet == "" {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}

	e.note(false, "Created the change set %s: %s.", p.changeSet, p.counts)
	e.job.Observer.Step(engine.Step{Resource: e.options.StackName, Action: "execute", Done: true})
	// A stop must not cancel this request at once, or it would be unknown whether the execution began.
	starting, cancel := engine.WithStopGrace(ctx)
	defer cancel()
	if _, err := e.api.ExecuteChangeSet(starting, &cfn.ExecuteChangeSetInput{
		ChangeSetName: &p.changeSet, DisableRollback: new(false), ClientRequestToken: newToken(),
		RetainExceptOnCreate: new(true), // Otherwise each retry of a failing create would leave another retained resource.
	}); err != nil {
		return failed(cfnopts.ChangeSetFailed, "Cannot execute the change set", err)
	}
	p.done = true
	e.unexecuted = ""
	e.stack = &cfntypes.Stack{StackId: &p.stackID}
	e.note(false, "Started to execute the change set.")
	return e.awaitExecution(ctx)
}

// mayRecreate refuses, without an approval, to delete a stack that has once been complete, as its resources may contain
// data.
func (e *cfnEngine) mayRecreate(ctx context.Context) error {
	if e.job.Approved || e.stack.StackStatus != cfntypes.StackStatusDeleteFailed {
		return nil // The other statuses that call for a recreation follow only a first create.
	}
	complete := func(event cfntypes.StackEvent) bool {
		return ofStack(event) && slices.Contains([]cfntypes.ResourceStatus{
			cfntypes.ResourceStatusCreateComplete, cfntypes.ResourceStatusUpdateComplete, cfntypes.ResourceStatusImportComplete,
		}, event.ResourceStatus)
	}
	events, err := e.eventsSince(ctx, aws.ToString(e.stack.StackId), "", complete)
	if err != nil || !slices.ContainsFunc(events, complete) {
		return failed(cfnopts.CallFailed, "Cannot read the stack's events", err)
	}
	return contract.Problemf(contract.ReasonNeedsApproval,
		"The stack was complete once, and was then found in %s. "+
			"The only way on is to delete what is left of it, with any data, and create it anew.", e.stack.StackStatus)
}

// awaitExecution waits for the execution of the planned change set to end, and reports whether it failed.
func (e *cfnEngine) awaitExecution(ctx context.Context) error {
	// For a moment the stack may still show its earlier status, so the change set's own status is polled too.
	var execution cfntypes.ExecutionStatus
	err := e.poll(ctx, func() (bool, error) {
		set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &e.planned.changeSet})
		if err != nil && !refusedWith(err, "ChangeSetNotFound", "does not exist") {
			return true, failed(cfnopts.CallFailed, "Cannot describe the change set", err)
		}
		execution = ""
		if err == nil {
			execution = set.ExecutionStatus
		}
		pending := execution == cfntypes.ExecutionStatusAvailable || execution == cfntypes.ExecutionStatusExecuteInProgress
		err = e.await(ctx)
		return !pending || classOf(e.stack) == absent, err
	})
	switch {
	case err != nil && aborted(ctx):
		e.abort(ctx)
	case err == nil && classOf(e.stack) != healthy:
		return e.operationFailed(ctx)
	case err == nil && (execution == cfntypes.ExecutionStatusExecuteFailed || execution == cfntypes.ExecutionStatusObsolete):
		return engine.Failed(cfnopts.ChangeSetFailed,
			"The change set is %s, and the stack %s by another's doing.", execution, e.stack.StackStatus)
	}
	return err
}

func aborted(ctx context.Context) bool { return errors.Is(context.Cause(ctx), engine.ErrAborted) }

// abort cancels an update, and waits a while for its rollback. AWS cannot cancel a creation.
func (e *cfnEngine) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.job.StopTimeout)
	defer cancel()
	request := &cfn.CancelUpdateStackInput{StackName: e.stack.StackId, ClientRequestToken: newToken()}
	if _, err := e.api.CancelUpdateStack(ctx, request); err != nil {
		e.note(true, "%v. The operation goes on in AWS.", failed("", "Cannot cancel", err))
		return
	}
	e.note(false, "Cancelled the update, which AWS rolls back.")
	_ = e.await(ctx) // The next run waits for the rest.
}
