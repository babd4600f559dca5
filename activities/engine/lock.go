package engine

import (
	"fmt"
	"strings"
	"time"
)

// Lock is a lock in a backend.
type Lock struct {
	// ID tells the lock from any other, and contains no credential.
	ID   string
	User string
	Host string
	// PID is zero if the backend does not record it.
	PID   int
	Since time.Time
}

func (l Lock) String() string {
	holder := l.User + "@" + l.Host
	if l.PID != 0 {
		holder += fmt.Sprintf(" (pid %d)", l.PID)
	}
	return fmt.Sprintf("%s since %s (%s)", holder, l.Since.UTC().Format(time.RFC3339), age(time.Since(l.Since)))
}

// age is coarse, so that the message seldom changes while a lock is waited for.
func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%d h", d/time.Hour)
}

// LockedError says that someone else has locked the stack.
type LockedError struct {
	// Locks is empty if the holders cannot be named, as with a backend that hides them and expires its own locks.
	Locks []Lock
}

func (e *LockedError) Error() string {
	if len(e.Locks) == 0 {
		return "Another update of the stack is in progress."
	}
	holders := make([]string, len(e.Locks))
	for i, lock := range e.Locks {
		holders[i] = lock.String()
	}
	return "The stack is locked by " + strings.Join(holders, " and by ") + "."
}

// Breakable reports whether every holder is known to be dead.
func (e *LockedError) Breakable(job *Job) bool {
	for _, lock := range e.Locks {
		if !job.MayBreak(lock) {
			return false
		}
	}
	return len(e.Locks) > 0
}
