package observe

import (
	"sync"

	"holdfast.dev/holdfast/internal/contract"
)

// Latest remembers what each object's last reconcile observed, against which its workflow's
// requests are checked. The zero value is ready to use.
type Latest struct {
	mu     sync.Mutex
	byName map[contract.ObjectRef]Summary
}

// Summary is what Latest keeps of a desired state. It is zero for an object whose desired state is not known just now.
type Summary struct {
	uid    string
	Digest string
	Lost   []string
}

// Set remembers a desired state.
func (l *Latest) Set(desired contract.Desired) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName = map[contract.ObjectRef]Summary{}
	}
	l.byName[desired.Object.WithoutUID()] = Summary{uid: desired.Object.UID, Digest: desired.Digest, Lost: desired.LostSnapshots}
}

// Forget is for an object that is gone, or could not be observed.
func (l *Latest) Forget(ref contract.ObjectRef) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byName, ref.WithoutUID())
}

// Of returns what was last observed of this very object, and not of an earlier one with its name.
func (l *Latest) Of(ref contract.ObjectRef) Summary {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := l.byName[ref.WithoutUID()]; last.uid == ref.UID {
		return last
	}
	return Summary{}
}
