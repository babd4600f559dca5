// Package operation is the controller's side of StackOperations. It binds each to one object, hands an object's oldest to
// its workflow, and shows in each one's status what the object's record says of it.
package operation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
)

// veleroRestoreLabel is on every object that Velero restores.
const veleroRestoreLabel = "velero.io/restore-name"

const anotherName = "To do it now, create it under another name."

// endReasons are those that a binding may have. Anyone can write one, and the API server refuses a status with a bad reason.
var endReasons = []string{
	holdfastv1.OperationDone, holdfastv1.OperationRefused, holdfastv1.OperationUnsupported, holdfastv1.OperationStackNotFound,
	holdfastv1.OperationFailed, holdfastv1.OperationCancelled, holdfastv1.OperationInterrupted, holdfastv1.OperationRestored,
}

// binding is the value of holdfastv1.BindingAnnotation. A backup may lack the status, and `kubectl replace` drops the
// annotation, so each stands in for the other.
type binding struct {
	// The key and the UID are the operation's own. They tell a copy under another name, and a restore, from the original.
	contract.OperationKey

	UID      types.UID `json:"uid"`
	StackUID types.UID `json:"stackUID,omitempty"`
	// Version is the first resource version that the controller saw, which orders the operations of one second.
	Version string `json:"version,omitempty"`
	// Ended is the reason with which the operation has ended.
	Ended string `json:"ended,omitempty"`
}

// standing is what has become of an operation, or is about to.
type standing struct {
	resource *holdfastv1.StackOperation
	asked    contract.StackOperation
	// stackUID is that of the object to which it is bound. It is empty if it has never had one.
	stackUID types.UID
	// version is as in a binding.
	version string
	// end is nil while the operation may still act.
	end *end
	// doubted says that the end rests on what the object lacks, which a cache that lags may be wrong about.
	doubted bool
}

type end struct {
	contract.OperationReport

	reason string
}

func endFor(reason, format string, args ...any) *end {
	return &end{reason: reason, OperationReport: contract.OperationReport{Message: fmt.Sprintf(format, args...)}}
}

