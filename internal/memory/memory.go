// Package memory tells how much of its memory limit a container uses, from its control group.
package memory

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Group is the control group of the caller's container.
type Group struct {
	// Limit is in bytes.
	Limit int64

	files   fs.FS
	version version
}

// version says in which files one version of control groups has the figures.
type version struct {
	limit, stat, events string
	// unreclaimable are the keys in stat of what the kernel cannot drop to make room.
	unreclaimable []string
}

var versions = []version{
	{"memory.max", "memory.stat", "memory.events", []string{"anon", "shmem"}},
	{"memory/memory.limit_in_bytes", "memory/memory.stat", "memory/memory.oom_control", []string{"total_rss", "total_shmem"}},
}

// Own returns the caller's group, if it is in a container that has a limit.
func Own() (Group, bool) { return In(os.DirFS("/sys/fs/cgroup")) }

// In returns the group whose files these are, if it has a limit.
func In(files fs.FS) (Group, bool) {
	const unlimited = 1 << 62 // Version 1 gives a number just short of the largest.
	for _, v := range versions {
		text, _ := fs.ReadFile(files, v.limit) // A missing file gives no number.
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit < unlimited {
			return Group{Limit: limit, files: files, version: v}, true
		}
	}
	return Group{}, false
}

// NearLimit reports whether the kernel is about to kill a process for want of memory. The margin is what a fast program
// allocates between two checks, or a tenth of a small limit.
func (g Group) NearLimit() bool {
	const margin = 256 << 20
	return g.sum(g.version.stat, g.version.unreclaimable...) > g.Limit-min(margin, g.Limit/10)
}

// Kills counts the group's processes that the kernel has killed for want of memory.
func (g Group) Kills() int64 { return g.sum(g.version.events, "oom_kill") }

// sum adds up some of a file's lines, each of which is a key and a number.
func (g Group) sum(file string, keys ...string) (total int64) {
	text, _ := fs.ReadFile(g.files, file) // A missing file has no lines.
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains(keys, key) {
			n, _ := strconv.ParseInt(value, 10, 64)
			total += n
		}
	}
	return total
}
