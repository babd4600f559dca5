package archiver

import (
	"context"
	"time"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/internal/archive"
)

const (
	day = 24 * time.Hour
	// DefaultRetention is how long the archive keeps a run by default.
	DefaultRetention = 90 * day

	expiryRetry = 10 * time.Minute
)

// Expirer deletes the runs that are past the retention.
type Expirer struct {
	Store *archive.Store
	// Retention is zero to keep runs for ever.
	Retention time.Duration
	Log       logr.Logger
}

// Start implements manager.Runnable. The archive expires by whole days, so it works at its start, and then once a day.
func (e *Expirer) Start(ctx context.Context) error {
	if e.Store == nil || e.Retention == 0 {
		return nil
	}
	for {
		before := time.Now().Add(-e.Retention)
		next := before.Truncate(day).Add(day + e.Retention)
		runs, err := e.Store.Expire(ctx, before)
		if runs > 0 {
			e.Log.Info("Deleted old runs from the archive", "runs", runs)
		}
		if err != nil && ctx.Err() == nil {
			next = time.Now().Add(expiryRetry)
			e.Log.Error(err, "Cannot delete old runs from the archive", "retryAt", next)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(next)):
		}
	}
}
