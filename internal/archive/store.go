// Package archive keeps every run's record, plan and whole log in a bucket.
//
// Workers put the segments of logs straight into the Store, and need no other right on the bucket. The small documents
// go into the Outbox, from which the controller delivers them, so that they outlast an outage. Only the controller reads.
// The clouds' drivers are in package buckets, which only programs import.
package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/singleflight"
	"google.golang.org/api/googleapi"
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
	// Open is called when the bucket is first needed, and again after any failure, so that it finds rotated credentials.
	Open func(context.Context) (*blob.Bucket, error)
	// Location says where the bucket is, and contains no credentials.
	Location string
	// Writing has the options that the driver needs. With IfNotExist, an object that exists counts as written.
	Writing blob.WriterOptions
	// Logger is told when writes begin to fail, and when they succeed again.
	Logger logr.Logger
	// Timeout and Now replace DefaultTimeout and the clock.
	Timeout time.Duration
	Now     func() time.Time

	// volume is set if the bucket is a folder.
	volume volume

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

// request makes one request. It returns within the timeout, even if the driver does not, as on a volume that hangs.
func request[T any](ctx context.Context, s *Store, do func(context.Context, *blob.Bucket) (T, error)) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.Timeout, DefaultTimeout))
	defer cancel()
	bucket, err := s.bucket(ctx)
	if err != nil {
		return value, redacted{fmt.Errorf("opening the archive: %w", err)}
	}
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := do(ctx, bucket)
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		value, err = r.value, r.err
	case <-ctx.Done():
		err = fmt.Errorf("waiting for the archive: %w", ctx.Err())
	}
	if err == nil {
		return value, nil
	}
	if code := codeOf(err); code != gcerrors.NotFound && code != gcerrors.Canceled {
		s.opened.CompareAndSwap(bucket, nil) // Other requests may still use it, and no driver has anything to close.
	}
	return value, redacted{err}
}

// codeOf is an error's code. The drivers also say "not found" when GCS refuses, and when Azure's host has no address.
func codeOf(err error) gcerrors.ErrorCode {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && refusal.Code == http.StatusForbidden {
		return gcerrors.PermissionDenied
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return gcerrors.Unknown
	}
	return gcerrors.Code(err)
}

// signature matches the secret in an Azure SAS, which is part of each request's URL and so of a transport's errors.
var signature = regexp.MustCompile(`\bsig=[^&\s"]+`)

type redacted struct{ error }

func (e redacted) Error() string { return signature.ReplaceAllString(e.error.Error(), "sig=REDACTED") }
func (e redacted) Unwrap() error { return e.error }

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
		return bucket, err
	}):
		bucket, _ := result.Val.(*blob.Bucket)
		return bucket, result.Err
	}
}

func (s *Store) put(ctx context.Context, key string, data []byte) error {
	options := s.Writing
	options.ContentType = "application/octet-stream"
	if strings.HasSuffix(key, ".gz") {
		options.ContentType = "application/gzip"
	}
	data = bytes.Clone(data) // A request that hangs outlives this call.
	_, err := request(ctx, s, func(ctx context.Context, bucket *blob.Bucket) (any, error) {
		err := bucket.WriteAll(ctx, key, data, &options)
		if options.IfNotExist && gcerrors.Code(err) == gcerrors.FailedPrecondition {
			return nil, nil
		}
		return nil, err
	})
	s.noteWrite(ctx, err)
	return err
}

// get refuses an object of more than limit bytes.
func (s *Store) get(ctx context.Context, key string, limit int64) ([]byte, error) {
	data, err := request(ctx, s, func(ctx context.Context, bucket *blob.Bucket) ([]byte, error) {
		reader, err := bucket.NewReader(ctx, key, nil)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return io.ReadAll(io.LimitReader(reader, limit+1))
	})
	switch {
	case codeOf(err) == gcerrors.NotFound:
		return nil, ErrNotFound
	case err == nil && int64(len(data)) > limit:
		return nil, fmt.Errorf("it is %w, with more than %d bytes", ErrUnreadable, limit)
	}
	return data, err
}

func (s *Store) delete(ctx context.Context, key string) error {
	_, err := request(ctx, s, func(ctx context.Context, bucket *blob.Bucket) (any, error) {
		if err := bucket.Delete(ctx, key); err != nil && codeOf(err) != gcerrors.NotFound {
			return nil, err
		}
		if s.volume != "" {
			s.volume.prune(key)
		}
		return nil, nil
	})
	return err
}

// pages lists what lies under a prefix, in the order of the keys. With a delimiter, it lists a folder as one key.
func (s *Store) pages(ctx context.Context, prefix, delimiter string) iter.Seq2[[]*blob.ListObject, error] {
	type page struct {
		objects []*blob.ListObject
		next    []byte
	}
	return func(yield func([]*blob.ListObject, error) bool) {
		for next := blob.FirstPageToken; len(next) > 0; {
			token := next
			listed, err := request(ctx, s, func(ctx context.Context, bucket *blob.Bucket) (p page, err error) {
				p.objects, p.next, err = bucket.ListPage(ctx, token, listPage, &blob.ListOptions{Prefix: prefix, Delimiter: delimiter})
				return p, err
			})
			if !yield(listed.objects, err) || err != nil {
				return
			}
			next = listed.next
		}
	}
}

// children returns the size of each file and folder in a folder whose name has the prefix, by that name. A folder's name
// ends in a slash.
func (s *Store) children(ctx context.Context, folder, prefix string) (map[string]int64, error) {
	if s.volume != "" {
		return request(ctx, s, func(context.Context, *blob.Bucket) (map[string]int64, error) {
			return s.volume.children(folder, prefix)
		})
	}
	sizes := map[string]int64{}
	for page, err := range s.pages(ctx, folder+prefix, "/") {
		if err != nil {
			return nil, err
		}
		for _, object := range page {
			sizes[strings.TrimPrefix(object.Key, folder)] = object.Size
		}
	}
	return sizes, nil
}

// names returns the names of those children, sorted.
func (s *Store) names(ctx context.Context, folder, prefix string) ([]string, error) {
	sizes, err := s.children(ctx, folder, prefix)
	return slices.Sorted(maps.Keys(sizes)), err
}
