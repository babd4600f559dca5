// Package storage loads a job's documents from the operator's namespace, and saves those of its result there.
// They are too secret or too large for Temporal's history, which carries only their names.
// Every call waits out an outage of the Kubernetes API.
package storage

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/activities/internal/apiretry"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Storage is a worker's access to snapshots and to copies of states.
type Storage struct {
	Snapshots *snapshot.Store
	Log       logr.Logger

	lastKey atomic.Pointer[keyRead]
}

// keyReuse is how long snapshots are named by the digest key that was last read. One that is named by a key which has just
// been replaced is as good as any.
const keyReuse = 10 * time.Second

type keyRead struct {
	key snapshot.Key
	at  time.Time
}

func (s *Storage) namingKey(ctx context.Context) (snapshot.Key, error) {
	if last := s.lastKey.Load(); last != nil && time.Since(last.at) < keyReuse {
		return last.key, nil
	}
	key, err := snapshot.LoadKey(ctx, s.Snapshots.Client, s.Snapshots.Namespace)
	if err == nil {
		s.lastKey.Store(&keyRead{key, time.Now()})
	}
	return key, err
}

// retry repeats a call through an outage. what completes "Cannot ..." in the message of a refusal.
func (s *Storage) retry(ctx context.Context, what string, call func() error) error {
	return apiretry.Do(ctx, s.Log, func() error { return apiretry.OwnRefusal(what, call()) })
}

func (s *Storage) get(ctx context.Context, owner contract.ObjectRef, name string, doc snapshot.Document) error {
	return s.retry(ctx, "read a snapshot", func() error { return s.Snapshots.Get(ctx, owner, name, doc) })
}

func (s *Storage) put(ctx context.Context, owner contract.ObjectRef, doc snapshot.Document) (name string, err error) {
	err = s.retry(ctx, "store a snapshot", func() error {
		key, err := s.namingKey(ctx)
		if err == nil {
			name, err = s.Snapshots.Put(ctx, key, owner, doc)
		}
		return err
	})
	return name, err
}
