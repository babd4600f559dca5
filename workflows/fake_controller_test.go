package workflows

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/recordtest"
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
	// statusRefusal, if set, is the cluster's answer to every write of an object.
	statusRefusal *contract.Problem
	// stateInCluster says that the stack's state goes back with etcd.
	stateInCluster bool
	// wentBack says that a restore has replaced the record that was last stored.
	wentBack bool
	// behind says that the workflow was found to know less than the status, which only mayBeBehind allows.
	behind, mayBeBehind bool

	// record is the object's status.
	record contract.Record
	// statuses lists every status that was written.
	statuses  []contract.Status
	events    []contract.Event
	archived  []contract.Run
	orphans   []contract.Orphan
	finalized bool
	// ticket is the one last granted, until an attempt uses it.
	ticket       string
	lastSequence int64
	lastUID      string
}

func newFakeController(h *harness) *fakeController {
	c := &fakeController{h: h, latency: 20 * time.Millisecond}
	serve(c, contract.ReportActivity, c.report)
	serve(c, contract.BeginActivity, c.begin)
	serve(c, contract.FinalizeActivity, c.finalize)
	serve(c, contract.AdmitPlanActivity, func(contract.AdmitPlanRequest) contract.Reply {
		return contract.Reply{Granted: c.owner == nil, Owner: c.owner}
	})
	serve(c, contract.RequestRunActivity, func(contract.RunAgain) *contract.Problem { return c.statusRefusal })
	return c
}

// serve adds an activity to the controller.
func serve[In, Out any](c *fakeController, name string, act func(In) Out) {
	h := c.h
	h.activities[name] = func(call *call) {
		assert.Equal(h.t, contract.ControllerQueue, call.options.TaskQueue)
		if name == contract.ReportActivity || name == contract.BeginActivity || name == contract.FinalizeActivity {
			c.checkRecord(inputOf[contract.Report](call))
		}
		half, repeat := c.latency/2, c.repeatCalls
		h.after(half, func() {
			out := act(inputOf[In](call))
			h.after(half, func() {
				if repeat {
					out = act(inputOf[In](call))
				}
				if !c.behind {
					h.answer(call, out, nil)
				}
			})
		})
	}
}

// checkRecord checks every record that the workflow sends, whether or not it is then stored.
func (c *fakeController) checkRecord(report contract.Report) {
	r := report.Record
	if broken := recordtest.Broken(r); broken != nil {
		encoded, _ := json.MarshalIndent(r, "", "  ")
		assert.Fail(c.h.t, "the record breaks rules of docs/record.md", "%v: %s", broken, encoded)
	}
	c.h.checkPromotion(c.h, c.record, r)
	assert.Equal(c.h.t, report.Object.UID, r.UID, "the record is another object's")
	if r.UID == c.lastUID {
		assert.Greater(c.h.t, r.Sequence, c.lastSequence, "the sequence must rise")
	}
	c.lastUID, c.lastSequence = r.UID, r.Sequence
}

func (c *fakeController) gone(report contract.Report) bool {
	return c.finalized || report.Object != c.h.object.Object
}

func (c *fakeController) report(report contract.Report) contract.Reply {
	return c.compareAndSwap(report, func() contract.Reply {
		if c.statusRefusal != nil {
			return contract.Reply{Refusal: c.statusRefusal}
		}
		c.store(report)
		return contract.Reply{Granted: true}
	})
}

func (c *fakeController) store(report contract.Report) {
	if reflect.DeepEqual(c.record, report.Record) {
		return
	}
	c.announce(report)
	before, _ := c.h.queue(c.record)
	c.record, c.wentBack = report.Record, false
	if next, _ := c.h.queue(c.record); !reflect.DeepEqual(before, next) && !c.h.queueLags {
		c.h.observe()
		c.h.post(true)
	}
	c.statuses = append(c.statuses, c.record.Status)
}

func (c *fakeController) announce(report contract.Report) {
	for _, event := range report.Events {
		if event.Sequence > c.record.Sequence {
			c.events = append(c.events, event)
		}
	}
}

