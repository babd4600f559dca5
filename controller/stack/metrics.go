package stack

import (
	"context"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
)

var (
	stacksActive      = prometheus.NewDesc("stacks_active", "Stacks.", nil, nil)
	programsActive    = prometheus.NewDesc("programs_active", "Programs.", nil, nil)
	stacksFailing     = prometheus.NewDesc("stacks_failing", "Whether the Stack's last run failed.", []string{"namespace", "name"}, nil)
	stacksReconciling = prometheus.NewDesc("stacks_reconciling", "Whether the Stack is reconciling.", []string{"namespace", "name"}, nil)
)

// gauges collects the metrics that the Pulumi Kubernetes Operator had. It reads them from the cache on each scrape.
type gauges struct {
	cache client.Reader
}

func (gauges) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{stacksActive, programsActive, stacksFailing, stacksReconciling} {
		descs <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var stacks pulumiv1.StackList
	var programs pulumiv1.ProgramList
	if g.cache.List(ctx, &stacks, client.UnsafeDisableDeepCopy) != nil || g.cache.List(ctx, &programs, client.UnsafeDisableDeepCopy) != nil {
		return // The cache has not started.
	}
	out <- prometheus.MustNewConstMetric(stacksActive, prometheus.GaugeValue, float64(len(stacks.Items)))
	out <- prometheus.MustNewConstMetric(programsActive, prometheus.GaugeValue, float64(len(programs.Items)))

	for i := range stacks.Items {
		stack := &stacks.Items[i]
		flag := func(desc *prometheus.Desc, set bool) {
			value := 0.0
			if set {
				value = 1
			}
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, stack.Namespace, stack.Name)
		}
		flag(stacksFailing, stack.Status.LastUpdate != nil && stack.Status.LastUpdate.State == pulumiv1.UpdateFailed)
		flag(stacksReconciling, meta.IsStatusConditionTrue(stack.Status.Conditions, fluxmeta.ReconcilingCondition))
	}
}
