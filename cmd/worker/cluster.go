package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"holdfast.dev/holdfast/internal/apistart"
)

// newClusterClient needs no discovery, so it works from the first moment that the API does.
func newClusterClient(accountDir string, log logr.Logger) (client.Client, *rest.Config, error) {
	cfg, err := clusterConfig(accountDir)
	if err != nil {
		return nil, nil, err
	}
	if err := apistart.ConfirmRefusals(cfg, log); err != nil {
		return nil, nil, err
	}
	cfg.Timeout = 30 * time.Second
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Secret", "Pod", "ServiceAccount"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"Node", "Namespace"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	cluster, err := client.New(cfg, client.Options{Mapper: mapper})
	return cluster, cfg, err
}

// clusterConfig is a pod's usual one, but with the account in another folder if that is given: the usual one is the runs'.
func clusterConfig(accountDir string) (*rest.Config, error) {
	if accountDir == "" {
		return config.GetConfig()
	}
	return &rest.Config{
		Host:            "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")),
		BearerTokenFile: filepath.Join(accountDir, corev1.ServiceAccountTokenKey),
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(accountDir, corev1.ServiceAccountRootCAKey)},
		QPS:             -1, // The API server's own priority and fairness limit it.
	}, nil
}

func namespaceUID(cluster client.Reader) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		var namespace corev1.Namespace
		err := cluster.Get(ctx, client.ObjectKey{Name: name}, &namespace)
		return string(namespace.UID), client.IgnoreNotFound(err)
	}
}
