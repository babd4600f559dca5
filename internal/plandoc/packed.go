package plandoc

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// maxUnpacked bounds the JSON of a packed document, and so the memory of whoever reads it.
const maxUnpacked = 32 << 20

// ErrLaterFormat is the error of Unpack for a document that a later release wrote.
var ErrLaterFormat = errors.New("the plan document has a later format")

// Pack returns the document as gzipped JSON of at most limit bytes, which must be room enough for one that lists
// nothing. It leaves out what it must, and the document's Omitted then says what.
func (d *Document) Pack(limit int) ([]byte, error) {
	for short := range d.abridgements() {
		encoded, err := json.Marshal(short)
		if err != nil || len(encoded) > maxUnpacked {
			continue // The one error is a value that is nested too deeply.
		}
		packed := boundedBuffer{limit: limit}
		zip := gzip.NewWriter(&packed)
		if _, err := zip.Write(encoded); err == nil && zip.Close() == nil {
			return packed.content, nil
		}
	}
	return nil, fmt.Errorf("no plan document fits in %d bytes", limit)
}

// abridgements yields the document, and then ever shorter copies.
func (d *Document) abridgements() iter.Seq[*Document] {
	return func(yield func(*Document) bool) {
		short := d
		if !yield(short) {
			return
		}
		if slices.ContainsFunc(d.Changes, func(c Change) bool { return c.After.Kind == Object && c.Before.Kind == Object }) {
			if short = d.withoutUnchanged(); !yield(short) {
				return
			}
		}
		// The largest values go first, so that one large file does not cost the reader all other values.
		for _, limit := range []int{256 << 10, 32 << 10, 4 << 10, 512, -1} {
			if short = short.withoutValuesOver(limit); short.Omitted.Values && !yield(short) {
				return
			}
		}
		for n := max(len(d.Changes), len(d.Outputs), len(d.Notes), len(d.Warnings), 1); n > 0; {
			if n = n * 2 / 3; !yield(short.withAtMost(n)) {
				return
			}
		}
	}
}

// boundedBuffer refuses what does not fit, which ends a compression early.
type boundedBuffer struct {
	content []byte
	limit   int
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(b.content)+len(data) > b.limit {
		return 0, io.ErrShortBuffer
	}
	b.content = append(b.content, data...)
	return len(data), nil
}

// Unpack reads what Pack wrote.
func Unpack(packed []byte) (*Document, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	var d Document
	err = json.NewDecoder(io.LimitReader(zip, maxUnpacked)).Decode(&d)
	switch {
	case d.Format > Format:
		return nil, ErrLaterFormat
	case err != nil:
		return nil, err
	}
	return &d, nil
}
