package controller

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/api/serviceerror"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/temporalconn"
)

const (
	callTimeout = 5 * time.Second
	// busyCheck is how often the workflow of an object with work to do is checked on.
	busyCheck = 10 * time.Second
	// busyChecksPerSecond stretches that when thousands wait at once, or the checks would hold up their work.
	busyChecksPerSecond = 25
)

// link keeps each object's workflow running and up to date. No Kubernetes event
// tells of a workflow that was terminated, lost or made obsolete, so it also checks on them.
type link struct {
	temporal  temporalconn.Client
	ledgers   *ledger.Store
	signaller *signaller
	census    *census
	sweep     time.Duration
	log       logr.Logger

	mu   sync.Mutex
	sent map[contract.ObjectRef]sentState
	// doubts holds those that have come since each object's last delivery began.
	doubts map[contract.ObjectRef]doubt
	// busy counts the states that are.
	busy int
	// outage is why Temporal is taken to be down. No call is tried meanwhile, so
	// that waiting on it holds up no other work.
	outage error
	// available is when the controller started, or the last outage ended.
	available time.Time
	// lastTurn is the latest time booked for replacing an idle object's workflow.
	lastTurn time.Time
}

// doubt is a sign that a workflow and its object are out of step.
type doubt struct {
	// resend asks for the desired state to be sent again, and otherwise only a check is due.
	resend bool
	// behindRun is a run of the workflow that knows less than the status does.
	behindRun string
}

// sentState is what a workflow was last told.
type sentState struct {
	object contract.ObjectRef
	digest string
	// snapshots are those that the signal names.
	snapshots []string
	checkedAt time.Time
	// trouble is what the last check found.
	trouble *contract.Status
	// servedSince is when the checks began that have found none.
	servedSince time.Time
	// unconfirmed says that no check has yet found the signal taken in.
	unconfirmed bool
	// doubt is one that has yet to be acted on.
	doubt doubt
	// busy says that the object has work to do.
	busy bool
	// idleAs is the digest of an object that has been idle since the controller first saw it,
	// and turn is when its obsolete workflow is replaced.
	idleAs string
	turn   time.Time
}

func (s sentState) awaitsTurn() bool { return time.Now().Before(s.turn) }

// delivery is how things stand with an object's workflow.
type delivery struct {
	sent bool
	// checked says that the workflow was just seen to be keeping up.
	checked bool
	// reported says that the status was just seen to have the workflow's record.
	reported bool
	trouble  *contract.Status
	again    time.Duration
}

func newLink(temporal temporalconn.Client, ledgers *ledger.Store, sweep time.Duration, log logr.Logger) *link {
	return &link{
		temporal: temporal, ledgers: ledgers, signaller: &signaller{temporal: temporal, log: log}, census: &census{temporal: temporal},
		sweep: sweep, log: log, available: time.Now(), sent: map[contract.ObjectRef]sentState{}, doubts: map[contract.ObjectRef]doubt{},
	}
}

func (l *link) state(ref contract.ObjectRef) (state sentState, outage error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sent[named(ref)], l.outage
}

func (l *link) availableSince() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.available
}

func (l *link) down() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outage != nil
}

// doubt has the workflow sent its desired state again at the next delivery, or replaced if it is the named run.
func (l *link) doubt(ref contract.ObjectRef, behindRun string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.doubts[named(ref)] = doubt{resend: true, behindRun: cmp.Or(behindRun, l.doubts[named(ref)].behindRun)}
}

// checkSoon makes a check of the workflow due.
func (l *link) checkSoon(ref contract.ObjectRef) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, doubted := l.doubts[named(ref)]; !doubted {
		l.doubts[named(ref)] = doubt{}
	}
}

// takeDoubts moves into the state what has come since the last delivery.
func (l *link) takeDoubts(state *sentState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fresh, doubted := l.doubts[named(state.object)]; doubted {
		state.doubt = doubt{resend: state.doubt.resend || fresh.resend, behindRun: cmp.Or(fresh.behindRun, state.doubt.behindRun)}
		state.checkedAt = time.Time{}
		delete(l.doubts, named(state.object))
	}
}

