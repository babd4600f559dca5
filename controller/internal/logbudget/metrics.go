package logbudget

import "github.com/prometheus/client_golang/prometheus"

var (
	bytesDesc  = prometheus.NewDesc("holdfast_log_bytes", "The room that runs' logs take in etcd.", nil, nil)
	chunksDesc = prometheus.NewDesc("holdfast_log_chunks", "The RunLog objects that have runs' logs.", nil, nil)
	budgetDesc = prometheus.NewDesc("holdfast_log_budget_bytes", "The size of all logs past which the oldest are deleted.", nil, nil)
)

func newDeletedCounter() *prometheus.CounterVec {
	deleted := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "holdfast_log_chunks_deleted_total", Help: "The RunLog objects that the controller has deleted, by cause.",
	}, []string{"cause"})
	// A rate over a series that begins with its first deletion would miss that deletion.
	for _, why := range []cause{replaced, superseded, expired, overBudget, failureOverBudget, unowned} {
		deleted.WithLabelValues(string(why))
	}
	return deleted
}

// Describe implements prometheus.Collector.
func (k *Keeper) Describe(descs chan<- *prometheus.Desc) {
	descs <- bytesDesc
	descs <- chunksDesc
	descs <- budgetDesc
	k.deleted.Describe(descs)
}

// Collect implements prometheus.Collector. Only the leader knows the totals.
func (k *Keeper) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(budgetDesc, prometheus.GaugeValue, float64(k.limit))
	if k.counted.Load() {
		chunks, bytes := k.inventory.totals()
		out <- prometheus.MustNewConstMetric(bytesDesc, prometheus.GaugeValue, float64(bytes))
		out <- prometheus.MustNewConstMetric(chunksDesc, prometheus.GaugeValue, float64(chunks))
	}
	k.deleted.Collect(out)
}
