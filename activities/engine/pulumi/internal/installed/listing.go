package installed

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Listing is what a folder held at one time.
type Listing struct {
	root   string
	except []string
	files  map[string]fs.FileInfo
}

// List describes all that is beneath root, but for .git and the given paths from root. It follows no link.
func List(root string, except ...string) (Listing, error) {
	l := Listing{root: root, except: except, files: map[string]fs.FileInfo{}}
	return l, l.walk(func(name string, info fs.FileInfo) (descend bool) {
		l.files[name] = info
		return true
	})
}

func (l Listing) walk(visit func(name string, info fs.FileInfo) (descend bool)) error {
	return fs.WalkDir(os.DirFS(l.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && (entry.Name() == ".git" || slices.Contains(l.except, name) || !visit(name, info)) && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// Change is a file or a whole folder that an install has touched.
type Change struct {
	// Path is relative to the folder that was listed.
	Path string `json:"path"`
	// Before and After say whether it existed then.
	Before bool `json:"before"`
	After  bool `json:"after"`
}

// Changes compares the folder with its listing. It does not look into a new folder, which is one change.
func (l Listing) Changes() (changes []Change, err error) {
	seen, compared := map[string]bool{}, map[string]bool{}
	err = l.walk(func(name string, now fs.FileInfo) (descend bool) {
		earlier, existed := l.files[name]
		seen[name], compared[name] = true, existed && earlier.IsDir() && now.IsDir()
		if !compared[name] && (!existed || !unchanged(earlier, now)) {
			changes = append(changes, Change{Path: name, Before: existed, After: true})
		}
		return compared[name]
	})
	for name := range l.files {
		if !seen[name] && compared[filepath.Dir(name)] {
			changes = append(changes, Change{Path: name, Before: true})
		}
	}
	return changes, err
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Mode() == b.Mode() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// compiled are the folders in which programs keep their compiled code, among their dependencies.
var compiled = []string{".cache", "__pycache__"}

// stamp is a digest of the names of a tree's files, and of their sizes and times. Their content would take too long.
func stamp(tree parts) string {
	sum := sha256.New()
	for _, part := range slices.Sorted(maps.Values(tree)) {
		_ = filepath.WalkDir(part, func(path string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil:
			case entry.IsDir() && slices.Contains(compiled, entry.Name()):
				return fs.SkipDir
			case !entry.IsDir():
				if info, err := entry.Info(); err == nil {
					_, _ = fmt.Fprintln(sum, path, info.Mode(), info.Size(), info.ModTime().UnixNano())
				}
			}
			return nil
		})
	}
	return hex.EncodeToString(sum.Sum(nil))
}