// deliver signals the desired state if it is new, and otherwise checks on the
// workflow if that is due.
func (l *link) deliver(ctx context.Context, desired contract.Desired) delivery {
	state, outage := l.state(desired.Object)
	if outage != nil {
		return delivery{trouble: unavailable(outage), again: l.sweep} // Its end wakes every object.
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	if state.object.UID == "" && idle(desired) {
		state.idleAs = desired.Digest
	}
	if state.idleAs != desired.Digest {
		state.idleAs, state.turn = "", time.Time{}
	}
	state.object, state.snapshots = desired.Object, snapshotsOf(desired)
	l.takeDoubts(&state)

	var d delivery
	var err error
	due := state.digest != desired.Digest || !state.turn.IsZero() || time.Since(state.checkedAt) >= l.period(state.isBusy(desired.Record))
	if due && !state.awaitsTurn() {
		d, err = l.attend(ctx, desired, &state)
	}
	if state.trouble != nil {
		state.servedSince = time.Time{}
	} else if state.servedSince.IsZero() {
		state.servedSince = time.Now()
	}
	state.busy = state.isBusy(desired.Record)
	l.remember(desired.Object, &state)

	switch {
	case err != nil:
		return delivery{trouble: unavailable(err), again: busyCheck}
	case state.awaitsTurn():
		return delivery{again: max(time.Until(state.turn), time.Millisecond)}
	}
	d.trouble = state.trouble
	d.again = wait.Jitter(max(l.period(state.busy)-time.Since(state.checkedAt), time.Second), 0.1)
	return d
}

// attend looks at the workflow, and signals, starts or replaces it as needed. It looks
// before every signal, since an obsolete workflow would accept one and never act on it.
func (l *link) attend(ctx context.Context, desired contract.Desired, state *sentState) (delivery, error) {
	id := desired.Object.WorkflowID()
	found, err := l.inspect(ctx, id)
	state.checkedAt, state.trouble = time.Now(), found.trouble
	if err != nil {
		return delivery{}, err
	}
	if found.runID != "" && found.runID == state.doubt.behindRun {
		found.obsolete = true
	}
	if found.current() && state.inStep(found, desired) {
		state.digest, state.unconfirmed, state.turn = desired.Digest, state.unconfirmed && found.trouble != nil, time.Time{}
		return delivery{checked: found.trouble == nil, reported: found.seen != nil}, nil
	}

	var unheeded contract.PendingInputs
	if found.obsolete {
		if state.idleAs != "" && state.turn.IsZero() {
			if state.turn = l.nextTurn(); state.awaitsTurn() {
				return delivery{}, nil
			}
		}
		if unheeded, err = l.unheeded(ctx, desired, found.runID); err != nil {
			return delivery{}, err
		}
		if found.attempting && !stopAsked(desired, unheeded) {
			state.trouble = finishingRun(desired.Record)
			return delivery{}, nil
		}
		l.log.Info("Replacing the workflow", "object", desired.Object.String())
	}
	if !found.current() {
		// A workflow completes only when its object has gone.
		unheeded.RestoredAfterFinalize = desired.Record.Sequence > 0 && desired.Record.Status.Since.Before(found.completedAt)
		if unheeded.Ended, err = l.endedAttempt(ctx, desired); err != nil {
			// That is no fault of Temporal's, and an object with a run in flight is checked again soon.
			l.log.Error(err, "Cannot start a workflow without the result of the run in flight", "object", desired.Object.String())
			return delivery{}, nil
		}
	}

	// A call that fails may still have arrived, so from here on nothing is taken as sent.
	*state = sentState{object: state.object, snapshots: state.snapshots, checkedAt: state.checkedAt, trouble: state.trouble, servedSince: state.servedSince, unconfirmed: true}
	if err = l.signaller.signal(ctx, desired, found.startOptions(id), unheeded); err == nil {
		state.digest = desired.Digest
	}
	return delivery{sent: err == nil}, err
}

// remember keeps an object's state, or with nil forgets it.
func (l *link) remember(ref contract.ObjectRef, state *sentState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sent[named(ref)].busy {
		l.busy--
	}
	if state == nil {
		delete(l.sent, named(ref))
		delete(l.doubts, named(ref))
		return
	}
	if l.sent[named(ref)] = *state; state.busy {
		l.busy++
	}
}

func (s sentState) isBusy(record contract.Record) bool {
	return s.unconfirmed || s.trouble != nil || record.Current != nil || record.Sequence > 0 && record.Readiness == contract.Working
}

// period is the time between checks on a workflow.
func (l *link) period(busy bool) time.Duration {
	if !busy {
		return l.sweep
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return min(max(busyCheck, time.Duration(l.busy)*time.Second/busyChecksPerSecond), l.sweep)
}

// inStep reports whether a workflow has the desired state and the status' record. One that rests says so itself,
// which holds through restores, and after a restart spares a fleet a signal and a replay for each.
func (s sentState) inStep(found execution, desired contract.Desired) bool {
	switch seen := found.seen; {
	case s.doubt.resend:
		return false
	case seen == nil:
		return s.digest == desired.Digest
	default:
		// One that lacks the search attributes is signalled once after a restart, when they may exist.
		return seen.Desired == desired.Digest && seen.Sequence == desired.Record.Sequence && (seen.Indexed || s.digest != "")
	}
}

func snapshotsOf(desired contract.Desired) []string {
	return append(desired.Change.Snapshots(), desired.Policy.Health.Checks, desired.Promotion.Inputs, desired.Promotion.Source)
}

// farewell tells the workflow that its object has gone, and reports whether that is done with.
func (l *link) farewell(ctx context.Context, ref contract.ObjectRef) bool {
	state, outage := l.state(ref)
	if state.object.UID != "" && (outage != nil || l.sayGone(ctx, state.object) != nil) {
		return false
	}
	l.remember(ref, nil)
	return true
}

func (l *link) sayGone(ctx context.Context, object contract.ObjectRef) error {
	if obsolete, err := l.terminateObsolete(ctx, object.WorkflowID()); obsolete || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := l.temporal.SignalWorkflow(ctx, object.WorkflowID(), "", contract.DesiredSignal, contract.Desired{Object: object, Gone: true})
	if isNotFound(err) {
		return nil
	}
	return err
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

func unavailable(err error) *contract.Status {
	return &contract.Status{
		Phase: contract.PhaseWaiting, Reason: contract.ReasonTemporalUnavailable,
		Message: "Temporal does not answer: " + contract.Clip(err.Error(), 512),
		Next:    "Changes and deletions are picked up when it is back.",
	}
}
