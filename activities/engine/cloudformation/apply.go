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
	case class == stuck && e.job.PlanToApply:
		e.planned = &plan{rollBack: true, notes: []string{"Complete the rollback of " + *e.stack.StackId + ", and then plan again."}}
		return nil
	case class == stuck:
		err = e.continueRollback(ctx)
	case class == recoverable:
		e.note(true, "The stack is %s after an earlier operation.", e.stack.StackStatus)
	}
	if err == nil {
		e.planned, err = e.planTemplate(ctx, t)
	}
	return err
}

// planTemplate plans the way to the template from a stack that is idle, or absent.
func (e *cfnEngine) planTemplate(ctx context.Context, t template) (*plan, error) {
	tags, err := e.planTags(ctx)
	if err != nil {
		return nil, err
	}
	if classOf(e.stack) == unrecoverable {
		return e.recreation(t, tags), nil
	}
	if classOf(e.stack) != absent {
		if err := e.deleteStaleChangeSets(ctx); err != nil {
			return nil, err
		}
	}
	if e.job.ReadOnly && !exists(e.stack) {
		return e.outline(t, tags), nil
	}
	if !e.job.Refresh || !exists(e.stack) {
		return e.createChangeSet(ctx, t, tags, "")
	}
	p, err := e.createChangeSet(ctx, t, tags, cfntypes.DeploymentModeRevertDrift)
	if err == nil && p.listing != nil && !e.job.Approved {
		p.approvalCause, err = e.judgeCorrection(ctx, p)
	}
	return p, err
}

// rejoin waits for an operation in flight. If an earlier attempt at this run began the operation, its result is the
// run's, and rejoin sets planned.
func (e *cfnEngine) rejoin(ctx context.Context) error {
	if err := e.describeStack(ctx, e.options.StackName); err != nil {
		return err
	}
	e.maskEarlierSecrets()
	switch class := classOf(e.stack); {
	case class == absent, class == inReview:
		return nil
	case !e.mayUpdate():
		return e.notOwned()
	case !strings.Contains(aws.ToString(e.stack.ChangeSetId), "/"+e.runPrefix()):
		err := e.await(ctx)
		if err != nil && aborted(ctx) && !e.job.ReadOnly && strings.Contains(aws.ToString(e.stack.ChangeSetId), "/"+e.objectPrefix()) {
			e.abort(ctx)
		}
		return err
	}
	changeSet := *e.stack.ChangeSetId
	executed, err := e.list(ctx, changeSet, "")
	if err != nil { // The counts are not worth a failure.
		executed = &listing{changeSet: changeSet}
	}
	e.planned = &plan{listing: executed, done: true}
	e.note(false, "Rejoined the change set %s.", changeSet)
	return e.awaitExecution(ctx)
}

func (e *cfnEngine) continueRollback(ctx context.Context) error {
	e.note(true, "The stack is %s; continuing its rollback.", e.stack.StackStatus)
	var err error
	token := newToken()
	if e.stack.StackStatus == cfntypes.StackStatusUpdateFailed {
		// Someone updated the stack with rollback turned off, so no rollback has begun.
		_, err = e.api.RollbackStack(ctx, &cfn.RollbackStackInput{StackName: e.stack.StackId, ClientRequestToken: token})
	} else {
		_, err = e.api.ContinueUpdateRollback(ctx, &cfn.ContinueUpdateRollbackInput{StackName: e.stack.StackId, ClientRequestToken: token})
	}
	if !accepted(err) {
		return failed(cfnopts.RollbackFailed, "Cannot continue the rollback", err)
	}
	if err := e.awaitRequested(ctx, *token); err != nil || classOf(e.stack) == recoverable {
		return err
	}
	return e.operationFailed(ctx)
}

// newToken returns an idempotency token, which makes the SDK's own retries of a request harmless.
func newToken() *string { return new("holdfast-" + rand.Text()) }

// accepted reports whether AWS has taken a request that had a new token. If AWS knows the token, an earlier try of the
// same request has arrived.
func accepted(err error) bool { return err == nil || refusedWith(err, "TokenAlreadyExistsException") }

// carryOut does what was planned.
func (e *cfnEngine) carryOut(ctx context.Context) error {
	if e.planned.rollBack {
		if err := e.continueRollback(ctx); err != nil {
			return err
		}
		return contract.Problemf(contract.ReasonPlanChanged, "The rollback is complete, so the update can be planned.")
	}
	if e.planned.recreate {
		if err := e.clearForRecreation(ctx); err != nil {
			return err
		}
	}
	p := e.planned
	if p.done || p.listing == nil {
		return nil
	}
	if p.approvalCause != "" {
		return contract.Problemf(contract.ReasonPlanChanged, "%s That needs approval, so nothing was applied.", p.approvalCause)
	}
	if err := ctx.Err(); err != nil {
		return err
	}

	e.note(false, "Created the change set %s: %s.", p.listing.changeSet, p.document().Counts())
	e.job.Observer.Step(engine.Step{Resource: e.options.StackName, Action: "execute", Done: true, Planning: true})
	// A stop must not cancel this request at once, or it would be unknown whether the execution began.
	starting, cancel := engine.WithStopGrace(ctx)
	defer cancel()
	if _, err := e.api.ExecuteChangeSet(starting, &cfn.ExecuteChangeSetInput{
		ChangeSetName: &p.listing.changeSet, DisableRollback: new(false), ClientRequestToken: newToken(),
		RetainExceptOnCreate: new(true), // Otherwise each retry of a failing create would leave another retained resource.
	}); !accepted(err) {
		return failed(cfnopts.ChangeSetFailed, "Cannot execute the change set", err)
	}
	p.done = true
	e.unexecuted = nil // AWS deletes the stack's other change sets.
	e.stack = &cfntypes.Stack{StackId: &p.listing.stackID}
	e.note(false, "Started to execute the change set.")
	return e.awaitExecution(ctx)
}

// clearForRecreation deletes the stack, and plans its creation.
func (e *cfnEngine) clearForRecreation(ctx context.Context) error {
	if err := e.mayRecreate(ctx); err != nil {
		return err
	}
	e.note(true, "The stack is %s; deleting it, to create it anew.", e.stack.StackStatus)
	if err := e.deleteStack(ctx, toRecreate); err != nil {
		return err
	}
	if e.job.Approved && !e.planned.template.selfContained() {
		// With no change set, the approved plan could not cover what AWS fetches for the template.
		return contract.Problemf(contract.ReasonPlanChanged, "The stack is deleted, so its creation can be planned.")
	}
	creation, err := e.createChangeSet(ctx, e.planned.template, e.planned.tags, "")
	if err == nil {
		e.planned = creation
	}
	return err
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
	stackID := aws.ToString(e.stack.StackId)
	err := e.poll(ctx, func() (bool, error) {
		set, err := e.api.DescribeChangeSet(ctx, &cfn.DescribeChangeSetInput{ChangeSetName: &e.planned.listing.changeSet})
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
	if err == nil {
		e.showProgress(ctx, stackID) // The execution may have ended between two polls.
		e.reportCleanup(ctx)
	}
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
	if _, err := e.api.CancelUpdateStack(ctx, request); !accepted(err) {
		e.note(true, "%v. The operation goes on in AWS.", failed("", "Cannot cancel", err))
		return
	}
	e.note(false, "Cancelled the update, which AWS rolls back.")
	_ = e.await(ctx) // The next run waits for the rest.
}
