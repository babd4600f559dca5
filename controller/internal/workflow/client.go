// Package workflow is the controller's side of Temporal. It starts, signals, inspects and replaces
// workflows, and says why one is not making progress. No other package of the controller calls Temporal.
package workflow

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/temporalconn"
)

const (
	// CallTimeout bounds one exchange with Temporal.
	CallTimeout = 5 * time.Second
	// BusyCheckInterval is how often the workflow of an object with work to do is checked on.
	BusyCheckInterval = 10 * time.Second
	// probeInterval is how soon the start and the end of an outage are noticed.
	probeInterval = 2 * time.Second
)

// Client keeps each object's workflow running and told of the desired state. No Kubernetes event
// tells of a workflow that was terminated, lost or made obsolete, so it also checks on them.
type Client struct {
	temporal   temporalconn.Client
	ledgers    *ledger.Store
	attributes *attributeRegistrar
	workers    *workerVersions
	// idleCheckInterval is how often the workflow of an idle object is checked on.
	idleCheckInterval time.Duration
	log               logr.Logger
	subscribers       []func(ctx context.Context, available bool)

	mu sync.Mutex
	// tracked and resyncs are by the object's name, without its UID.
	tracked map[contract.ObjectRef]tracked
	// resyncs has the requests that have come since each object's last delivery began.
	resyncs map[contract.ObjectRef]resync
	// busy is the number of entries in tracked whose busy flag is set.
	busy int
	// outage is why Temporal is taken to be down. No delivery is tried meanwhile, so that timeouts delay no other work.
	outage error
	// availableSince is when the controller started, or the last outage began or ended.
	availableSince time.Time
	// lastReplaceAt is the latest time booked for replacing an idle object's workflow.
	lastReplaceAt time.Time
}

// NewClient returns a Client. It notices outages only once it has been started.
func NewClient(connection temporalconn.Client, ledgers *ledger.Store, idleCheckInterval time.Duration, log logr.Logger) *Client {
	return &Client{
		temporal: connection, ledgers: ledgers, idleCheckInterval: idleCheckInterval, log: log,
		attributes:     &attributeRegistrar{temporal: connection, log: log},
		workers:        &workerVersions{temporal: connection},
		tracked:        map[contract.ObjectRef]tracked{},
		resyncs:        map[contract.ObjectRef]resync{},
		availableSince: time.Now(),
	}
}

// OnAvailability has notify called when Temporal goes down, and when it comes back, perhaps
// with an empty database. It must be called before Start.
func (c *Client) OnAvailability(notify func(ctx context.Context, available bool)) {
	c.subscribers = append(c.subscribers, notify)
}

// Outage returns why Temporal is taken to be down, or nil.
func (c *Client) Outage() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage
}

// Start implements manager.Runnable. It probes Temporal until ctx ends.
func (c *Client) Start(ctx context.Context) error {
	answered := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := c.probe(ctx)
		if err == nil && !answered {
			c.attributes.register(ctx)
		}
		answered = err == nil
		if ctx.Err() != nil || !c.setOutage(err) {
			return
		}
		if err != nil {
			c.log.Error(err, "Temporal does not answer")
		} else {
			c.log.Info("Temporal is back")
		}
		for _, notify := range c.subscribers {
			notify(ctx, answered)
		}
	}, probeInterval)
	return nil
}

func (c *Client) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	_, err := c.temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.temporal.Namespace})
	return err
}

// setOutage reports whether an outage has just begun or ended, and then makes a check of every workflow due.
// It keeps an outage's first error, so that conditions are not rewritten for each new wording.
func (c *Client) setOutage(err error) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if (err == nil) == (c.outage == nil) {
		return false
	}
	c.outage = err
	c.availableSince = time.Now()
	for name, t := range c.tracked {
		t.checkedAt = time.Time{}
		c.tracked[name] = t
	}
	return true
}

// Unavailable is the status of an object that waits because a call to Temporal failed.
func Unavailable(err error) *contract.Status {
	return &contract.Status{
		Phase: contract.PhaseWaiting, Reason: contract.ReasonTemporalUnavailable,
		Message: "Temporal does not answer: " + contract.Clip(err.Error(), 512),
		Next:    "Changes and deletions are picked up when it is back.",
	}
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}
