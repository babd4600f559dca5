package archiver

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"holdfast.dev/holdfast/internal/archive"
)

// entry is the metadata of a Secret of the outbox.
type entry struct {
	metav1.Object

	// about is the namespace of the run.
	about    string
	failures int
}

func (e entry) part() archive.Part { return archive.PartOf(e) }

// backlog is what the informer has told of the outbox.
type backlog struct {
	mu      sync.Mutex
	entries map[string]entry
	dropped map[archive.Part]int
}

func (b *backlog) add(secret metav1.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entries == nil {
		b.entries = map[string]entry{}
	}
	b.entries[secret.GetName()] = entry{Object: secret, about: archive.NamespaceOf(secret), failures: b.entries[secret.GetName()].failures}
}

// remove forgets an entry. With a resource version, it spares a later entry of the same name.
func (b *backlog) remove(name, version string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e, found := b.entries[name]; found && (version == "" || version == e.GetResourceVersion()) {
		delete(b.entries, name)
	}
}

func (b *backlog) fail(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e, found := b.entries[name]; found {
		e.failures++
		b.entries[name] = e
	}
}

func (b *backlog) countDropped(part archive.Part) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropped == nil {
		b.dropped = map[archive.Part]int{}
	}
	b.dropped[part]++
}

func (b *backlog) droppedOf(part archive.Part) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dropped[part]
}

func (b *backlog) oldestFirst() []entry {
	b.mu.Lock()
	entries := slices.Collect(maps.Values(b.entries))
	b.mu.Unlock()
	slices.SortFunc(entries, func(x, y entry) int {
		if order := x.GetCreationTimestamp().Compare(y.GetCreationTimestamp().Time); order != 0 {
			return order
		}
		order, _ := resourceversion.CompareResourceVersion(x.GetResourceVersion(), y.GetResourceVersion())
		return cmp.Or(order, cmp.Compare(x.GetName(), y.GetName()))
	})
	return entries
}
