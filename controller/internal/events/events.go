// Package events emits Kubernetes events and, if asked, passes them on to Flux's notification controller.
package events

import (
	"context"
	"fmt"
	"maps"

	fluxevents "github.com/fluxcd/pkg/runtime/events"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	eventrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// fluxBacklog is how many events may wait for Flux before further ones are dropped.
const fluxBacklog = 1024

// Emitter emits events. Its methods never block and never fail, so an event may be lost.
type Emitter interface {
	Emit(o *object.Object, e contract.Event)
	EmitForRollout(stackRollout *holdfastv1.StackRollout, e contract.Event)
	EmitForStrategy(strategy *holdfastv1.RolloutStrategy, e contract.Event)
	EmitForOperation(operation *holdfastv1.StackOperation, e contract.Event)
}

// Recorder emits each kind's events under the name of the operator that Holdfast replaces for that kind.
type Recorder struct {
	kubernetes map[string]eventrecord.EventRecorder
	flux       map[string]fluxevents.Recorder
	// outbox keeps a slow notification controller from delaying a report.
	outbox chan func()
}

// NewRecorder returns a Recorder for the kinds, and for Holdfast's own. fluxAddr may be empty.
func NewRecorder(mgr manager.Manager, served []kind.Kind, fluxAddr string) (*Recorder, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// With the default limits, a stack that had been retrying would have its last events dropped as spam.
	broadcaster := eventrecord.NewBroadcaster(eventrecord.WithCorrelatorOptions(eventrecord.CorrelatorOptions{BurstSize: 100, QPS: 1}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})

	r := &Recorder{
		kubernetes: map[string]eventrecord.EventRecorder{}, flux: map[string]fluxevents.Recorder{}, outbox: make(chan func(), fluxBacklog),
	}
	components := map[string]string{rollout.Kind: "holdfast", contract.StrategyKind: "holdfast", contract.OperationKind: "holdfast"}
	for _, k := range served {
		components[k.Name] = k.EventSource
	}
	for name, component := range components {
		r.kubernetes[name] = broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: component})
		if fluxAddr == "" {
			continue
		}
		r.flux[name], err = fluxevents.NewRecorder(mgr.GetLogger(), fluxAddr, component, fluxevents.WithScheme(mgr.GetScheme()))
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Emit emits an event under each reason that the users of the object's kind expect for it.
func (r *Recorder) Emit(o *object.Object, e contract.Event) {
	var metadata map[string]string
	if fetched := o.Record.Fetched; fetched != nil && fetched.Change.Revision != "" {
		metadata = map[string]string{o.Kind.Group() + "/revision": fetched.Change.Revision}
	}
	for _, reason := range o.Kind.EventReasons(e) {
		e.Reason = contract.Reason(reason)
		r.emit(o.Ref.Kind, o.Resource, metadata, e)
	}
}

// EmitForRollout emits an event of a StackRollout.
func (r *Recorder) EmitForRollout(stackRollout *holdfastv1.StackRollout, e contract.Event) {
	r.emit(rollout.Kind, stackRollout, nil, e)
}

// EmitForStrategy emits an event of a RolloutStrategy.
func (r *Recorder) EmitForStrategy(strategy *holdfastv1.RolloutStrategy, e contract.Event) {
	r.emit(contract.StrategyKind, strategy, nil, e)
}

// EmitForOperation emits an event of a StackOperation.
func (r *Recorder) EmitForOperation(operation *holdfastv1.StackOperation, e contract.Event) {
	r.emit(contract.OperationKind, operation, nil, e)
}

func (r *Recorder) emit(kindName string, resource runtime.Object, metadata map[string]string, e contract.Event) {
	reason, message := string(e.Reason), contract.Clip(e.Message, contract.MaxMessage)
	eventType := corev1.EventTypeNormal
	if e.Warning {
		eventType = corev1.EventTypeWarning
	}
	r.kubernetes[kindName].AnnotatedEventf(resource, maps.Clone(metadata), eventType, reason, "%s", message)

	flux, forwarded := r.flux[kindName]
	if !forwarded {
		return
	}
	resource = resource.DeepCopyObject()
	post := func() {
		flux.AnnotatedEventf(resource, nil, maps.Clone(metadata), eventType, reason, "Reconcile", "%s", message)
	}
	select {
	case r.outbox <- post:
	default: // Kubernetes has the event, and Flux is too far behind for it to matter.
	}
}

// Start implements manager.Runnable. It posts events to Flux until ctx ends.
func (r *Recorder) Start(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case post := <-r.outbox:
			post()
		}
	}
}

// Warning is a Warning event with a formatted message.
func Warning(reason contract.Reason, format string, args ...any) contract.Event {
	return contract.Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)}
}
