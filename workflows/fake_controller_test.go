package workflows

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

// fakeController serves the controller's activities from the harness's live object.
type fakeController struct {
	h *harness

	// latency is the time that a call takes. It acts half-way through.
	latency time.Duration
	// repeatCalls acts again at the end, as when a first answer is lost.
	repeatCalls bool
	// owner, if set, refuses every claim on a stack that the object does not own.
	owner *contract.ObjectRef
	// obstacle, if set, refuses every attempt.
	obstacle *contract.Problem

	// record is the object's status.
	record contract.Record
	// statuses lists every status that was written.
	statuses []contract.Status
	events   []contract.Event
	orphans  []contract.Orphan
	released bool
	// ticket is the one last granted, until an attempt uses it.
	ticket       string
	lastSequence int64
	lastUID      string
}

func newFakeController(h *harness) *fakeController {
	c := &fakeController{h: h, latency: 20 * time.Millisecond}
	serve(c, contract.ReportActivity, c.report)
	serve(c, contract.BeginActivity, c.begin)
	serve(c, contract.ReleaseActivity, c.release)
	serve(c, contract.RequestRunActivity, func(contract.RunAgain) struct{} { return struct{}{} })
	return c
}

// serve adds an activity to the controller.
func serve[In, Out any](c *fakeController, name string, act func(In) Out) {
	h := c.h
	h.activities[name] = func(call *call) {
		assert.Equal(h.t, contract.ControllerQueue, call.options.TaskQueue)
		c.checkSequence(inputOf[contract.Report](call))
		half, repeat := c.latency/2, c.repeatCalls
		h.after(half, func() {
			out := act(inputOf[In](call))
			h.after(half, func() {
				if repeat {
					out = act(inputOf[In](call))
				}
				h.answer(call, out, nil)
			})
		})
	}
}

func (c *fakeController) checkSequence(report contract.Report) {
	if r := report.Record; r.UID != "" {
		assert.Equal(c.h.t, report.Object.UID, r.UID, "the record is another object's")
		if r.UID == c.lastUID {
			assert.Greater(c.h.t, r.Sequence, c.lastSequence, "the sequence must rise")
		}
		c.lastUID, c.lastSequence = r.UID, r.Sequence
	}
}

func (c *fakeController) gone(report contract.Report) bool {
	return c.released || report.Object != c.h.object.Object
}

func (c *fakeController) report(report contract.Report) struct{} {
	if c.gone(report) || report.Record.Sequence <= c.record.Sequence {
		return struct{}{}
	}
	c.announce(report)
	c.record = report.Record

	status := c.record.Status
	c.statuses = append(c.statuses, status)
	if status.Phase == contract.PhaseWaiting || status.Phase == contract.PhaseStalled {
		assert.True(c.h.t, status.Reason != "" && status.Message != "" && status.Next != "" && !status.Since.IsZero(),
			"a wait must say why, since when and what is next: %+v", status)
	}
	return struct{}{}
}

func (c *fakeController) announce(report contract.Report) {
	for _, event := range report.Events {
		if event.Sequence > c.record.Sequence {
			c.events = append(c.events, event)
		}
	}
}

// judge refuses a workflow that is behind the times.
func (c *fakeController) judge(report contract.Report, deleting bool) contract.Verdict {
	live := c.h.object
	switch {
	case c.gone(report):
		return contract.Verdict{Gone: true}
	case c.record.Sequence > report.Record.Sequence:
		return contract.Verdict{Newer: new(c.record)}
	}
	return contract.Verdict{Granted: live.Generation == report.Record.Generation && deleting == (live.Deletion != nil)}
}

func (c *fakeController) begin(request contract.BeginRequest) contract.Verdict {
	verdict := c.judge(request.Report, request.Deleting)
	claims := request.Claim.Resolved() && (c.record.Deployed == nil || c.record.Deployed.Identity != request.Claim)
	switch {
	case !verdict.Granted:
		return verdict
	case request.Ticket != "" && c.obstacle != nil:
		return contract.Verdict{Obstacle: c.obstacle}
	case claims && c.owner != nil:
		return contract.Verdict{Owner: c.owner}
	case claims:
		c.orphans = slices.DeleteFunc(c.orphans, func(o contract.Orphan) bool { return o.Deployment.Identity == request.Claim })
	}
	c.recordOrphan(request.Abandon)
	if request.Ticket != "" {
		c.ticket = request.Ticket
	}
	c.report(request.Report)
	return verdict
}

func (c *fakeController) release(request contract.ReleaseRequest) contract.Verdict {
	verdict := c.judge(request.Report, true)
	if verdict.Granted {
		c.recordOrphan(request.Orphan)
		c.announce(request.Report)
		c.released = true
		c.checkRelease(request.Orphan)
	}
	return verdict
}

// checkRelease holds a release to the deletion table: all that is in the cloud is
// on record or someone else's, and an orphan's reason is true.
func (c *fakeController) checkRelease(orphan *contract.Orphan) {
	h, live := c.h, c.h.object
	for identity := range h.cloud {
		handedOver := strings.Contains(strings.Join(c.emitted(contract.ReasonHandingOver), " "), identity.String())
		assert.True(h.t, !live.Policy.DestroyOnDelete || c.orphaned(identity) || handedOver, "%s was left silently", identity)
	}
	if orphan == nil {
		return
	}
	holds := map[contract.Reason]bool{
		contract.ReasonSuspended:          live.Policy.Suspend,
		contract.ReasonPreviewOnly:        live.Policy.Preview,
		contract.ReasonCRDDeleted:         live.Deletion.Obstacle != nil || c.obstacle != nil,
		contract.ReasonRecordUnreadable:   c.obstacle != nil,
		contract.ReasonForceFinalized:     h.forceSent,
		contract.ReasonFinalizeTimeout:    !live.Deletion.Deadline.IsZero() && !h.now().Before(live.Deletion.Deadline) && h.engine == nil,
		contract.ReasonInterruptedCreates: len(orphan.Interrupted) > 0,
	}
	assert.True(h.t, holds[orphan.Reason], "orphaned for a reason that does not hold: %s", orphan.Reason)
}

func (c *fakeController) recordOrphan(orphan *contract.Orphan) {
	if orphan != nil && !c.orphaned(orphan.Deployment.Identity) {
		c.orphans = append(c.orphans, *orphan)
	}
}

func (c *fakeController) orphaned(identity contract.Identity) bool {
	return slices.ContainsFunc(c.orphans, func(o contract.Orphan) bool { return o.Deployment.Identity == identity })
}

// emitted lists the messages of the events with that reason.
func (c *fakeController) emitted(reason contract.Reason) []string {
	var messages []string
	for _, event := range c.events {
		if event.Reason == reason {
			messages = append(messages, event.Message)
		}
	}
	return messages
}
