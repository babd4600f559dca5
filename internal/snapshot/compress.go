package snapshot

import (
	"bytes"
	"compress/gzip"
	"io"
)

// Compress gzips data.
func Compress(data []byte) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(data) // Writing to memory never fails.
	_ = zip.Close()
	return packed.Bytes()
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
