package workflows

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// How long the fake worker takes, unless a reply says otherwise.
const (
	fetchTime = time.Second
	runTime   = 5 * time.Second
	stopTime  = 2 * time.Second

	redirectTime = 500 * time.Millisecond
)

// The worker's activities, by name.
var (
	applyActivity   = contract.Apply.Activity()
	destroyActivity = contract.Destroy.Activity()
	driftActivity   = contract.CheckDrift.Activity()
	resolveActivity = contract.Resolve.Activity()
)

// reply is how the fake worker answers one activity.
type reply struct {
	contract.Result

	takes time.Duration
	err   error
	// unclaimed leaves the task in its queue.
	unclaimed bool
	// unstoppable ends as it would have, though cancelled.
	unstoppable bool
	// recorded is what the ledger has of an attempt at an operation whose result is lost.
	recorded contract.Result
}

func (r reply) taking(d time.Duration) reply {
	r.takes = d
	return r
}

// leaving makes the attempt find interrupted creates.
func (r reply) leaving(resources ...string) reply {
	r.State = &contract.StateSummary{}
	for _, resource := range resources {
		r.State.Interrupted = append(r.State.Interrupted, contract.InterruptedCreate{Resource: resource})
	}
	return r
}

var (
	succeeds = reply{Result: contract.Result{Outcome: contract.Succeeded}}
	fails    = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonRunFailed, Message: "The provider said no.", ReachedResources: true}}
	// failsEarly reaches no resource.
	failsEarly   = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonRunFailed, Message: "The program is invalid.", ReachedNoResource: true}}
	sourceIsDown = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonSourceUnavailable, Message: "No such host.", ReachedNoResource: true}}
	isRefused    = reply{Result: contract.Result{Outcome: contract.Failed, Reason: contract.ReasonWriteRefused, Message: "Forbidden.", ReachedNoResource: true}}
	isDrained    = reply{Result: contract.Result{Outcome: contract.Interrupted, Message: "The run was stopped.", ReachedResources: true}}
	isLost       = reply{err: temporal.NewHeartbeatTimeoutError()}
	hasNoWorker  = reply{Result: contract.Result{ReachedNoResource: true}, unclaimed: true}
	isLocked     = blockedBy(contract.ReasonLocked, "lock-1")
	isPreceded   = blockedBy(contract.ReasonPredecessorRunning, "ticket-1")
	isHeld       = blockedBy(contract.ReasonInterruptedCreates).leaving("bucket")
)

func blockedBy(reason contract.Reason, locks ...string) reply {
	return reply{Result: contract.Result{Outcome: contract.Blocked, Reason: reason, Message: "Something is in the way.", Locks: locks, ReachedNoResource: true}}
}

// fakeWorker answers from a script, and succeeds once that has run out.
type fakeWorker struct {
	h        *harness
	scripted map[string][]reply
	usual    map[string]reply

	// cloud holds the stacks that may have resources.
	cloud map[contract.Identity]bool
	// applied is the change that last reached it, and drifted counts what has been changed since.
	applied contract.Change
	drifted int
	// changes is what a plan finds, if it finds anything.
	changes contract.Counts
	// correctionCause is why the plan of a correction asks for approval, if it does.
	correctionCause string
	// engine is the attempt in flight.
	engine *call
	// redirects says where the workers send the tasks of a queue, and unpolled which queues they leave alone.
	redirects map[string]string
	unpolled  map[string]bool
}

func newFakeWorker(h *harness) *fakeWorker {
	w := &fakeWorker{h: h, scripted: map[string][]reply{}, usual: map[string]reply{}, cloud: map[contract.Identity]bool{}, changes: contract.Counts{Update: 1}}
	w.redirects, w.unpolled, h.deflect = map[string]string{}, map[string]bool{}, w.deflectHop
	h.activities[contract.FetchActivity] = w.fetch
	for _, operation := range contract.Operations {
		h.activities[operation.Activity()] = w.run
	}
	h.activities[planHeldActivity] = w.planHeld
	h.activities[driftActivity], h.activities[contract.HealthActivity] = w.check, w.check
	return w
}