func (e end) status() metav1.ConditionStatus {
	if e.reason == holdfastv1.OperationDone {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// judge finds an operation's standing. o is the object that has the name in its stackRef now, or nil.
func judge(resource *holdfastv1.StackOperation, o *object.Object) standing {
	s := standing{resource: resource, asked: kinds.OperationOf(resource)}
	var noted binding
	if json.Unmarshal([]byte(resource.Annotations[holdfastv1.BindingAnnotation]), &noted) != nil || noted.OperationKey != s.asked.Key() {
		noted = binding{}
	}
	s.stackUID, s.version = cmp.Or(resource.Status.StackUID, noted.StackUID), cmp.Or(noted.Version, resource.ResourceVersion)
	if s.end = s.earlierEnd(noted, o); s.end != nil {
		return s
	}
	if s.end = s.inability(); s.end != nil {
		return s
	}
	if s.end = s.wrongObject(o); s.end != nil {
		s.doubted = true
		return s
	}
	s.stackUID = o.Resource.GetUID()
	if o.Spec.Policy.Preview && !s.takenUpBy(o.Record) {
		s.end = endFor(holdfastv1.OperationRefused,
			"%s only previews, so nothing may change its stack. Take it out of that mode, and create the operation again.", o.Ref)
		s.doubted = true
	}
	return s
}

func (s standing) takenUpBy(record contract.Record) bool {
	return record.Operation != nil && record.Operation.OperationKey == s.asked.Key()
}

// earlierEnd finds an end in the status, the object's record or the annotation, and ends an operation from a backup.
func (s *standing) earlierEnd(noted binding, o *object.Object) *end {
	if s.resource.Ended() {
		return &end{reason: s.resource.Succeeded().Reason}
	}
	if o != nil {
		if ended := o.Record.EndOf(s.asked.Key()); ended != nil {
			if ended.Outcome != "" {
				s.stackUID = cmp.Or(s.stackUID, o.Resource.GetUID())
			}
			return s.recordedEnd(*ended)
		}
	}
	switch restored := noted.UID != "" && noted.UID != s.resource.UID || s.resource.Labels[veleroRestoreLabel] != ""; {
	case slices.Contains(endReasons, noted.Ended):
		return endFor(noted.Ended, "It had ended before its status was lost, and is not repeated. %s", anotherName)
	case restored, noted.Ended != "":
		return endFor(holdfastv1.OperationRestored, "It comes from a backup, and may have acted since that was made. %s", anotherName)
	}
	return nil
}

func (s standing) recordedEnd(ended contract.EndedOperation) *end {
	e := &end{OperationReport: ended.OperationReport, reason: holdfastv1.OperationFailed}
	switch {
	case ended.Outcome == "":
		return endFor(holdfastv1.OperationStackNotFound,
			"An operation of this name, action and addresses was not known to be meant for this object. %s", anotherName)
	case ended.Outcome == contract.Succeeded:
		e.reason = holdfastv1.OperationDone
	case ended.Outcome == contract.Cancelled:
		e.reason = holdfastv1.OperationCancelled
	case ended.Reason == contract.ReasonOperationRefused:
		e.reason = holdfastv1.OperationRefused
	case ended.Reason == contract.ReasonInterrupted:
		e.reason = holdfastv1.OperationInterrupted
	}
	if ended.UID != s.asked.UID || e.Message == "" {
		e.Message = "An operation of this name, action and addresses has ended already, so this one does nothing. " +
			anotherName + " " + e.Message
	}
	return e
}

// inability refuses what could never be done, whatever the object.
func (s standing) inability() *end {
	ref := s.resource.Spec.StackRef
	k, known := kinds.Named(string(ref.Kind))
	switch {
	case s.resource.Undecoded.Spec != "":
		return endFor(holdfastv1.OperationRefused, "%s.", s.resource.Undecoded.Spec)
	case s.asked.Action == "":
		return endFor(holdfastv1.OperationRefused, "The spec has none of replace, forget, targets, import, move and refresh.")
	case !known:
		return endFor(holdfastv1.OperationRefused, "spec.stackRef.kind: there is no kind %q.", ref.Kind)
	}
	if err := k.CheckAction(s.asked.Action); err != nil {
		return endFor(holdfastv1.OperationUnsupported, "Nothing was done, as %v", err)
	}
	return nil
}

// wrongObject ends an operation unless o is known to be the object that it was meant for.
func (s standing) wrongObject(o *object.Object) *end {
	ref := s.resource.Spec.StackRef
	meant, name := cmp.Or(s.stackUID, ref.UID), fmt.Sprintf("%s %s", ref.Kind, ref.Name)
	notFound := func(format string) *end { return endFor(holdfastv1.OperationStackNotFound, format, name) }
	switch {
	case o != nil && meant == o.Resource.GetUID():
		return nil
	case s.resource.Status.Run != "":
		return endFor(holdfastv1.OperationInterrupted, "The %s was deleted before the end of the run %s was seen.", name, s.resource.Status.Run)
	case s.stackUID != "":
		return notFound("The %s that it was for has been deleted.")
	case o == nil:
		return notFound("There is no %s in this namespace. The operation does not wait for one.")
	case ref.UID != "":
		return notFound("The %s has another UID than spec.stackRef.uid.")
	case s.resource.CreationTimestamp.Time.Before(o.CreatedAt()):
		return notFound("It is older than the %s, so it was meant for an earlier object of that name.")
	case !hasRun(o):
		return notFound("The %s has yet to end its first run, so the operation may have been meant for an earlier object of that name. " +
			"If it is for this one, create it under another name, with spec.stackRef.uid.")
	}
	return nil
}

// hasRun reports whether this very object has come to the end of an attempt at a run or a plan. A record from a backup
// has the runs of an earlier object.
func hasRun(o *object.Object) bool {
	r := o.Record
	own := func(run contract.Run) bool { return !run.EndedAt.Before(o.CreatedAt()) }
	s := r.Setback
	tried := s != nil && s.Operation != "" && s.Reason != contract.ReasonNoWorker && !s.Reason.AwaitsPod()
	return r.Reconciled != nil || r.LastPlan != nil || tried || slices.ContainsFunc(r.History, own)
}

// barredFrom reports whether the operation has ended without being known to be meant for the object.
func (s standing) barredFrom(o *object.Object) bool {
	if s.end == nil || s.end.reason == holdfastv1.OperationUnsupported {
		return false
	}
	return s.stackUID != o.Resource.GetUID() || s.end.reason == holdfastv1.OperationRestored
}

// binding is what the operation's annotation should say.
func (s standing) binding() string {
	noted := binding{OperationKey: s.asked.Key(), UID: s.resource.UID, StackUID: s.stackUID, Version: s.version}
	if s.end != nil {
		noted.Ended = s.end.reason
	}
	encoded, _ := json.Marshal(noted) // Strings always encode.
	return string(encoded)
}
