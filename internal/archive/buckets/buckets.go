// Package buckets opens the archive with the driver of its cloud. The drivers take long to compile, so only programs
// import this package.
package buckets

import (
	"context"

	"github.com/go-logr/logr"
	"gocloud.dev/blob"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/archive/buckets/s3bucket"
)

// Open returns the archive at the address, or nil for the zero address. It does no I/O, so an archive that is down
// delays no start.
func Open(a address.Address, log logr.Logger) *archive.Store {
	var store *archive.Store
	switch a.Scheme {
	case address.Folder:
		store = archive.InFolder(a.Bucket)
	case address.S3:
		store = inCloud(a, s3bucket.Open)
	case address.Azure:
		store = inCloud(a, openAzure)
	case address.GCS:
		store = inCloud(a, openGCS)
		// The default buffer has 16 MiB. Replacing an object takes the right to delete, which a repeated upload must not need.
		store.Writing = blob.WriterOptions{BufferSize: -1, IfNotExist: true}
	default:
		return nil
	}
	store.Location, store.Logger = a.String(), log.WithName("archive").WithValues("archive", a.String())
	return store
}

func inCloud(a address.Address, open func(context.Context, address.Address) (*blob.Bucket, error)) *archive.Store {
	return &archive.Store{Open: func(ctx context.Context) (*blob.Bucket, error) {
		bucket, err := open(ctx, a)
		if err != nil {
			return nil, err
		}
		return blob.PrefixedBucket(bucket, a.Prefix), nil
	}}
}