// deflectHop deals with a hop that starts no work.
func (w *fakeWorker) deflectHop(c *call) bool {
	queue, queued := c.options.TaskQueue, w.scripted[c.name]
	switch {
	case w.redirects[queue] != "":
		c.onCancel = func() {} // The worker has the task, and answers all the same.
		w.finish(c, reply{Result: contract.Result{Redirect: w.redirects[queue]}, takes: redirectTime}, func(reply) {})
	case w.unpolled[queue], c.options.ScheduleToStartTimeout == dispatch.OfferTimeout && (len(queued) > 0 && queued[0].unclaimed || len(queued) == 0 && w.usual[c.name].unclaimed):
		w.finish(c, hasNoWorker, func(reply) {})
	default:
		return false
	}
	return true
}

func (w *fakeWorker) check(c *call) {
	r := w.nextReply(c.name)
	r.Drift = &contract.Drift{Count: w.drifted}
	verify := w.h.verify
	w.finish(c, r.taking(cmp.Or(r.takes, fetchTime)), func(r reply) {
		if c.name == contract.HealthActivity && r.Outcome == contract.Succeeded {
			w.h.provable[verify] = true
		}
	})
}

func (w *fakeWorker) planHeld(c *call) {
	request, r := inputOf[contract.RunRequest](c), w.nextReply(c.name)
	assert.False(w.h.t, w.h.deletionSeen, "a plan after the deletion was seen")
	assert.Nil(w.h.t, w.engine, "a plan beside an attempt")
	assert.Empty(w.h.t, request.Ticket)
	if r.Outcome == contract.Succeeded {
		r.Planned = w.plan(request)
		r.Planned.Saved, r.Planned.Document = "", "document"
	}
	w.finish(c, r.taking(cmp.Or(r.takes, runTime)), func(reply) {})
}

// plan has an id as a real one does: of the approval count and the changes. What follows a
// "+" in a revision changes nothing.
func (w *fakeWorker) plan(request contract.RunRequest) *contract.Planned {
	matters := func(c contract.Change) string {
		content, _, _ := strings.Cut(c.Content, "+")
		return c.Inputs + "-" + content
	}
	planned := &contract.Planned{ID: fmt.Sprintf("plan-%d-%s", request.ApprovalCount, matters(request.Target.Change))}
	planned.Fingerprint, planned.Saved = matters(request.Target.Change), "saved-"+request.Ticket
	if matters(request.Target.Change) != matters(w.applied) || request.Refresh && w.drifted > 0 {
		planned.Changes = w.changes
	}
	if asked := request.StackOperation; asked != nil {
		planned.ID, planned.Changes, planned.StateBackup = planned.ID+"-"+asked.UID, w.changes, "backup"
	}
	if request.Refresh {
		planned.ApprovalCause = w.correctionCause
	}
	return planned
}

// script queues replies for the next activities of that name.
func (w *fakeWorker) script(activity string, replies ...reply) {
	w.scripted[activity] = append(w.scripted[activity], replies...)
}

// always sets the reply for when none is queued.
func (w *fakeWorker) always(activity string, r reply) { w.usual[activity] = r }

// runs lists the attempts at an operation.
func (w *fakeWorker) runs(operation contract.Operation) []contract.RunRequest {
	var requests []contract.RunRequest
	for _, c := range w.h.called(operation.Activity()) {
		requests = append(requests, inputOf[contract.RunRequest](c))
	}
	return requests
}

func (w *fakeWorker) nextReply(activity string) reply {
	if queue := w.scripted[activity]; len(queue) > 0 {
		w.scripted[activity] = queue[1:]
		return queue[0]
	}
	if r, set := w.usual[activity]; set {
		return r
	}
	return succeeds
}

func (w *fakeWorker) fetch(c *call) {
	request, r := inputOf[contract.FetchRequest](c), w.nextReply(c.name)
	change := request.Change
	if r.Outcome == contract.Succeeded {
		name, _, _ := strings.Cut(change.Inputs, "/")
		identity := cmp.Or(r.Fetched, &contract.Fetched{Identity: stack(name)}).Identity
		r.Fetched = &contract.Fetched{Change: change, Identity: identity, DestroyFiles: "retained-" + change.Content}
		if w.h.object.Policy.HasTriggerPaths {
			r.Fetched.TriggerPathsDigest, _, _ = strings.Cut(change.Content, "+")
		}
		if request.DigestOnly {
			r.Fetched = &contract.Fetched{Change: change, TriggerPathsDigest: r.Fetched.TriggerPathsDigest}
		} else if request.IdentityOnly {
			r.Fetched = &contract.Fetched{Change: change, Identity: r.Fetched.Identity}
		}
	}
	w.finish(c, r.taking(cmp.Or(r.takes, fetchTime)), func(reply) {})
}

