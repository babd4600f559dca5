package request

import (
	"cmp"
	"context"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Approve approves the pending plan, if it has exactly this id, in the name of the client's user.
func (c Client) Approve(o *view.Object, id string) (*Request, error) {
	if err := o.RequirePlan(); err != nil {
		return nil, err
	}
	switch pending := o.PendingPlan(); {
	case pending == id:
	case id != "" && strings.HasPrefix(pending, id):
		return nil, view.Errorf(WrongPlan, o.Action(view.ShowPlan), "%q is not the whole id of the plan that waits now", id)
	default:
		return nil, view.Errorf(WrongPlan, o.Action(view.ShowPlan), "%q is not the id of the plan that waits now", id)
	}
	answer := func(current *view.Object) (Answer, error) {
		switch plan := cmp.Or(current.Record.OperationPlan(), current.Record.Plan); {
		case current.Record.Approvals > o.Record.Approvals, plan != nil && plan.ID == id && plan.Approved:
			return Answer{Outcome: PlanApproved}, nil
		case current.Record.Handled.Approve == id && current.PendingPlan() != id:
			return Answer{}, view.Errorf(PlanChanged, o.Action(view.ShowWhy), "the plan changed before the approval could act")
		}
		return Answer{}, nil
	}
	request := c.annotate(o, annotation{answer: answer})
	request.send = func(ctx context.Context) error {
		signed := map[string]string{holdfastv1.ApproveAnnotation: id, holdfastv1.ApprovedByAnnotation: id + " " + c.callerName(ctx)}
		return c.patch(ctx, o.Kind.Resource, o, signed, nil)
	}
	return request, nil
}

// Cancel stops the run in flight, or else a StackOperation that waits.
func (c Client) Cancel(o *view.Object) (*Request, error) {
	if o.Record.Current == nil && o.Record.Operation == nil {
		return nil, view.Errorf(NoRunInFlight, o.Action(view.Suspend), "%s has no run in flight", view.ShortName(o.Ref))
	}
	token := c.newToken()
	answer := func(current *view.Object) (Answer, error) {
		switch record := current.Record; {
		case record.Handled.Cancel != token:
			return Answer{}, nil
		case cancelledOperation(o.Record, record):
			return Answer{Outcome: OperationCancelled}, nil
		case record.Current != nil:
			return Answer{Outcome: RunStopping}, nil
		case len(record.History) > 0 && record.History[0].Outcome == contract.Cancelled:
			return Answer{Outcome: RunCancelled}, nil
		}
		return Answer{}, view.Errorf(RunEnded, o.Action(view.ShowHistory), "the run ended before it could be cancelled")
	}
	return c.annotate(o, annotation{name: holdfastv1.CancelAnnotation, value: token, answer: answer}), nil
}

func cancelledOperation(before, now contract.Record) bool {
	if before.Operation == nil {
		return false
	}
	ended := now.EndOf(before.Operation.OperationKey)
	return ended != nil && ended.Outcome == contract.Cancelled
}

// Retry asks for a run now: it ends the wait after a failure or a cancel, or runs a healthy stack again.
func (c Client) Retry(o *view.Object) (*Request, error) {
	if err := refuseSuspended(o); err != nil {
		return nil, err
	}
	token := c.newToken()
	answer := func(current *view.Object) (Answer, error) {
		if state := current.State(); isInputProblem(state, current.Record.Setback) {
			return Answer{Outcome: RunBlocked, Problem: state.Message}, nil
		}
		return answerIf(current.Record.Request.Flux == token, RunRequested)
	}
	return c.annotate(o, annotation{name: fluxmeta.ReconcileRequestAnnotation, value: token, answer: answer, ifGone: ObjectGone}), nil
}

// isInputProblem reports whether the controller cannot resolve the object's inputs. The workflow then gets no new
// change, and so never answers a request for a run. A failed attempt can give the same reasons, but then the status
// is a copy of its setback.
func isInputProblem(state contract.Status, setback *contract.Setback) bool {
	aboutInputs := state.Reason == contract.ReasonSpecInvalid || state.Reason == contract.ReasonSourceUnavailable
	fromSetback := setback != nil && setback.Reason == state.Reason && setback.Message == state.Message
	return aboutInputs && !fromSetback
}

// Suspend keeps new runs from starting. It refuses an object that is being deleted, since a suspended object is
// finalized without its destroy.
func (c Client) Suspend(ctx context.Context, o *view.Object) error {
	if o.Deleting() {
		return view.Errorf(Deleting, o.Action(view.ForceFinalize),
			"%s is being deleted, and suspending it would finalize it without a destroy", view.ShortName(o.Ref))
	}
	return c.patch(ctx, o.Kind.Resource, o, nil, map[string]any{"suspend": true})
}

// Resume undoes Suspend.
func (c Client) Resume(ctx context.Context, o *view.Object) error {
	return c.patch(ctx, o.Kind.Resource, o, nil, map[string]any{"suspend": false})
}

// refuseSuspended refuses a request that would not act now, but unexpectedly at some later resume.
func refuseSuspended(o *view.Object) error {
	if o.Spec.Suspend {
		return view.Errorf(Suspended, o.Action(view.Resume), "%s is suspended, so nothing would run", view.ShortName(o.Ref))
	}
	return nil
}
