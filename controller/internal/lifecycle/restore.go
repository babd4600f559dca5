package lifecycle

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

// veleroRestoreLabel is on every object that Velero restores.
const veleroRestoreLabel = "velero.io/restore-name"

// restoreDetector recognises an object that has come from a backup without its status, which may come late or never.
// Such an object has Holdfast's finalizer before the controller gives it one. A new object looks
// like that too after a restart of the controller, which costs it a plan and no more.
type restoreDetector struct {
	// seenNew has, by name, the UID of each object that was first seen with no finalizer, until that object has a record.
	seenNew sync.Map
}

// mark sets Restore in the record of such an object. It must be called before the finalizer is added.
func (d *restoreDetector) mark(o *object.Object) {
	name := o.Ref.WithoutUID()
	if o.Status().Lifecycle != nil || o.Record.Deployed != nil {
		d.forget(name)
		return
	}
	if !controllerutil.ContainsFinalizer(o.Resource, o.Kind.Finalizer) {
		d.seenNew.Store(name, o.Ref.UID)
	}
	if uid, _ := d.seenNew.Load(name); uid != o.Ref.UID || o.Resource.GetLabels()[veleroRestoreLabel] != "" {
		o.Record.Restore = &contract.Restore{FirstChange: true}
	}
}

func (d *restoreDetector) forget(name contract.ObjectRef) { d.seenNew.Delete(name) }
