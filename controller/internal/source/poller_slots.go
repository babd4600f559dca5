package source

import (
	"context"
	"sync"
)

// A host that hangs takes at most maxLookupsPerHost slots, so only many such hosts can delay the rest.
const (
	maxLookups        = 64
	maxLookupsPerHost = 6
)

// lookupSlots bounds the lookups in flight, in all and per host.
type lookupSlots struct {
	all chan struct{}

	mu    sync.Mutex
	hosts map[string]*hostSlots
}

type hostSlots struct {
	taken chan struct{}
	// users counts the lookups that have or await a slot. At zero the host is dropped.
	users int
}

func newLookupSlots() *lookupSlots {
	return &lookupSlots{all: make(chan struct{}, maxLookups), hosts: map[string]*hostSlots{}}
}

// acquire waits for a slot. It fails only if ctx ends.
func (s *lookupSlots) acquire(ctx context.Context, host string) (free func(), err error) {
	slots := s.join(host)
	// The host's slot comes first, so that lookups that queue for one host take none of the shared slots.
	select {
	case slots.taken <- struct{}{}:
	case <-ctx.Done():
		s.leave(host)
		return nil, ctx.Err()
	}
	freeHost := func() {
		<-slots.taken
		s.leave(host)
	}
	select {
	case s.all <- struct{}{}:
	case <-ctx.Done():
		freeHost()
		return nil, ctx.Err()
	}
	return func() {
		<-s.all
		freeHost()
	}, nil
}

func (s *lookupSlots) join(host string) *hostSlots {
	s.mu.Lock()
	defer s.mu.Unlock()
	slots := s.hosts[host]
	if slots == nil {
		slots = &hostSlots{taken: make(chan struct{}, maxLookupsPerHost)}
		s.hosts[host] = slots
	}
	slots.users++
	return slots
}

func (s *lookupSlots) leave(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[host].users--
	if s.hosts[host].users == 0 {
		delete(s.hosts, host)
	}
}
