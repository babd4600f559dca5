package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

var (
	// ErrTooLarge means that a source passed the size that the caller allows.
	ErrTooLarge = errors.New("source is too large")
	// ErrTooManyEntries means that it passed a fixed number of files, folders and links.
	ErrTooManyEntries = errors.New("source has too many files")
	// ErrTooManyRefs means that a repository's list of refs passed a fixed size.
	ErrTooManyRefs = errors.New("the repository has too many refs")
)

// FewerRefs is what to do about ErrTooManyRefs.
const FewerRefs = "Delete refs that are no longer needed, or use a mirror that has fewer, or a Flux source."

func overLimit(err error) bool {
	return errors.Is(err, ErrTooLarge) || errors.Is(err, ErrTooManyEntries) || errors.Is(err, ErrTooManyRefs)
}

// maxEntries bounds a tree of empty files, which no byte limit would.
const maxEntries = 1_000_000

// budget is a running total held to a limit.
type budget struct {
	// what names the thing measured, for the error.
	what string
	// limit is in bytes. Zero means none.
	limit int64
	// exceeded, if set, takes the place of ErrTooLarge.
	exceeded error
	spent    int64
	entries  int
}

func (b *budget) spend(bytes int64) error {
	if b.limit > 0 && bytes > b.limit-b.spent {
		return fmt.Errorf("%w: %s exceeds the limit of %s", cmp.Or(b.exceeded, ErrTooLarge), b.what, formatBytes(b.limit))
	}
	b.spent += bytes
	return nil
}

// spendEntry accounts for one file, folder or link.
func (b *budget) spendEntry(bytes int64) error {
	if b.entries++; b.entries > maxEntries {
		return fmt.Errorf("%w: %s exceeds the limit of %d files", ErrTooManyEntries, b.what, maxEntries)
	}
	return b.spend(bytes)
}

// Write counts p, so that a budget can meter a stream through io.TeeReader or
// io.MultiWriter.
func (b *budget) Write(p []byte) (int, error) {
	if err := b.spend(int64(len(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// limitReader returns a reader that fails with ErrTooLarge beyond limit.
func limitReader(r io.Reader, what string, limit int64) io.Reader {
	return io.TeeReader(r, &budget{what: what, limit: limit})
}

// limitRefList returns a reader that fails with ErrTooManyRefs beyond maxRefListBytes.
func limitRefList(r io.Reader) io.Reader {
	return io.TeeReader(r, &budget{what: "the list of refs", limit: maxRefListBytes, exceeded: ErrTooManyRefs})
}

// quota is what a repository and its submodules may take between them.
type quota struct{ download, tree budget }

func newQuota(maxBytes int64) quota {
	return quota{download: budget{what: "the download", limit: maxBytes}, tree: budget{what: "the checked-out tree", limit: maxBytes}}
}

func formatBytes(n int64) string {
	const mebibyte = 1 << 20
	if n%mebibyte == 0 {
		return fmt.Sprintf("%d MiB", n/mebibyte)
	}
	return fmt.Sprintf("%d bytes", n)
}
