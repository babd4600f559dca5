package workflow

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
)

// Delivery is the result of Deliver.
type Delivery struct {
	// Sent says that the desired state was signalled just now.
	Sent bool
	// KeepingUp says that the workflow was just checked on, and is making progress.
	KeepingUp bool
	// Reported says that the status was just seen to have the workflow's record.
	Reported bool
	// Trouble is why the workflow is not making progress, which it cannot say itself.
	Trouble *contract.Status
	// Again is when to call Deliver again at the latest.
	Again time.Duration
}

// Deliver signals the desired state to the object's StackLifecycle if it is new, and otherwise checks on the
// workflow if that is due. Calls for one object must not overlap.
func (c *Client) Deliver(ctx context.Context, desired contract.Desired) Delivery {
	t, outage := c.load(desired.Object)
	if outage != nil {
		return Delivery{Trouble: Unavailable(outage), Again: c.idleCheckInterval} // The end of an outage reconciles every object.
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()

	if firstSight := t.object.UID == ""; firstSight && idle(desired) {
		t.idleDigest = desired.Digest
	}
	if t.idleDigest != desired.Digest {
		t.idleDigest = ""
		t.replaceAt = time.Time{}
	}
	t.object = desired.Object
	t.snapshots = desired.Snapshots()
	c.takeResync(&t)

	var delivery Delivery
	var err error
	checkDue := time.Since(t.checkedAt) >= c.checkInterval(t.isBusy(desired.Record))
	if (t.digest != desired.Digest || !t.replaceAt.IsZero() || checkDue) && !t.awaitsReplacement() {
		delivery, err = c.sync(ctx, desired, &t)
	}
	if t.trouble != nil {
		t.servedSince = time.Time{}
	} else if t.servedSince.IsZero() {
		t.servedSince = time.Now()
	}
	t.busy = t.isBusy(desired.Record)
	c.save(t)

	switch {
	case err != nil:
		return Delivery{Trouble: Unavailable(err), Again: BusyCheckInterval}
	case t.awaitsReplacement():
		return Delivery{Again: max(time.Until(t.replaceAt), time.Millisecond)}
	}
	delivery.Trouble = t.trouble
	delivery.Again = wait.Jitter(max(c.checkInterval(t.busy)-time.Since(t.checkedAt), time.Second), 0.1)
	return delivery
}

// sync inspects the workflow, and signals, starts or replaces it as needed. It inspects
// before every signal, since an obsolete workflow would accept the signal and never act on it.
func (c *Client) sync(ctx context.Context, desired contract.Desired, t *tracked) (Delivery, error) {
	found, err := c.Inspect(ctx, desired.Object.WorkflowID())
	t.checkedAt = time.Now()
	t.trouble = found.Trouble
	if err != nil {
		return Delivery{}, err
	}
	if found.runID != "" && found.runID == t.resync.staleRunID {
		found.obsolete = true
	}
	if found.Current() && t.inStep(found, desired) {
		t.digest = desired.Digest
		t.unconfirmed = t.unconfirmed && found.Trouble != nil
		t.replaceAt = time.Time{}
		return Delivery{KeepingUp: found.Trouble == nil, Reported: found.idleState != nil}, nil
	}

	var pending contract.PendingInputs
	if found.obsolete {
		if t.idleDigest != "" && t.replaceAt.IsZero() {
			t.replaceAt = c.bookReplacement()
			if t.awaitsReplacement() {
				return Delivery{}, nil
			}
		}
		if pending, err = c.pendingSignals(ctx, desired, found.runID); err != nil {
			return Delivery{}, err
		}
		if found.AttemptRunning && !stopAsked(desired, pending) {
			t.trouble = finishingRun(desired.Record)
			return Delivery{}, nil
		}
		c.log.Info("Replacing the workflow", "object", desired.Object.String())
	}
	if !found.Current() {
		// A workflow completes only when its object has gone, so a record from before then has come back in a restore.
		pending.RestoredAfterFinalize = desired.Record.Sequence > 0 && desired.Record.Status.Since.Before(found.completedAt)
		if pending.Ended, err = c.endedAttempt(ctx, desired); err != nil {
			// This error is not Temporal's, and an object with a run in flight is checked again soon.
			c.log.Error(err, "Cannot start a workflow without the result of the run in flight", "object", desired.Object.String())
			return Delivery{}, nil
		}
	}

	// A call that fails may still have arrived, so from here on neither the old digest nor the new counts as sent.
	*t = tracked{
		object: t.object, snapshots: t.snapshots, checkedAt: t.checkedAt, trouble: t.trouble, servedSince: t.servedSince, unconfirmed: true,
	}
	if err = c.signalDesired(ctx, found, desired, pending); err == nil {
		t.digest = desired.Digest
	}
	return Delivery{Sent: err == nil}, err
}

// inStep reports whether a workflow has the desired state, and the record that is in the status. An idle workflow says
// which it has in a memo. That stays true through restores, and after a restart spares each workflow a signal and a
// replay.
func (t tracked) inStep(found Execution, desired contract.Desired) bool {
	switch memo := found.idleState; {
	case t.resync.resend:
		return false
	case memo == nil:
		return t.digest == desired.Digest
	default:
		// A workflow that lacks a search attribute is signalled once after a restart, as they may have been registered since.
		return memo.Desired == desired.Digest && memo.Sequence == desired.Record.Sequence && (memo.Indexed || t.digest != "")
	}
}

// signalDesired offers every search attribute with the signal. Temporal refuses the call if it lacks one, so
// a workflow is told that the attributes exist only when they provably do, also after the database was emptied.
func (c *Client) signalDesired(ctx context.Context, found Execution, desired contract.Desired, pending contract.PendingInputs) error {
	send := func(indexed, withOperation bool) error {
		desired.Indexed, desired.OperationIndexed = indexed, withOperation
		launch := Launch[contract.PendingInputs, contract.Desired]{
			Type: contract.LifecycleWorkflow, Input: pending, Signal: contract.DesiredSignal, Payload: desired,
		}
		if indexed {
			launch.attributes = initialAttributes(desired.Object)
		}
		if withOperation {
			operation := keyword(contract.OperationAttribute, desired.OperationKeyword())
			launch.attributes = temporal.NewSearchAttributes(launch.attributes.Copy(), operation)
		}
		return Ensure(ctx, c, found, launch)
	}
	err := send(true, true)
	if lacksAttribute(err) && c.attributes.register(ctx) {
		err = send(true, true)
	}
	if lacksAttribute(err) {
		err = send(true, false)
	}
	if lacksAttribute(err) {
		err = send(false, false)
	}
	return err
}
