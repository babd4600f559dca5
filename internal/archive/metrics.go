package archive

import "github.com/prometheus/client_golang/prometheus"

// Metric is the gauge of the store's Health, for the controller and the workers alike.
func (s *Store) Metric() prometheus.Collector {
	options := prometheus.GaugeOpts{Name: "holdfast_archive_up", Help: "Whether this process's last write to the archive succeeded."}
	return prometheus.NewGaugeFunc(options, func() float64 {
		if s.Health().Failing() {
			return 0
		}
		return 1
	})
}
