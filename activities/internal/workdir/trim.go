package workdir

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/filetree"
)

// sharedName names the folder of a namespace's downloads, which lies beside those of its objects' dependencies.
const sharedName = "shared"

// cache is a namespace's downloads, or an object's dependencies.
type cache struct {
	path   string
	usedAt time.Time
	bytes  int64
}

// Trim drops the caches of namespaces that are gone, and then others, least recently
// used first, until the rest fit the cap. It cannot drop a cache that a run has, nor in a container
// measure such a cache. So if any run is under way, the next run to end trims again.
func (d *Dir) Trim(ctx context.Context) {
	d.mu.Lock()
	d.trimDue.Store(slices.ContainsFunc(slices.Collect(maps.Values(d.leased)), func(cache string) bool { return cache != "" }))
	d.mu.Unlock()
	d.trim(ctx)
}

func (d *Dir) trimIfDue() {
	if d.trimDue.Swap(false) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		d.trim(ctx)
	}
}

func (d *Dir) trim(ctx context.Context) {
	d.trimming.Lock()
	defer d.trimming.Unlock()
	measured := map[string]cache{}
	var total int64
	namespaces, _ := os.ReadDir(d.caches()) // With no folder there is nothing to trim.
	for _, namespace := range namespaces {
		folder := filepath.Join(d.caches(), namespace.Name())
		name, uid, _ := strings.Cut(namespace.Name(), "_")
		if now, err := d.NamespaceUID(ctx, name); err == nil && (now == "" || now != uid) && d.evict(folder, folder) {
			continue
		}
		for _, c := range d.measure(folder) {
			measured[c.path] = c
			total += c.bytes
		}
	}
	d.measured = measured

	for _, c := range slices.SortedFunc(maps.Values(measured), func(a, b cache) int { return a.usedAt.Compare(b.usedAt) }) {
		// Dependencies may refer to the downloads, so dropping those drops the namespace's whole cache. Every run touches
		// the downloads, so they sort last in their namespace.
		folder, namespaceCache := c.path, ""
		if filepath.Base(c.path) == sharedName {
			folder = filepath.Dir(c.path)
			namespaceCache = folder
		}
		if total > d.MaxCacheBytes && d.evict(folder, namespaceCache) {
			total -= c.bytes
		}
	}
}

// measure lists a namespace's caches. It walks only those that have been used since the last time.
func (d *Dir) measure(folder string) (caches []cache) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			c := d.measured[filepath.Join(folder, entry.Name())]
			if !c.usedAt.Equal(info.ModTime()) {
				c.path, c.usedAt = filepath.Join(folder, entry.Name()), info.ModTime()
				c.bytes = filetree.Size(c.path)
			}
			caches = append(caches, c)
		}
	}
	return caches
}

// evict moves a folder aside atomically, so that no run sees half of it, and removes it.
// If namespaceCache is set, it refuses while a run has that cache.
func (d *Dir) evict(folder, namespaceCache string) bool {
	aside := filepath.Join(d.runs(), "evicted-"+rand.Text())
	d.mu.Lock()
	inUse := namespaceCache != "" && slices.Contains(slices.Collect(maps.Values(d.leased)), namespaceCache)
	moved := !inUse && os.MkdirAll(d.runs(), 0o700) == nil && os.Rename(folder, aside) == nil
	d.mu.Unlock()
	return moved && filetree.Remove(aside) == nil
}
