package controller

import (
	"context"
	"maps"

	"github.com/fluxcd/pkg/runtime/events"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// recorder emits Kubernetes events and, if asked, passes them on to Flux.
type recorder struct {
	kubernetes map[string]record.EventRecorder
	flux       map[string]events.Recorder
	// outbox keeps a slow notification controller from holding up a report.
	outbox chan func()
}

func newRecorder(mgr manager.Manager, kinds map[string]kind.Kind, fluxAddr string) (*recorder, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// By default a stack that had been retrying would have its last events dropped as spam.
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: 100, QPS: 1}))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})

	const backlog = 1024
	r := &recorder{kubernetes: map[string]record.EventRecorder{}, flux: map[string]events.Recorder{}, outbox: make(chan func(), backlog)}
	sources := map[string]string{rollout.Kind: "holdfast"}
	for name, k := range kinds {
		sources[name] = k.EventSource
	}
	for name, source := range sources {
		r.kubernetes[name] = broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: source})
		if fluxAddr == "" {
			continue
		}
		if r.flux[name], err = events.NewRecorder(mgr.GetLogger(), fluxAddr, source, events.WithScheme(mgr.GetScheme())); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *recorder) emit(s *subject, event contract.Event) {
	var metadata map[string]string
	if fetched := s.record.Fetched; fetched != nil && fetched.Change.Revision != "" {
		metadata = map[string]string{s.kind.Group() + "/revision": fetched.Change.Revision}
	}
	for _, reason := range s.kind.EventReasons(event) {
		event.Reason = contract.Reason(reason)
		r.record(s.ref.Kind, s.object, metadata, event)
	}
}

func (r *recorder) record(kindName string, object runtime.Object, metadata map[string]string, event contract.Event) {
	eventType, reason := corev1.EventTypeNormal, string(event.Reason)
	event.Message = contract.Clip(event.Message, contract.MaxMessage)
	if event.Warning {
		eventType = corev1.EventTypeWarning
	}
	r.kubernetes[kindName].AnnotatedEventf(object, maps.Clone(metadata), eventType, reason, "%s", event.Message)

	flux, forwarded := r.flux[kindName]
	if !forwarded {
		return
	}
	object = object.DeepCopyObject()
	select {
	case r.outbox <- func() {
		flux.AnnotatedEventf(object, nil, maps.Clone(metadata), eventType, reason, "Reconcile", "%s", event.Message)
	}:
	default: // Kubernetes has the event, and Flux is too far behind for it to matter.
	}
}

// forward posts events to Flux until ctx ends.
func (r *recorder) forward(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case post := <-r.outbox:
			post()
		}
	}
}
