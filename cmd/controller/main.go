// Command controller watches objects, signals their workflows and writes their status.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller"
	"holdfast.dev/holdfast/deploy"
	"holdfast.dev/holdfast/internal/apistart"
	"holdfast.dev/holdfast/internal/jsonshape"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/outbound"
	"holdfast.dev/holdfast/internal/temporalconn"
)

func main() {
	if err := run(parseFlags()); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	log := logger.NewLogger(o.log)
	logger.SetLogger(log)
	log.Info("Starting", "version", deploy.Version())
	ctx := signals.SetupSignalHandler()
	if err := outbound.ExemptCluster(); err != nil {
		return err
	}

	if err := controller.BypassProxy(o.Options); err != nil {
		return fmt.Errorf("--events-addr: %w", err)
	}
	if err := o.openArchive(log); err != nil {
		return err
	}
	mgr, err := newManager(o, log)
	if err != nil {
		return fmt.Errorf("connecting to Kubernetes: %w", err)
	}
	if o.Temporal, err = temporalconn.New(log.WithName("temporal")); err != nil {
		return err
	}
	defer o.Temporal.Close()

	o.Kinds = translators(o)
	if err := controller.Setup(ctx, mgr, o.Options); err != nil {
		return err
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(o options, log logr.Logger) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		corev1.AddToScheme, apiextensionsv1.AddToScheme, coordinationv1.AddToScheme, holdfastv1.AddToScheme, kinds.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	cfg, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	// Otherwise the API server's warning about the name of a replaced operator's finalizer would be logged for every object.
	cfg.WarningHandlerWithContext = rest.NoWarnings{}
	cfg.Wrap(jsonshape.CutResponses)
	if err := apistart.ConfirmRefusals(cfg, log); err != nil {
		return nil, err
	}
	return manager.New(cfg, manager.Options{
		Scheme:                 scheme,
		MapperProvider:         controller.NewMapper,
		HealthProbeBindAddress: o.healthAddr,
		Metrics:                metricsserver.Options{BindAddress: o.metricsAddr},
		Cache:                  controller.CacheOptions(o.Namespace, o.WatchNamespaces),

		LeaderElection:                o.leaderElect,
		LeaderElectionID:              "holdfast-controller",
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}
