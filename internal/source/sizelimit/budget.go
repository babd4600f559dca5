// Package sizelimit stops a download, a checkout or a tarball that grows too large.
package sizelimit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

var (
	// ErrTooLarge means that a source passed the size that the caller allows.
	ErrTooLarge = errors.New("source is too large")
	// ErrTooManyEntries means that a source passed a fixed number of files, folders and links.
	ErrTooManyEntries = errors.New("source has too many files")
)

// maxEntries bounds a tree of empty files, which no byte limit would.
const maxEntries = 1_000_000

// Budget is a running total of bytes and entries, with a limit.
type Budget struct {
	// What names the thing measured, for the error.
	What string
	// Limit is in bytes. Zero means none.
	Limit int64
	// Exceeded, if set, takes the place of ErrTooLarge.
	Exceeded error
	spent    int64
	entries  int
}

// Spend counts bytes, unless they would pass the limit.
func (b *Budget) Spend(bytes int64) error {
	if b.Limit > 0 && bytes > b.Limit-b.spent {
		return fmt.Errorf("%w: %s exceeds the limit of %s", cmp.Or(b.Exceeded, ErrTooLarge), b.What, FormatBytes(b.Limit))
	}
	b.spent += bytes
	return nil
}

// SpendEntry accounts for one file, folder or link.
func (b *Budget) SpendEntry(bytes int64) error {
	b.entries++
	if b.entries > maxEntries {
		return fmt.Errorf("%w: %s exceeds the limit of %d files", ErrTooManyEntries, b.What, maxEntries)
	}
	return b.Spend(bytes)
}

// Write counts p, so that a budget can meter a stream through io.TeeReader or
// io.MultiWriter.
func (b *Budget) Write(p []byte) (int, error) {
	if err := b.Spend(int64(len(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Reader returns a reader that fails with ErrTooLarge beyond limit.
func Reader(r io.Reader, what string, limit int64) io.Reader {
	return io.TeeReader(r, &Budget{What: what, Limit: limit})
}

// FormatBytes spells a size for an error message.
func FormatBytes(n int64) string {
	const mebibyte = 1 << 20
	if n%mebibyte == 0 {
		return fmt.Sprintf("%d MiB", n/mebibyte)
	}
	return fmt.Sprintf("%d bytes", n)
}
