package controller

import (
	"maps"
	"sync"
	"time"

	"k8s.io/utils/keymutex"

	"holdfast.dev/holdfast/internal/contract"
)

// claimMemory is far longer than a cache lags behind a write.
const claimMemory = 10 * time.Minute

// claims lets only one object at a time take a stack, and remembers who has until
// the cache is sure to show it. Only the leader serves claims, so memory will do.
type claims struct {
	locks keymutex.KeyMutex

	mu    sync.Mutex
	taken map[contract.Identity]claim
}

type claim struct {
	by contract.ObjectRef
	at time.Time
}

func newClaims() *claims {
	const stripes = 64
	return &claims{locks: keymutex.NewHashed(stripes), taken: map[contract.Identity]claim{}}
}

func (c *claims) lock(identity contract.Identity) (unlock func()) {
	key := identityKey(identity)
	c.locks.LockKey(key)
	return func() { _ = c.locks.UnlockKey(key) } // It never fails.
}

func (c *claims) note(identity contract.Identity, by contract.ObjectRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken[identity.Normal()] = claim{by, time.Now()}
}

func (c *claims) recent(identity contract.Identity) []contract.ObjectRef {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last, found := c.taken[identity.Normal()]; found {
		return []contract.ObjectRef{last.by}
	}
	return nil
}

func (c *claims) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.taken, func(_ contract.Identity, last claim) bool { return time.Since(last.at) > claimMemory })
}
