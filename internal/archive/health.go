package archive

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"gocloud.dev/gcerrors"

	"holdfast.dev/holdfast/internal/contract"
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

// Use is what `holdfast doctor` is told of this process's archive.
func (s *Store) Use() contract.ArchiveUse {
	if s == nil {
		return contract.ArchiveUse{}
	}
	return contract.ArchiveUse{Location: s.Location, WriteFailure: s.Health().Detail}
}

// Cause puts an error of the bucket into a few words that any tenant may see, such as "it does not answer".
func Cause(err error) string {
	switch code := codeOf(err); {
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

func (s *Store) noteWrite(ctx context.Context, err error) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	h := &s.health.last
	if err == nil {
		if h.Failing() {
			s.Logger.Info("The archive takes writes again", "failingSince", h.FailingSince)
		}
		*h = Health{}
		return
	}
	if !h.Failing() {
		h.FailingSince = s.now()
		s.Logger.Error(err, "Cannot write to the archive; runs go on, and the writes are tried again")
	}
	h.Cause, h.Detail = Cause(err), fmt.Sprintf("%.600s", err)
}

// Probe reports whether the bucket can be listed. It changes nothing.
func (s *Store) Probe(ctx context.Context) error {
	_, err := s.children(ctx, indexRoot, "")
	return err
}
