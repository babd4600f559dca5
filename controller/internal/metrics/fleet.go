// Package metrics has the controller's Prometheus metrics. Where they can be, they are read
// from the cache on each scrape, so that their series go with their objects.
package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/gc"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/internal/workflow"
)

// scrapeTimeout bounds the wait for a cache that has not started.
const scrapeTimeout = 5 * time.Second

var (
	statusDesc = prometheus.NewDesc("holdfast_status_since_seconds",
		"When the object's present phase and reason began, in Unix time.", []string{"kind", "namespace", "name", "phase", "reason"}, nil)
	interruptedDesc = prometheus.NewDesc("holdfast_interrupted_creates",
		"Resources that may exist in the cloud and not in the state.", []string{"kind", "namespace", "name"}, nil)
	orphansDesc   = prometheus.NewDesc("holdfast_orphan_records", "Orphan records.", nil, nil)
	temporalDesc  = prometheus.NewDesc("holdfast_temporal_up", "Whether Temporal answers.", nil, nil)
	snapshotsDesc = prometheus.NewDesc("holdfast_snapshot_bytes", "The room that all snapshots take in etcd.", nil, nil)
	budgetDesc    = prometheus.NewDesc("holdfast_snapshot_budget_bytes",
		"The size of all snapshots past which no more sources are retained.", nil, nil)
)

// Fleet collects the metrics of the objects, and of the installation as a whole.
type Fleet struct {
	kube.Clients
	Objects   *object.Store
	Workflows *workflow.Client
	Budget    *gc.Budget
}

// Describe implements prometheus.Collector.
func (*Fleet) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{statusDesc, interruptedDesc, orphansDesc, temporalDesc, snapshotsDesc, budgetDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector. It leaves out what a cache that has not started cannot tell.
func (f *Fleet) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value float64, labelValues ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labelValues...)
	}

	up := 1.0
	if f.Workflows.Outage() != nil {
		up = 0
	}
	gauge(temporalDesc, up)
	gauge(budgetDesc, float64(f.Budget.Limit))
	if used, known := f.Budget.Used(); known {
		gauge(snapshotsDesc, float64(used))
	}
	if records, err := orphan.List(ctx, f.Cache, f.Namespace); err == nil {
		gauge(orphansDesc, float64(len(records)))
	}
	all, _ := f.Objects.List(ctx, client.UnsafeDisableDeepCopy)
	for _, o := range all {
		if shown := o.Record.Status; !shown.Since.IsZero() {
			gauge(statusDesc, float64(shown.Since.Unix()), o.Ref.Kind, o.Ref.Namespace, o.Ref.Name, string(shown.Phase), string(shown.Reason))
		}
		if n := len(o.Record.Interrupted); n > 0 {
			gauge(interruptedDesc, float64(n), o.Ref.Kind, o.Ref.Namespace, o.Ref.Name)
		}
	}
}
