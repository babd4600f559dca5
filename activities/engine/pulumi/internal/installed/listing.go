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

// dirListing is what a folder contained at one time.
type dirListing struct {
	root   string
	except []string
	files  map[string]fs.FileInfo
}

// list lists all that is beneath root, except .git and the given paths, which are relative to root. It follows no link.
func list(root string, except ...string) (dirListing, error) {
	l := dirListing{root: root, except: except, files: map[string]fs.FileInfo{}}
	return l, l.walk(func(name string, info fs.FileInfo) (descend bool) {
		l.files[name] = info
		return true
	})
}

func (l dirListing) walk(visit func(name string, info fs.FileInfo) (descend bool)) error {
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

// pathChange is a file or a whole folder that an install has touched.
type pathChange struct {
	// Path is relative to the folder that was listed.
	Path string `json:"path"`
	// Before and After say whether the path existed before and after the install.
	Before bool `json:"before"`
	After  bool `json:"after"`
}

// changes compares the folder with its listing. It does not descend into a new folder, which is one change.
func (l dirListing) changes() (changes []pathChange, err error) {
	seen, compared := map[string]bool{}, map[string]bool{}
	err = l.walk(func(name string, now fs.FileInfo) (descend bool) {
		earlier, existed := l.files[name]
		seen[name] = true
		compared[name] = existed && earlier.IsDir() && now.IsDir()
		if !compared[name] && (!existed || !unchanged(earlier, now)) {
			changes = append(changes, pathChange{Path: name, Before: existed, After: true})
		}
		return compared[name]
	})
	for name := range l.files {
		if !seen[name] && compared[filepath.Dir(name)] {
			changes = append(changes, pathChange{Path: name, Before: true})
		}
	}
	return changes, err
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Mode() == b.Mode() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// compiled are the folders, among the dependencies, in which a running program caches its compiled code.
var compiled = []string{".cache", "__pycache__"}

// stamp digests the names, modes, sizes and times of a tree's files. Reading their content would take too long.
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
