package archive

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
)

// InFolder returns the store in a folder. One that does not exist is down, as its volume may not be mounted.
func InFolder(root string) *Store {
	return &Store{volume: volume(root), Open: func(context.Context) (*blob.Bucket, error) {
		// The system's temporary folder is on another volume, and on a worker it belongs to the run.
		return fileblob.OpenBucket(root, &fileblob.Options{NoTempDir: true, Metadata: fileblob.MetadataDontWrite, DirFileMode: 0o770})
	}}
}

// volume is the path of a bucket that is a folder. It does what the driver does badly.
type volume string

// children is Store.children. The driver would read every folder below, take a folder that it cannot read for an empty
// one, and fail when a writer renames a file.
func (v volume) children(folder, prefix string) (map[string]int64, error) {
	entries, err := os.ReadDir(filepath.Join(string(v), folder))
	if errors.Is(err, os.ErrNotExist) {
		_, err = os.Stat(string(v))
	}
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if entry.IsDir() {
			sizes[entry.Name()+"/"] = 0
		} else if info, err := entry.Info(); err == nil {
			sizes[entry.Name()] = info.Size()
		} else if !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	return sizes, nil
}

// prune removes the folders that a deleted key leaves empty.
func (v volume) prune(key string) {
	for dir := path.Dir(key); strings.Contains(dir, "/"); dir = path.Dir(dir) {
		if err := os.Remove(filepath.Join(string(v), dir)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return // It is not empty.
		}
	}
}
