package snapshot

import (
	"bytes"
	"compress/gzip"
	"io"
	"sync"
)

// compressors are pooled because each takes most of a megabyte.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Compress gzips data.
func Compress(data []byte) []byte { return CompressFrom(bytes.NewReader(data)) }

// CompressFrom is Compress for a reader of memory, which cannot fail.
func CompressFrom(data io.Reader) []byte {
	var packed bytes.Buffer
	zip, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zip)
	zip.Reset(&packed)
	_, _ = io.Copy(zip, data)
	_ = zip.Close()
	return bytes.Clone(packed.Bytes()) // A buffer may be twice as large as its data.
}

// Decompressor returns a reader of gzipped data, which ends after limit bytes.
func Decompressor(packed []byte, limit int64) (io.Reader, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.LimitReader(zip, limit), nil
}

// Decompress returns all of the gzipped data, or ErrTooLarge if that is more than limit bytes.
func Decompress(packed []byte, limit int64) ([]byte, error) {
	reader, err := Decompressor(packed, max(limit, limit+1)) // One byte more shows an excess, unless the sum overflows.
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(reader)
	if int64(len(plain)) > limit {
		return nil, ErrTooLarge
	}
	return plain, err
}
