package npmregistry

import (
	"context"
	"sync"
	"sync/atomic"
)

// Gate holds the downloads of one package.
type Gate struct {
	open    chan struct{}
	once    sync.Once
	waiting atomic.Int64
}

// Hold makes downloads of the named package wait until the gate is released.
func (r *Registry) Hold(name string) *Gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gates[name] = &Gate{open: make(chan struct{})}
	return r.gates[name]
}

// Waiting counts the downloads that are at the gate now.
func (g *Gate) Waiting() int { return int(g.waiting.Load()) }

// Release lets the downloads that wait, and all later ones, through.
func (g *Gate) Release() { g.once.Do(func() { close(g.open) }) }

// pass waits at the gate, and reports whether the client is still there.
func (g *Gate) pass(ctx context.Context) bool {
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case <-g.open:
		return true
	case <-ctx.Done():
		return false
	}
}
