package snapshot

import (
	"context"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// secretOverhead is about what etcd stores of a Secret beside its data.
const secretOverhead = 1 << 10

// Tally adds up the sizes of snapshots as their Secrets come and go.
type Tally struct {
	mu    sync.Mutex
	total int64
	sizes map[string]int64
	// unmeasured has the Secrets of release 0.1.0, whose metadata has no size.
	unmeasured map[string]bool
	// unshared has the Secrets of release 0.1.0 that are an object's own copy of a source.
	unshared map[string]bool
}

// NewTally returns an empty tally.
func NewTally() *Tally {
	return &Tally{sizes: map[string]int64{}, unmeasured: map[string]bool{}, unshared: map[string]bool{}}
}

// Add counts a Secret, once, and reports whether that changed the tally. A shared
// source counts in full from the moment that its head exists.
func (t *Tally) Add(secret metav1.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	name, annotations := secret.GetName(), secret.GetAnnotations()
	if _, counted := t.sizes[name]; counted || annotations[formatAnnotation] == "" {
		return false
	}
	t.resize(name, secretOverhead+int64(intAnnotation(secret, bytesAnnotation)))
	if annotations[bytesAnnotation] == "" && secret.GetLabels()[SourceOfLabel] == "" {
		t.unmeasured[name] = true
		if role, _, _ := strings.Cut(name, "-"); role == (*Retained)(nil).role() || role == (*Source)(nil).role() {
			t.unshared[name] = true
		}
	}
	return true
}

// Remove drops a Secret, and reports whether it was counted.
func (t *Tally) Remove(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	size, counted := t.sizes[name]
	t.total -= size
	delete(t.sizes, name)
	delete(t.unmeasured, name)
	delete(t.unshared, name)
	return counted
}

// Bytes is the size of all snapshots.
func (t *Tally) Bytes() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

// budgeted is the size that counts against the budget. It leaves out release 0.1.0's copies of sources: each is
// deleted only once its object has deployed another revision, so counting them would keep out the very source that
// replaces them.
func (t *Tally) budgeted() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	total := t.total
	for name := range t.unshared {
		total -= t.sizes[name]
	}
	return total
}

func (t *Tally) has(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, counted := t.sizes[name]
	return counted
}

func (t *Tally) resize(name string, size int64) {
	t.total += size - t.sizes[name]
	t.sizes[name] = size
}

// Measure reads up to n of the Secrets whose size the tally lacks, and reports whether any may remain.
func (s *Store) Measure(ctx context.Context, tally *Tally, n int) (more bool, err error) {
	for range n {
		name := tally.nextUnmeasured()
		if name == "" {
			return false, nil
		}
		var secret corev1.Secret
		if err := s.Client.Get(ctx, s.key(name), &secret); client.IgnoreNotFound(err) != nil {
			return true, fmt.Errorf("measuring snapshot %s: %w", name, err)
		}
		tally.measured(name, len(secret.Data[dataField]))
	}
	return true, nil
}

func (t *Tally) nextUnmeasured() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name := range t.unmeasured {
		return name
	}
	return ""
}

func (t *Tally) measured(name string, size int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unmeasured[name] {
		delete(t.unmeasured, name)
		t.resize(name, secretOverhead+int64(size))
	}
}
