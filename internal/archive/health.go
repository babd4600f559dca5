package archive

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"gocloud.dev/gcerrors"
)

// Health says whether this process's writes reach the bucket. The zero value is healthy.
type Health struct {
	// FailingSince is when writes began to fail.
	FailingSince time.Time `json:"failingSince,omitzero"`
	// Cause is a few words that any tenant may see.
	Cause string `json:"cause,omitempty"`
	// Detail is the driver's error. It may name the bucket and other tenants' objects, so it is for administrators.
	Detail string `json:"detail,omitempty"`
}

// Failing reports whether the last write failed.
func (h Health) Failing() bool { return !h.FailingSince.IsZero() }

// String is a sentence for tenants. It is empty while the archive is healthy.
func (h Health) String() string {
	if !h.Failing() {
		return ""
	}
	return fmt.Sprintf("The archive has taken no writes since %s, as %s. Later runs are filled in when it returns.",
		h.FailingSince.UTC().Format(time.RFC3339), h.Cause)
}

// Health returns the outcome of the last write, without asking the bucket.
func (s *Store) Health() Health {
	if s == nil {
		return Health{}
	}
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	return s.health.last
}

// Cause puts an error of the bucket into a few words that any tenant may see, such as "it does not answer".
func Cause(err error) string {
	switch code := gcerrors.Code(err); {
	case code == gcerrors.DeadlineExceeded:
		return "it does not answer"
	case code == gcerrors.PermissionDenied, errors.Is(err, syscall.EACCES), errors.Is(err, syscall.EROFS):
		return "it refuses the operator"
	case code == gcerrors.ResourceExhausted, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "it is full"
	}
	return "its requests fail"
}

type healthTracker struct {
	mu   sync.Mutex
	last Health
}

func (t *healthTracker) note(err error, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.last = Health{}
		return
	}
	if !t.last.Failing() {
		t.last.FailingSince = now
	}
	t.last.Cause, t.last.Detail = Cause(err), fmt.Sprintf("%.600s", err)
}
