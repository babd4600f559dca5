//go:build !linux

package process

// AdoptOrphans does nothing on this system, where a daemon can get out of reach.
func AdoptOrphans() error { return nil }

// ReapOrphans waits until done closes, as this system gives the caller no orphans.
func ReapOrphans(done <-chan struct{}) { <-done }
