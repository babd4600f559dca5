package queues

import (
	"context"
	"sync"

	"go.temporal.io/sdk/worker"
)

// sandboxSlots is the worker.SlotSupplier of a pool's queue. It lets the worker ask that queue for a
// task only while a sandbox is free, so that the task goes to a worker that can start it.
//
// Tasks of the other queues arrive unasked and take a sandbox if they find one. A poll of the
// pool's queue that was already under way then brings a task that finds none, and is sent back.
type sandboxSlots struct {
	total int

	mu sync.Mutex
	// permits counts the polls and tasks of the pool's queue, and unasked the sandboxes that other tasks have.
	permits, unasked int
	// taken counts all the sandboxes in use.
	taken int
	// freed is closed, and replaced, whenever a count falls.
	freed chan struct{}
}

func newSandboxSlots(total int) *sandboxSlots {
	return &sandboxSlots{total: total, freed: make(chan struct{})}
}

// take takes a sandbox for a task if one is free. polled says that the task is of the pool's queue.
func (s *sandboxSlots) take(polled bool) (free func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == s.total {
		return nil, false
	}
	unasked := 1
	if polled {
		unasked = 0
	}
	s.taken++
	s.unasked += unasked
	return sync.OnceFunc(func() {
		s.free(func() {
			s.taken--
			s.unasked -= unasked
		})
	}), true
}

func (s *sandboxSlots) free(decrement func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	decrement()
	close(s.freed)
	s.freed = make(chan struct{})
}

// reserve returns a permit, or else a channel that closes when it is worth asking again.
func (s *sandboxSlots) reserve() (*worker.SlotPermit, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.permits+s.unasked >= s.total {
		return nil, s.freed
	}
	s.permits++
	return &worker.SlotPermit{}, nil
}

// ReserveSlot implements worker.SlotSupplier.
func (s *sandboxSlots) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	for {
		permit, freed := s.reserve()
		if permit != nil {
			return permit, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TryReserveSlot implements worker.SlotSupplier.
func (s *sandboxSlots) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit {
	permit, _ := s.reserve()
	return permit
}

// MarkSlotUsed implements worker.SlotSupplier.
func (*sandboxSlots) MarkSlotUsed(worker.SlotMarkUsedInfo) {}

// ReleaseSlot implements worker.SlotSupplier.
func (s *sandboxSlots) ReleaseSlot(worker.SlotReleaseInfo) { s.free(func() { s.permits-- }) }

// MaxSlots implements worker.SlotSupplier.
func (s *sandboxSlots) MaxSlots() int { return s.total }
