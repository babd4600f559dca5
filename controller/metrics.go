package controller

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"holdfast.dev/holdfast/internal/contract"
)

var (
	statusDesc = prometheus.NewDesc("holdfast_status_since_seconds",
		"When the object's present phase and reason began, in Unix time.", []string{"kind", "namespace", "name", "phase", "reason"}, nil)
	interruptedDesc = prometheus.NewDesc("holdfast_interrupted_creates",
		"Resources that may exist in the cloud and not in the state.", []string{"kind", "namespace", "name"}, nil)
	orphansDesc   = prometheus.NewDesc("holdfast_orphan_records", "Orphan records.", nil, nil)
	temporalDesc  = prometheus.NewDesc("holdfast_temporal_up", "Whether Temporal answers.", nil, nil)
	snapshotsDesc = prometheus.NewDesc("holdfast_snapshot_bytes", "The room that all snapshots take in etcd.", nil, nil)
	budgetDesc    = prometheus.NewDesc("holdfast_snapshot_budget_bytes", "The size of all snapshots past which no more sources are retained.", nil, nil)
)

// metrics are read from the cache on each scrape where they can be, so that their
// series go with their objects. Those of runs are dropped by forget.
type metrics struct {
	c *controller
	// They have no quantiles or buckets, which per object would be too many series.
	duration, queueWait *prometheus.SummaryVec
}

func newMetrics(c *controller) (*metrics, error) {
	m := &metrics{
		c: c,
		duration: prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "holdfast_run_duration_seconds", Help: "How long runs took, by outcome."},
			[]string{"kind", "namespace", "name", "operation", "outcome"}),
		queueWait: prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "holdfast_run_queue_wait_seconds", Help: "How long runs waited for a worker."},
			[]string{"kind", "namespace", "name"}),
	}
	registry := ctrlmetrics.Registry
	return m, errors.Join(registry.Register(m), registry.Register(m.duration), registry.Register(m.queueWait))
}

func (m *metrics) observe(ref contract.ObjectRef, run contract.Run) {
	if run.StartedAt.IsZero() {
		return // Another operator ran it.
	}
	m.duration.WithLabelValues(ref.Kind, ref.Namespace, ref.Name, string(run.Operation), string(run.Outcome)).Observe(run.EndedAt.Sub(run.StartedAt).Seconds())
	m.queueWait.WithLabelValues(ref.Kind, ref.Namespace, ref.Name).Observe(run.QueueWait.Seconds())
}

func (m *metrics) forget(ref contract.ObjectRef) {
	labels := prometheus.Labels{"kind": ref.Kind, "namespace": ref.Namespace, "name": ref.Name}
	m.duration.DeletePartialMatch(labels)
	m.queueWait.DeletePartialMatch(labels)
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{statusDesc, interruptedDesc, orphansDesc, temporalDesc, snapshotsDesc, budgetDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector. It leaves out what a cache that has not started cannot tell.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}

	up := 1.0
	if m.c.link.down() {
		up = 0
	}
	gauge(temporalDesc, up)
	gauge(budgetDesc, float64(m.c.SnapshotBudgetBytes))
	if storage := m.c.storage; storage.counting.Load() {
		gauge(snapshotsDesc, float64(storage.tally.Bytes()))
	}
	if orphans, err := m.c.orphans(ctx, m.c.cache); err == nil {
		gauge(orphansDesc, float64(len(orphans)))
	}
	subjects, _ := m.c.list(ctx, client.UnsafeDisableDeepCopy)
	for _, s := range subjects {
		if status := s.record.Status; !status.Since.IsZero() {
			gauge(statusDesc, float64(status.Since.Unix()), s.ref.Kind, s.ref.Namespace, s.ref.Name, string(status.Phase), string(status.Reason))
		}
		if n := len(s.record.Interrupted); n > 0 {
			gauge(interruptedDesc, float64(n), s.ref.Kind, s.ref.Namespace, s.ref.Name)
		}
	}
}