// compareAndSwap acts only on the version of the record that the workflow expects, and replaces a workflow that is behind the status.
func (c *fakeController) compareAndSwap(report contract.Report, act func() contract.Reply) (answer contract.Reply) {
	stored, own := c.record.Version(), c.h.object.Object.UID
	for _, run := range report.EndedRuns {
		c.archived = append(withoutRuns(c.archived, run), run)
	}
	switch {
	case c.gone(report):
		return contract.Reply{Gone: true}
	case stored == report.After || reflect.DeepEqual(c.record, report.Record):
		answer = act()
	case stored.UID == own && (report.After.UID != own || stored.Sequence > report.After.Sequence):
		require.True(c.h.t, c.mayBeBehind, "the workflow has lost track of the status: %+v after %+v", stored, report.After)
		c.behind = true
	default:
		answer = contract.Reply{Older: new(c.h.desired().Record), StateWentBack: c.stateInCluster}
	}
	answer.Stored = c.record.Version()
	return answer
}

func (c *fakeController) confirms(generation int64, desired string, deleting bool) bool {
	live := c.h.object
	return live.Generation == generation && deleting == (live.Deletion != nil) && desired == c.h.digest
}

func (c *fakeController) begin(request contract.BeginRequest) contract.Reply {
	return c.compareAndSwap(request.Report, func() contract.Reply {
		switch {
		case !c.confirms(request.Record.Generation, request.Desired, request.Deleting):
			return contract.Reply{}
		case request.Ticket != "" && c.obstacle != nil:
			return contract.Reply{Obstacle: c.obstacle}
		case request.Claim.Resolved() && !c.record.Owns(request.Claim) && c.owner != nil:
			return contract.Reply{Owner: c.owner}
		case c.statusRefusal != nil:
			return contract.Reply{Refusal: c.statusRefusal}
		}
		c.recordOrphan(request.Abandon)
		if request.Ticket != "" {
			c.ticket = request.Ticket
		}
		c.store(request.Report)
		c.orphans = slices.DeleteFunc(c.orphans, func(o contract.Orphan) bool { return c.record.Owns(o.Deployment.Identity) })
		return contract.Reply{Granted: true}
	})
}

func (c *fakeController) finalize(request contract.FinalizeRequest) contract.Reply {
	return c.compareAndSwap(request.Report, func() contract.Reply {
		if !c.confirms(request.Record.Generation, request.Desired, true) {
			return contract.Reply{}
		}
		c.recordOrphan(request.Orphan)
		c.announce(request.Report)
		c.finalized = true
		c.checkFinalize(request.Orphan)
		return contract.Reply{Granted: true}
	})
}

// checkFinalize checks a finalize against the deletion table: all that is in the cloud is
// on record or someone else's, and an orphan's reason is true.
func (c *fakeController) checkFinalize(orphan *contract.Orphan) {
	h, live := c.h, c.h.object
	for identity := range h.cloud {
		handedOver := strings.Contains(strings.Join(c.emitted(contract.ReasonHandingOver), " "), identity.String())
		assert.True(h.t, !live.Policy.DestroyOnDelete || c.orphaned(identity) || handedOver, "%s was left silently", identity)
	}
	if orphan == nil {
		return
	}
	isTrue := map[contract.Reason]bool{
		contract.ReasonSuspended:          live.Policy.Suspend,
		contract.ReasonPreviewOnly:        live.Policy.Preview,
		contract.ReasonCRDDeleted:         live.Deletion.Obstacle != nil || c.obstacle != nil,
		contract.ReasonRecordUnreadable:   c.obstacle != nil,
		contract.ReasonForceFinalized:     h.forceSent,
		contract.ReasonFinalizeTimeout:    !live.Deletion.Deadline.IsZero() && !h.now().Before(live.Deletion.Deadline) && h.engine == nil,
		contract.ReasonInterruptedCreates: len(orphan.Interrupted) > 0 || orphan.InFlight,
		contract.ReasonNeverApplied:       c.record.Deployed == nil,
		contract.ReasonCredentialsChanged: c.record.Renewal != nil,
		contract.ReasonStateBehind:        c.stateInCluster,
		contract.ReasonOwnedByAnother:     slices.ContainsFunc(live.Peers, func(p contract.Peer) bool { return p.PerhapsOther || p.LeavesToo }),
	}
	assert.True(h.t, isTrue[orphan.Reason], "orphaned for a reason that does not hold: %s", orphan.Reason)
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
