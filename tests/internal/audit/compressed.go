package audit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// gzipInBase64 matches a field of bytes that has a gzip stream, in JSON.
var gzipInBase64 = regexp.MustCompile(`H4sI[A-Za-z0-9+/]+=*`)

// unzipped returns what a gzip stream contains, as far as it can be read, and any other data as it is.
func unzipped(data []byte) []byte {
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	plain, _ := io.ReadAll(zip)
	return plain
}

// expanded is a text followed by what its compressed fields contain, such as the lines of a RunLog.
func expanded(text string) string {
	var all strings.Builder
	all.WriteString(text)
	for _, field := range gzipInBase64.FindAllString(text, -1) {
		data, _ := base64.StdEncoding.DecodeString(field)
		all.Write(unzipped(data))
	}
	return all.String()
}

// SearchArchive adds the tenants' records, plans and logs in an archive's folder, which need not exist.
func (a *Auditor) SearchArchive(folder string) error {
	a.mu.Lock()
	tenants := slices.Clone(a.tenants)
	a.mu.Unlock()
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		ofTenant := slices.ContainsFunc(tenants, func(t Tenant) bool { return strings.Contains(path, "_"+t.Namespace+"_") })
		if err == nil && entry.Type().IsRegular() && ofTenant {
			var data []byte
			data, err = os.ReadFile(path) //nolint:gosec // The folder is the test's own.
			a.Search("the archive's "+strings.TrimPrefix(path, folder), string(unzipped(data)))
		}
		if errors.Is(err, fs.ErrNotExist) { // A file is written under another name first.
			return nil
		}
		return err
	})
}