func (w *fakeWorker) run(c *call) {
	request, r := inputOf[contract.RunRequest](c), w.nextReply(c.name)
	if request.Operation == contract.ReadState && request.Ticket == "" {
		w.finish(c, r.taking(cmp.Or(r.takes, time.Millisecond)), func(reply) {})
		return
	}
	w.checkAttempt(request)
	if r.Reason.AwaitsPod() { // The ticket is shown to the ledger only once the pod runs.
		w.finish(c, r, func(reply) {})
		return
	}
	w.engine, w.h.ticket = c, ""
	switch {
	case request.Operation == contract.Operate:
		r = w.operate(request, r)
	case r.Outcome != contract.Succeeded:
	case request.Operation.MakesPlan():
		r.Planned = w.plan(request)
	case request.Reviewed.ID != "" && request.Reviewed.ID != w.plan(request).ID:
		r = blockedBy(contract.ReasonPlanChanged)
	}
	if request.Operation == contract.Apply && r.Outcome == contract.Succeeded {
		if w.applied, r.Outputs = request.Target.Change, "outputs"; request.Refresh {
			w.drifted = 0
		}
	}
	if request.Operation == contract.Apply && !r.ReachedNoResource {
		w.cloud[request.Target.Identity] = true
	}

	ended := func(r reply) {
		w.engine = nil
		if request.Operation == contract.Destroy && r.Outcome == contract.Succeeded {
			maps.DeleteFunc(w.cloud, func(stack contract.Identity, _ bool) bool { return stack.MayBeSame(request.Target.Identity) })
		}
	}
	w.finish(c, r.taking(cmp.Or(r.takes, runTime)), ended)
	c.onCancel = func() {
		if !r.unstoppable {
			stopped := isDrained.taking(stopTime)
			stopped.ReachedResources, stopped.ReachedNoResource = !r.ReachedNoResource, r.ReachedNoResource
			w.finish(c, stopped, ended)
		}
	}
}

// checkAttempt checks what must be true whenever an engine starts.
func (w *fakeWorker) checkAttempt(request contract.RunRequest) {
	h := w.h
	if request.Object != h.object.Object {
		assert.Fail(h.t, "an engine started for an object that is gone")
		return
	}
	assert.Nil(h.t, w.engine, "two engines at once")
	assert.Equal(h.t, h.ticket, request.Ticket, "the attempt has no grant of its own")
	if h.wentBack {
		return // The restore came after the grant.
	}
	if assert.NotNil(h.t, h.record.Current, "the attempt is not on record") {
		assert.Equal(h.t, h.record.Current.Name, request.Run)
	}

	deployed := h.record.Deployed
	switch request.Operation {
	case contract.Apply:
		assert.False(h.t, h.deletionSeen, "an apply after the deletion was seen")
		if plan := h.record.Plan; request.Reviewed.ID != "" && assert.NotNil(h.t, plan, "an apply of a plan that is not on record") {
			assert.True(h.t, plan.Approved || !plan.NeedsApproval, "an apply of a plan that waits for approval")
		}
		assert.True(h.t, deployed != nil && deployed.Fetched == request.Target, "a destroy would not know of this apply")
	case contract.Destroy:
		assert.True(h.t, h.deletionSeen, "a destroy with no deletion")
		assert.True(h.t, deployed != nil && deployed.Identity.CouldBe(request.Target.Identity), "a destroy of a stack that was not deployed")
	case contract.Preview, contract.Plan:
		assert.False(h.t, h.deletionSeen, "a preview after the deletion was seen")
	case contract.PlanOperation, contract.Operate:
		w.checkOperation(request)
	case contract.Resolve, contract.CheckDrift, contract.PlanHeld, contract.ReadState:
	}
}

// finish answers the call in the reply's own time, unless something else has by then.
func (w *fakeWorker) finish(c *call, r reply, ended func(reply)) {
	if r.unclaimed {
		if r.takes = c.options.ScheduleToStartTimeout; r.takes == 0 {
			return
		}
		r.err = temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START, nil)
	}
	w.h.after(r.takes, func() {
		if !c.answered {
			ended(r)
			w.h.answer(c, r.Result, r.err)
		}
	})
}
