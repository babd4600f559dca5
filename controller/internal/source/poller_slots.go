package source

import (
	"context"
	"sync"
)

// A host that hangs holds at most its own share of the slots, so it takes many
// such hosts to delay the rest.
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
	// users counts those who hold or await a slot. At zero the host is dropped.
	users int
}

func newLookupSlots() *lookupSlots {
	return &lookupSlots{all: make(chan struct{}, maxLookups), hosts: map[string]*hostSlots{}}
}

// acquire waits for a slot. It fails only if ctx ends.
func (s *lookupSlots) acquire(ctx context.Context, host string) (release func(), err error) {
	slots := s.join(host)
	// The host's slot comes first, so that its queue holds none of the shared ones.
	select {
	case slots.taken <- struct{}{}:
	case <-ctx.Done():
		s.leave(host)
		return nil, ctx.Err()
	}
	releaseHost := func() {
		<-slots.taken
		s.leave(host)
	}
	select {
	case s.all <- struct{}{}:
	case <-ctx.Done():
		releaseHost()
		return nil, ctx.Err()
	}
	return func() {
		<-s.all
		releaseHost()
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
	if s.hosts[host].users--; s.hosts[host].users == 0 {
		delete(s.hosts, host)
	}
}
