package workflows

import (
	"slices"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

// fakeOperations has the object's StackOperations, and stands in for what the controller and the ledger do about them.
type fakeOperations struct {
	// asked has the operations that exist, oldest first.
	asked []contract.StackOperation
	// queueLags keeps the controller from telling the workflow, when one has ended, whose turn it is.
	queueLags bool
	// ledger has what each ticket's attempt at carrying one out has recorded.
	ledger map[string]contract.Result
	// acted has the operations that must get no further engine.
	acted map[contract.OperationKey]bool
}

func newFakeOperations() *fakeOperations {
	return &fakeOperations{ledger: map[string]contract.Result{}, acted: map[contract.OperationKey]bool{}}
}

// ask creates a StackOperation. Its UID is always new.
func (h *harness) ask(name string, action contract.Action) {
	h.asked = append(h.asked, contract.StackOperation{Name: name, UID: h.newValue(), Action: action, Addresses: []string{"bucket"}})
	h.observe()
}

// withdraw deletes a StackOperation.
func (h *harness) withdraw(name string) {
	h.asked = slices.DeleteFunc(h.asked, func(o contract.StackOperation) bool { return o.Name == name })
	h.observe()
}

func (f *fakeOperations) queue(record contract.Record) (next *contract.StackOperation, more bool) {
	open := slices.DeleteFunc(slices.Clone(f.asked), func(o contract.StackOperation) bool { return record.EndOf(o.Key()) != nil })
	if len(open) == 0 {
		return nil, false
	}
	return &open[0], len(open) > 1
}

// endOf returns how the named operation has ended, or the zero value.
func (h *harness) endOf(name string) contract.EndedOperation {
	if i := slices.IndexFunc(h.record.EndedOperations, func(e contract.EndedOperation) bool { return e.Name == name }); i >= 0 {
		return h.record.EndedOperations[i]
	}
	return contract.EndedOperation{}
}

// operate returns the reply to an attempt at carrying an operation out, for which the script has r.
func (w *fakeWorker) operate(request contract.RunRequest, r reply) reply {
	h, asked := w.h, *request.StackOperation
	if earlier := h.ledger[request.NotAfter]; earlier.Outcome == contract.Succeeded {
		return reply{Result: earlier}
	} else if request.NotAfter != "" && !earlier.ReachedNoResource {
		return reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonInterrupted, Message: "An attempt was interrupted."}}
	}
	if r.Outcome == contract.Succeeded && request.Reviewed.ID != w.plan(request).ID {
		r = blockedBy(contract.ReasonPlanChanged)
	}
	h.ledger[request.Ticket] = r.recorded
	if !asked.Action.StateOnly() && !r.ReachedNoResource && !r.recorded.ReachedNoResource {
		assert.False(h.t, h.acted[asked.Key()], "%s acts twice", asked.Name)
		h.acted[asked.Key()], w.cloud[request.Target.Identity] = true, true
	}
	return r
}

// checkOperation checks what must be true whenever an engine starts for an operation.
func (w *fakeWorker) checkOperation(request contract.RunRequest) {
	h, asked := w.h, request.StackOperation
	assert.Nil(h.t, h.record.EndOf(asked.Key()), "an operation that has ended")
	assert.True(h.t, asked.Action.StateOnly() || !h.deletionSeen, "an operation deploys after the deletion was seen")
	deployed := h.record.Deployed
	assert.True(h.t, deployed == nil || deployed.Identity.CouldBe(request.Target.Identity), "an operation on another stack")
	if request.Operation != contract.Operate {
		return
	}
	plan, known := h.record.OperationPlan(), deployed != nil && deployed.Change.Equivalent(request.Target.Change)
	assert.True(h.t, plan.ID == request.Reviewed.ID && (plan.Approved || !plan.NeedsApproval), "a plan that is not approved")
	assert.True(h.t, asked.Action.StateOnly() || known || deployed != nil && plan.Changes == (contract.Counts{}), "a destroy would not know of this")
}
