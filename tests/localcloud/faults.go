package localcloud

import (
	"context"
	"slices"
	"sync"
	"time"
)

// fault holds, delays or fails the operations that it matches.
type fault struct {
	op   Op
	name string // Empty matches every name.

	gate *Gate
	// late puts the gate after the operation's effect.
	late    bool
	delay   time.Duration
	message string
}

// Gate blocks operations until it is released.
type Gate struct {
	reached  chan struct{}
	released chan struct{}
	arrive   func()
	release  func()
}

// Reached is closed when the first operation arrives at the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Release lets through the operations that wait, and all later ones. It may be called again.
func (g *Gate) Release() { g.release() }

// Hold blocks op on the things with this name, or on all if name is empty.
//
// A held create has already made its thing, so killing the client leaves an
// orphan. A held update or delete takes effect on release, if its client is
// still there.
func (c *Cloud) Hold(op Op, name string) *Gate { return c.hold(&fault{op: op, name: name}) }

// HoldAnswer is [Cloud.Hold] for an operation that takes effect at once, and is then slow to say so.
func (c *Cloud) HoldAnswer(op Op, name string) *Gate {
	return c.hold(&fault{op: op, name: name, late: true})
}

func (c *Cloud) hold(f *fault) *Gate {
	g := &Gate{reached: make(chan struct{}), released: make(chan struct{})}
	f.gate = g
	g.arrive = sync.OnceFunc(func() { close(g.reached) })
	g.release = sync.OnceFunc(func() {
		c.lift(f)
		close(g.released)
	})
	c.inject(f)
	return g
}

// Delay makes op on the things with this name, or on all if name is empty, take
// d longer until healed. It acts as a [Cloud.Hold] that releases itself.
func (c *Cloud) Delay(op Op, name string, d time.Duration) (heal func()) {
	return c.inject(&fault{op: op, name: name, delay: d})
}

// Fail makes op on the things with this name, or on all if name is empty, fail
// with message and without effect until healed. An operation that is also held
// or delayed fails when its wait ends.
func (c *Cloud) Fail(op Op, name, message string) (heal func()) {
	if message == "" {
		message = "injected failure"
	}
	return c.inject(&fault{op: op, name: name, message: message})
}

// Heal lifts every fault and releases every gate.
func (c *Cloud) Heal() {
	c.mu.Lock()
	faults := c.faults
	c.faults = nil
	c.mu.Unlock()
	for _, f := range faults {
		if f.gate != nil {
			f.gate.Release()
		}
	}
}

func (c *Cloud) inject(f *fault) (heal func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, f)
	return func() { c.lift(f) }
}

func (c *Cloud) lift(f *fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = slices.DeleteFunc(c.faults, func(other *fault) bool { return other == f })
}

// obstacles is the sum of the faults in one operation's way.
type obstacles struct {
	gates []*Gate
	// answers are the gates that come after the effect.
	answers []*Gate
	delay   time.Duration
	failure string
}

// obstaclesTo needs c.mu held.
func (c *Cloud) obstaclesTo(op Op, name string) obstacles {
	var o obstacles
	for _, f := range c.faults {
		if f.op != op || (f.name != "" && f.name != name) {
			continue
		}
		if f.gate != nil && f.late {
			o.answers = append(o.answers, f.gate)
		} else if f.gate != nil {
			o.gates = append(o.gates, f.gate)
		}
		if f.message != "" {
			o.failure = f.message
		}
		o.delay += f.delay
	}
	return o
}

func (o obstacles) blocking() bool { return len(o.gates) > 0 || o.delay > 0 }

// wait returns once the gates are open and the delay is over, or ctx ends.
func (o obstacles) wait(ctx context.Context) error {
	for _, g := range o.gates {
		g.arrive()
	}
	for _, g := range o.gates {
		select {
		case <-g.released:
		case <-ctx.Done():
		}
	}
	select {
	case <-time.After(o.delay):
	case <-ctx.Done():
	}
	return ctx.Err()
}
