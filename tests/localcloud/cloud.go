// Package localcloud is a small in-memory cloud for tests and the demo.
//
// It holds one kind of resource, the [Thing], which Pulumi manages through
// pulumi-resource-localcloud. Its operations can be held, slowed or failed, its
// things can be changed behind Pulumi's back, and it records every write.
package localcloud

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Op is a kind of operation on a thing.
type Op string

// The operations of the cloud. Faults apply to all four; reads are not logged.
const (
	Create Op = "create"
	Read   Op = "read"
	Update Op = "update"
	Delete Op = "delete"
)

// Thing is the cloud's only resource. The cloud makes up its ID, and names need
// not be unique, so a repeated create leaves a duplicate as in a real cloud.
type Thing struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Value is any JSON value, as encoding/json decodes it.
	Value any `json:"value,omitempty"`
}

// Write is the record of one create, update or delete, successful or not.
type Write struct {
	Op    Op     `json:"op"`
	Name  string `json:"name"`
	ID    string `json:"id,omitempty"`
	Value any    `json:"value,omitempty"`
	// Client is the PID of the provider that asked, a dash and a random suffix.
	// It tells runs apart.
	Client string    `json:"client"`
	Start  time.Time `json:"start"`
	// End is zero while the write is in flight.
	End time.Time `json:"end,omitzero"`
	// Error is empty unless the write failed or its client vanished.
	Error string `json:"error,omitempty"`
}

// Cloud is a running cloud. It is safe for concurrent use.
type Cloud struct {
	// URL is the endpoint to give to the provider.
	URL string

	server *http.Server

	mu     sync.Mutex
	things []Thing
	writes []Write
	faults []*fault
	token  string
	// byHand holds the ids of the things that were added, tampered with or removed.
	byHand       map[string]bool
	beforeDelete func(Write)
}

// Start starts an empty cloud on a free loopback port.
func Start() (*Cloud, error) {
	return Listen("127.0.0.1:0")
}

// Listen starts an empty cloud on the given TCP address.
func Listen(addr string) (*Cloud, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("start the local cloud: %w", err)
	}
	c := &Cloud{URL: "http://" + listener.Addr().String(), byHand: map[string]bool{}}
	c.server = &http.Server{Handler: c.routes(), ReadHeaderTimeout: time.Minute}
	go func() { _ = c.server.Serve(listener) }() // Ends with Close.
	return c, nil
}

// Close stops the cloud and drops the operations in flight.
func (c *Cloud) Close() {
	_ = c.server.Close() // A listener that fails to close is of no use either way.
}

// Things returns what exists, oldest first.
func (c *Cloud) Things() []Thing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]Thing{}, c.things...)
}

// Writes returns every write in order of arrival, including those in flight.
// It leaves out [Cloud.Add], [Cloud.Tamper] and [Cloud.Remove].
func (c *Cloud) Writes() []Write {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]Write{}, c.writes...)
}

// ChangedByHand tells, by id, which things [Cloud.Add], [Cloud.Tamper] or [Cloud.Remove] has touched.
func (c *Cloud) ChangedByHand() map[string]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.byHand)
}

// BeforeDelete has each later delete of a thing that exists wait for a call of witness.
func (c *Cloud) BeforeDelete(witness func(Write)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beforeDelete = witness
}

// RequireToken makes every later operation need this token. An empty token lifts the need.
func (c *Cloud) RequireToken(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = token
}

// Add makes a thing behind Pulumi's back.
func (c *Cloud) Add(name string, value any) Thing {
	c.mu.Lock()
	defer c.mu.Unlock()
	thing := c.add(name, value)
	c.byHand[thing.ID] = true
	return thing
}

// Tamper sets the value of the things with this name behind Pulumi's back, and
// reports whether there were any.
func (c *Cloud) Tamper(name string, value any) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := false
	for i := range c.things {
		if c.things[i].Name == name {
			c.things[i].Value, c.byHand[c.things[i].ID], found = value, true, true
		}
	}
	return found
}

// Remove deletes the things with this name or id behind Pulumi's back, and reports
// whether there were any.
func (c *Cloud) Remove(nameOrID string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.things)
	c.things = slices.DeleteFunc(c.things, func(t Thing) bool {
		meant := t.Name == nameOrID || t.ID == nameOrID
		c.byHand[t.ID] = c.byHand[t.ID] || meant
		return meant
	})
	return len(c.things) < before
}
