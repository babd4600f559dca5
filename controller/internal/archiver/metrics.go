package archiver

import (
	"github.com/prometheus/client_golang/prometheus"

	"holdfast.dev/holdfast/internal/archive"
)

var (
	entriesDesc = prometheus.NewDesc("holdfast_archive_outbox_entries", "Records and plans that wait for the archive.", nil, nil)
	bytesDesc   = prometheus.NewDesc("holdfast_archive_outbox_bytes", "The room that the archive's outbox takes in etcd.", nil, nil)
	oldestDesc  = prometheus.NewDesc("holdfast_archive_outbox_since_seconds",
		"When the oldest entry of the archive's outbox was made, in Unix time. It is absent while there is none.", nil, nil)
	droppedDesc = prometheus.NewDesc("holdfast_archive_dropped_total",
		"Entries of the outbox that will never reach the archive.", []string{"part"}, nil)
)

// Describe implements prometheus.Collector.
func (*Archiver) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{entriesDesc, bytesDesc, oldestDesc, droppedDesc} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector. A controller that is not the leader reports an empty outbox.
func (a *Archiver) Collect(out chan<- prometheus.Metric) {
	entries := a.backlog.oldestFirst()
	out <- prometheus.MustNewConstMetric(entriesDesc, prometheus.GaugeValue, float64(len(entries)))
	out <- prometheus.MustNewConstMetric(bytesDesc, prometheus.GaugeValue, float64(totalBytes(entries)))
	if len(entries) > 0 {
		out <- prometheus.MustNewConstMetric(oldestDesc, prometheus.GaugeValue, float64(entries[0].GetCreationTimestamp().Unix()))
	}
	for _, part := range []archive.Part{archive.RunPart, archive.AttemptPart, archive.PlanPart} {
		out <- prometheus.MustNewConstMetric(droppedDesc, prometheus.CounterValue, float64(a.backlog.droppedOf(part)), string(part))
	}
}
