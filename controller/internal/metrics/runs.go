package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"holdfast.dev/holdfast/internal/contract"
)

// Runs measures the runs that have ended. Its summaries have no quantiles, which for each object would be too many
// series.
type Runs struct {
	duration, queueWait *prometheus.SummaryVec
}

// NewRuns returns Runs that are not yet registered.
func NewRuns() *Runs {
	return &Runs{
		duration: prometheus.NewSummaryVec(
			prometheus.SummaryOpts{Name: "holdfast_run_duration_seconds", Help: "How long runs took, by outcome."},
			[]string{"kind", "namespace", "name", "operation", "outcome"}),
		queueWait: prometheus.NewSummaryVec(
			prometheus.SummaryOpts{Name: "holdfast_run_queue_wait_seconds", Help: "How long runs waited for a worker."},
			[]string{"kind", "namespace", "name"}),
	}
}

// Observe counts a run that has ended.
func (r *Runs) Observe(ref contract.ObjectRef, run contract.Run) {
	if run.StartedAt.IsZero() {
		return // Another operator ran it.
	}
	r.duration.WithLabelValues(ref.Kind, ref.Namespace, ref.Name, string(run.Operation), string(run.Outcome)).
		Observe(run.EndedAt.Sub(run.StartedAt).Seconds())
	r.queueWait.WithLabelValues(ref.Kind, ref.Namespace, ref.Name).Observe(run.QueueWait.Seconds())
}

// Forget drops the series of an object that is gone.
func (r *Runs) Forget(ref contract.ObjectRef) {
	ofObject := prometheus.Labels{"kind": ref.Kind, "namespace": ref.Namespace, "name": ref.Name}
	r.duration.DeletePartialMatch(ofObject)
	r.queueWait.DeletePartialMatch(ofObject)
}

// Describe implements prometheus.Collector.
func (r *Runs) Describe(descs chan<- *prometheus.Desc) {
	r.duration.Describe(descs)
	r.queueWait.Describe(descs)
}

// Collect implements prometheus.Collector.
func (r *Runs) Collect(out chan<- prometheus.Metric) {
	r.duration.Collect(out)
	r.queueWait.Collect(out)
}
