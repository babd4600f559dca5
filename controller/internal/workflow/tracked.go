package workflow

import (
	"cmp"
	"slices"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// busyChecksPerSecond stretches BusyCheckInterval when thousands of objects are busy at once, or the checks would delay
// their work.
const busyChecksPerSecond = 25

// tracked is what a Client remembers of one object's workflow.
type tracked struct {
	object contract.ObjectRef
	// digest is that of the desired state which the workflow is known to have been sent.
	digest string
	// snapshots are those that the last desired state names.
	snapshots []string
	checkedAt time.Time
	// trouble is why the workflow was not making progress at the last check.
	trouble *contract.Status
	// servedSince is the time of the first of the checks in a row that found no trouble.
	servedSince time.Time
	// unconfirmed says that no check has yet found the last signal processed.
	unconfirmed bool
	// resync is a request that has yet to be acted on.
	resync resync
	// busy says that the object has work to do, so that its workflow is checked on often.
	busy bool
	// idleDigest is the desired state's digest, for as long as the object has been idle since the controller first saw it.
	idleDigest string
	// replaceAt is when the obsolete workflow of such an object is due to be replaced.
	replaceAt time.Time
}

// resync asks for a check of a workflow that may be out of step with its object.
type resync struct {
	// resend has the desired state sent again, whatever the check finds.
	resend bool
	// staleRunID names a workflow execution that knows less than the status does, and must be replaced.
	staleRunID string
}

func (t tracked) awaitsReplacement() bool { return time.Now().Before(t.replaceAt) }

func (t tracked) isBusy(record contract.Record) bool {
	return t.unconfirmed || t.trouble != nil || record.Current != nil || record.Sequence > 0 && record.Readiness == contract.Working
}

// State is what the controller knows of an object's workflow without asking Temporal.
type State struct {
	// Object is the one whose desired state was last delivered under the name. It is zero if there was none.
	Object contract.ObjectRef
	// Snapshots are those that this desired state names.
	Snapshots []string
	CheckedAt time.Time
	// Trouble is why the workflow was not making progress at the last check.
	Trouble *contract.Status
	// Outage is why Temporal is taken to be down.
	Outage error
	// ServedSince is since when Temporal has been up and the checks have found no trouble.
	ServedSince time.Time
}

// State returns what is known of the workflow of the object with that name.
func (c *Client) State(ref contract.ObjectRef) State {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tracked[ref.WithoutUID()]
	return State{
		Object: t.object, Snapshots: t.snapshots, CheckedAt: t.checkedAt, Trouble: t.trouble, Outage: c.outage,
		ServedSince: slices.MaxFunc([]time.Time{c.availableSince, t.servedSince}, time.Time.Compare),
	}
}

// Resync has the workflow sent its desired state again at the next delivery. If staleRunID names
// the execution that is running, that is replaced instead.
func (c *Client) Resync(ref contract.ObjectRef, staleRunID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := ref.WithoutUID()
	c.resyncs[name] = resync{resend: true, staleRunID: cmp.Or(staleRunID, c.resyncs[name].staleRunID)}
}

// CheckSoon has the workflow checked on at the next delivery.
func (c *Client) CheckSoon(ref contract.ObjectRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, asked := c.resyncs[ref.WithoutUID()]; !asked {
		c.resyncs[ref.WithoutUID()] = resync{}
	}
}

// takeResync moves into t the request that has come since the last delivery.
func (c *Client) takeResync(t *tracked) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := t.object.WithoutUID()
	if fresh, asked := c.resyncs[name]; asked {
		t.resync = resync{resend: t.resync.resend || fresh.resend, staleRunID: cmp.Or(fresh.staleRunID, t.resync.staleRunID)}
		t.checkedAt = time.Time{}
		delete(c.resyncs, name)
	}
}

func (c *Client) load(ref contract.ObjectRef) (t tracked, outage error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tracked[ref.WithoutUID()], c.outage
}

func (c *Client) save(t tracked) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := t.object.WithoutUID()
	if c.tracked[name].busy {
		c.busy--
	}
	if t.busy {
		c.busy++
	}
	c.tracked[name] = t
}

func (c *Client) forget(ref contract.ObjectRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := ref.WithoutUID()
	if c.tracked[name].busy {
		c.busy--
	}
	delete(c.tracked, name)
	delete(c.resyncs, name)
}

// checkInterval is the time between checks on a workflow.
func (c *Client) checkInterval(busy bool) time.Duration {
	if !busy {
		return c.idleCheckInterval
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return min(max(BusyCheckInterval, time.Duration(c.busy)*time.Second/busyChecksPerSecond), c.idleCheckInterval)
}
