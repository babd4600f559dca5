// Package archive keeps every run's record, plan and whole log in a bucket.
//
// Workers put the segments of logs straight into the Store, and need no other right on the bucket. The small documents
// go into the Outbox, from which the controller delivers them, so that they outlast an outage. Only the controller reads.
// The cloud's drivers are in package buckets, which only programs import.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/singleflight"
)

const (
	// DefaultTimeout bounds one request to the bucket.
	DefaultTimeout = 30 * time.Second

	listPage = 1000
	// parallelism is how many requests one call has in flight.
	parallelism = 8
)

// ErrNotFound is the error for a run or a plan that the archive does not have.
var ErrNotFound = errors.New("not in the archive")

// Store is the archive's bucket. A nil *Store means that there is no archive.
type Store struct {
	// Open is called when the bucket is first needed, and again until it has succeeded.
	Open func(context.Context) (*blob.Bucket, error)
	// Location says where the bucket is, and contains no credentials.
	Location string
	// Folder is set if the bucket is a folder. Its driver leaves empty folders behind, which the store removes.
	Folder string
	// Timeout and Now replace DefaultTimeout and the clock.
	Timeout time.Duration
	Now     func() time.Time

	opening singleflight.Group
	opened  atomic.Pointer[blob.Bucket]
	health  healthTracker
}

// New returns the store in a bucket that is open.
func New(bucket *blob.Bucket) *Store {
	return &Store{Open: func(context.Context) (*blob.Bucket, error) { return bucket, nil }}
}

func (s *Store) now() time.Time {
	if s.Now != nil {
		return s.Now()
	}
	return time.Now()
}

// request makes one request, within the timeout.
func (s *Store) request(ctx context.Context, do func(context.Context, *blob.Bucket) error) error {
	timeout := s.Timeout
	if timeout == 0 {
		timeout = DefaultTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	bucket, err := s.bucket(ctx)
	if err != nil {
		return fmt.Errorf("opening the archive: %w", err)
	}
	return do(ctx, bucket)
}

func (s *Store) bucket(ctx context.Context) (*blob.Bucket, error) {
	if bucket := s.opened.Load(); bucket != nil {
		return bucket, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-s.opening.DoChan("", func() (any, error) {
		bucket, err := s.Open(context.WithoutCancel(ctx)) // A driver may keep the context, to renew its credentials.
		if err == nil {
			s.opened.Store(bucket)
		}
		return nil, err
	}):
		return s.opened.Load(), result.Err
	}
}

func (s *Store) put(ctx context.Context, key string, data []byte) error {
	err := s.request(ctx, func(ctx context.Context, bucket *blob.Bucket) error {
		options := &blob.WriterOptions{ContentType: "application/octet-stream"}
		if strings.HasSuffix(key, ".gz") {
			options.ContentType = "application/gzip"
		}
		return bucket.WriteAll(ctx, key, data, options)
	})
	if !errors.Is(ctx.Err(), context.Canceled) {
		s.health.note(err, s.now())
	}
	return err
}

// get refuses an object of more than limit bytes.
func (s *Store) get(ctx context.Context, key string, limit int64) (data []byte, err error) {
	err = s.request(ctx, func(ctx context.Context, bucket *blob.Bucket) error {
		reader, err := bucket.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		defer reader.Close()
		data, err = io.ReadAll(io.LimitReader(reader, limit+1))
		return err
	})
	switch {
	case gcerrors.Code(err) == gcerrors.NotFound:
		return nil, ErrNotFound
	case err == nil && int64(len(data)) > limit:
		return nil, fmt.Errorf("%w: %s has more than %d bytes", ErrUnreadable, path.Base(key), limit)
	}
	return data, err
}

func (s *Store) delete(ctx context.Context, key string) error {
	err := s.request(ctx, func(ctx context.Context, bucket *blob.Bucket) error { return bucket.Delete(ctx, key) })
	if err != nil && gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	if s.Folder != "" {
		for dir := path.Dir(key); strings.Contains(dir, "/"); dir = path.Dir(dir) {
			if os.Remove(filepath.Join(s.Folder, dir)) != nil {
				break // It is not empty.
			}
		}
	}
	return nil
}

// pages lists what lies under a prefix, in the order of the keys. With a delimiter, it lists a folder as one key.
func (s *Store) pages(ctx context.Context, prefix, delimiter string) iter.Seq2[[]*blob.ListObject, error] {
	return func(yield func([]*blob.ListObject, error) bool) {
		for token := blob.FirstPageToken; len(token) > 0; {
			var page []*blob.ListObject
			err := s.request(ctx, func(ctx context.Context, bucket *blob.Bucket) (err error) {
				page, token, err = bucket.ListPage(ctx, token, listPage, &blob.ListOptions{Prefix: prefix, Delimiter: delimiter})
				return err
			})
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// children returns the size of each file and folder in a folder, by its name. A folder's name ends in a slash.
func (s *Store) children(ctx context.Context, folder string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for page, err := range s.pages(ctx, folder, "/") {
		if err != nil {
			return nil, err
		}
		for _, object := range page {
			sizes[strings.TrimPrefix(object.Key, folder)] = object.Size
		}
	}
	return sizes, nil
}

// names returns the names of a folder's children, sorted.
func (s *Store) names(ctx context.Context, folder string) ([]string, error) {
	sizes, err := s.children(ctx, folder)
	return slices.Sorted(maps.Keys(sizes)), err
}
