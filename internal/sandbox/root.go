package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Root describes a file system that has nothing of the machine's but what it names.
type Root struct {
	// Staging is an empty folder on which the root is put together.
	Staging string `json:"staging"`
	// Read and Write are mounted at the paths that they have on the machine. Those that do not exist are skipped.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Hide is cut out of Read and Write, except for the paths that they name within a hidden path.
	Hide []string `json:"hide,omitempty"`
	// Own maps paths in the root to the folders that are mounted there, writable.
	Own map[string]string `json:"own,omitempty"`
	// Files maps files of the machine to what the root has in them instead.
	Files map[string]string `json:"files,omitempty"`
}

// mount is one step in making a Root.
type mount struct {
	kind mountKind
	// path is in the root, and has no links in it. source is on the machine.
	path, source string
}

// mountKind is in the order in which mounts at one path are laid over each other.
type mountKind int

const (
	readable mountKind = iota
	hidden
	writable
	own
)

// plan returns the mounts, each after those above it, and the links that lead to them.
func (r Root) plan() (mounts []mount, links map[string]string) {
	links = map[string]string{}
	// A mount at or above a reserved path would hide that path, or leave no way to make it.
	reserved := []string{"/dev", "/proc"}
	var all []mount
	for path, source := range r.Own {
		// Only links above the path are followed: the machine's /tmp may itself be a link.
		path = filepath.Join(trace(filepath.Dir(path), links), filepath.Base(path))
		all = append(all, mount{own, path, source})
		reserved = append(reserved, path)
	}
	for kind, paths := range map[mountKind][]string{readable: r.Read, writable: r.Write} {
		for _, path := range paths {
			if _, err := os.Stat(path); err != nil || Within(path, "/dev", "/proc") {
				continue
			}
			for _, part := range Without([]string{trace(path, links)}, reserved) {
				all = append(all, mount{kind, part, part})
			}
		}
	}
	for _, path := range r.Hide {
		if _, err := os.Stat(path); err == nil {
			all = append(all, mount{hidden, Resolve(path), Resolve(path)})
		}
	}
	slices.SortFunc(all, func(a, b mount) int { return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.kind, b.kind)) })

	for _, m := range slices.Compact(all) {
		above := hidden
		for _, earlier := range mounts {
			if m.path == earlier.path || strings.HasPrefix(m.path, earlier.path+"/") {
				above = earlier.kind
			}
		}
		// What lies beneath a folder of the root's own is not the machine's, so there is nothing to hide.
		redundant := m.kind == above || m.kind == hidden && above == own || m.kind == readable && above == writable
		if m.kind == own || !redundant {
			mounts = append(mounts, m)
		}
	}
	return mounts, links
}

// trace resolves a path, and notes each link on the way with what it points to.
func trace(path string, links map[string]string) string {
	const maxLinks = 40
	resolved, rest := "/", strings.Split(path, "/")
	for followed := 0; len(rest) > 0 && followed < maxLinks; {
		next := filepath.Join(resolved, rest[0])
		target, err := os.Readlink(next)
		rest = rest[1:]
		if err != nil {
			resolved = next
			continue
		}
		links[next] = target
		followed++
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}
