package localcloud

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"
)

var (
	// ErrNotFound means that no thing has the ID that was asked for.
	ErrNotFound = errors.New("no such thing")
	// ErrVanished is logged for a write whose client left before the answer.
	ErrVanished = errors.New("the client vanished")

	errUnauthorized = errors.New("unauthorized: the token is missing or wrong")
)

// Request is one operation, as the provider sends it.
type Request struct {
	Op Op `json:"op"`
	// Thing is the target. A create ignores its ID; a read or a delete, its value.
	Thing Thing `json:"thing"`
	// DelaySeconds makes this one operation slow.
	DelaySeconds float64 `json:"delaySeconds,omitempty"`
	// Client names the caller in the log of writes.
	Client string `json:"client,omitempty"`
}

// operate performs and logs one operation. The client is there until ctx ends.
func (c *Cloud) operate(ctx context.Context, req Request, token string) (Thing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if i := c.index(req.Thing.ID); i >= 0 {
		req.Thing.Name = c.things[i].Name // An import knows only the ID.
	}
	var denied error
	if c.token != "" && token != c.token {
		denied = errUnauthorized
	} else if req.Op == Create {
		req.Thing = c.add(req.Thing.Name, req.Thing.Value)
	}

	finish := c.log(req)
	if denied != nil {
		finish(denied)
		return Thing{}, denied
	}
	if witness := c.beforeDelete; witness != nil && req.Op == Delete && c.index(req.Thing.ID) >= 0 {
		write := c.writes[len(c.writes)-1]
		c.mu.Unlock()
		witness(write)
		c.mu.Lock()
	}
	thing, err := c.complete(ctx, req)
	finish(err)
	return thing, err
}

// complete takes an operation past its faults to its effect. It needs c.mu
// held, and gives it up only to wait, so an unhindered operation is atomic.
func (c *Cloud) complete(ctx context.Context, req Request) (Thing, error) {
	o := c.obstaclesTo(req.Op, req.Thing.Name)
	o.delay += seconds(req.DelaySeconds)
	if o.blocking() {
		c.mu.Unlock()
		err := o.wait(ctx)
		c.mu.Lock()
		if err != nil {
			return Thing{}, ErrVanished
		}
	}

	i := c.index(req.Thing.ID)
	if failure := c.obstaclesTo(req.Op, req.Thing.Name).failure; failure != "" {
		if req.Op == Create && i >= 0 {
			c.things = slices.Delete(c.things, i, i+1)
		}
		return Thing{}, errors.New(failure)
	}
	if i < 0 {
		return Thing{}, ErrNotFound
	}
	if req.Op == Update {
		c.things[i].Value = req.Thing.Value
	}
	thing := c.things[i]
	if req.Op == Delete {
		c.things = slices.Delete(c.things, i, i+1)
	}
	if late := c.obstaclesTo(req.Op, req.Thing.Name).answers; late != nil {
		c.mu.Unlock()
		err := obstacles{gates: late}.wait(ctx)
		c.mu.Lock()
		if err != nil {
			return Thing{}, ErrVanished
		}
	}
	return thing, nil
}

// log records the start of a write. It and the function it returns need c.mu held.
func (c *Cloud) log(req Request) (finish func(error)) {
	if req.Op == Read {
		return func(error) {}
	}
	i := len(c.writes)
	c.writes = append(c.writes, Write{
		Op: req.Op, Name: req.Thing.Name, ID: req.Thing.ID, Value: req.Thing.Value,
		Client: req.Client, Start: time.Now(),
	})
	return func(err error) {
		c.writes[i].End = time.Now()
		if err != nil {
			c.writes[i].Error = err.Error()
		}
	}
}

// add needs c.mu held. IDs are random, so that state which outlives a cloud
// never points at a thing in the next one.
func (c *Cloud) add(name string, value any) Thing {
	thing := Thing{ID: "thing-" + strings.ToLower(rand.Text()[:10]), Name: name, Value: value}
	c.things = append(c.things, thing)
	return thing
}

// index needs c.mu held.
func (c *Cloud) index(id string) int {
	return slices.IndexFunc(c.things, func(t Thing) bool { return t.ID == id })
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second))
}
