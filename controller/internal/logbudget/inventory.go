package logbudget

import (
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/internal/runlog"
)

// inventory is what the informers have told of chunks and objects.
type inventory struct {
	// changed fires when a decision may be out of date.
	changed queue.Trigger

	mu     sync.Mutex
	chunks map[types.NamespacedName]*chunk
	bytes  int64
	// unowned has the answers that the garbage collector will not delete.
	unowned map[types.NamespacedName]*chunk
	objects map[string]bool
}

func newInventory() *inventory {
	return &inventory{
		changed: queue.NewTrigger(), objects: map[string]bool{},
		chunks: map[types.NamespacedName]*chunk{}, unowned: map[types.NamespacedName]*chunk{},
	}
}

// handler adapts add and remove to an informer, whose update may be of another object of the same name.
func handler(add, remove func(metav1.Object)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) { add(objectOf(item)) },
		UpdateFunc: func(old, item any) {
			if objectOf(old).GetUID() != objectOf(item).GetUID() {
				remove(objectOf(old))
			}
			add(objectOf(item))
		},
		DeleteFunc: func(item any) { remove(objectOf(item)) },
	}
}

func objectOf(item any) metav1.Object {
	if missed, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	if object, ok := item.(metav1.Object); ok {
		return object
	}
	return &metav1.ObjectMeta{}
}

func keyOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (c *chunk) key() types.NamespacedName {
	return types.NamespacedName{Namespace: c.Object.Namespace, Name: c.name}
}

func (i *inventory) addChunk(object metav1.Object) {
	summary, isLog := runlog.SummaryOf(object)
	_, isAnswer := object.GetLabels()[holdfastv1.LogAnswersLabel]
	c := &chunk{Summary: summary, name: object.GetName(), created: object.GetCreationTimestamp().Time}
	c.Object.Namespace = object.GetNamespace()

	i.mu.Lock()
	defer i.mu.Unlock()
	switch {
	case object.GetDeletionTimestamp() != nil: // Someone's finalizer holds it, and deleting it again would not help.
		i.removeLocked(c.key())
	case isAnswer && len(object.GetOwnerReferences()) == 0:
		i.unowned[c.key()] = c
		i.changed.Fire()
	case isLog && i.chunks[c.key()] == nil:
		i.chunks[c.key()] = c
		i.bytes += c.StoredBytes
		i.changed.Fire()
	}
}

func (i *inventory) removeChunk(key types.NamespacedName) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.removeLocked(key)
}

func (i *inventory) removeLocked(key types.NamespacedName) {
	if c := i.chunks[key]; c != nil {
		i.bytes -= c.StoredBytes
	}
	delete(i.chunks, key)
	delete(i.unowned, key)
}

func (i *inventory) addObject(object metav1.Object) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.objects[string(object.GetUID())] = true
}

func (i *inventory) removeObject(object metav1.Object) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.objects, string(object.GetUID()))
	i.changed.Fire()
}

// decide holds the lock throughout. That delays only this package's handlers, each of which has a queue of its own.
func (i *inventory) decide(limit int64, now time.Time) decision {
	i.mu.Lock()
	defer i.mu.Unlock()
	d := decide(slices.Collect(maps.Values(i.chunks)), func(uid string) bool { return i.objects[uid] }, limit, now)
	for _, c := range i.unowned {
		d.deletions = append(d.deletions, deletion{c, unowned})
	}
	return d
}

func (i *inventory) totals() (chunks int, bytes int64) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return len(i.chunks), i.bytes
}
