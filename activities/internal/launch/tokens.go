package launch

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/activities/internal/apiretry"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// tokenLifetime is the shortest that Kubernetes grants.
const tokenLifetime = 10 * time.Minute

// tokens supplies a runner on the worker with the tokens of its service account, as the kubelet does for a pod.
type tokens struct {
	cluster  client.Client
	account  *corev1.ServiceAccount
	interval time.Duration
	log      logr.Logger
	// first goes into the job, with the first token.
	first runnerapi.ServiceAccount
}

func (l *Launcher) newTokens(ctx context.Context, account *corev1.ServiceAccount) (*tokens, error) {
	config := rest.CopyConfig(l.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, fmt.Errorf("reading the cluster's CA: %w", err)
	}
	t := &tokens{cluster: l.Cluster, account: account, interval: l.Policy.TokenRefresh, log: l.Log}
	token, err := t.mint(ctx)
	if err != nil {
		return nil, apiretry.TenantRefusal("get a token for the ServiceAccount", err)
	}
	t.first = runnerapi.ServiceAccount{Server: config.Host, CA: config.CAData, Namespace: account.Namespace, Token: token}
	return t, nil
}

func (t *tokens) mint(ctx context.Context) (string, error) {
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64(tokenLifetime / time.Second))
	err := t.cluster.SubResource("token").Create(ctx, t.account, request)
	return request.Status.Token, err
}

// refresh delivers new tokens until ctx ends. A failure waits for the next tick, as a token lasts for several.
func (t *tokens) refresh(ctx context.Context, deliver func(token string)) {
	ticker := time.NewTicker(t.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if token, err := t.mint(ctx); err == nil {
			deliver(token)
		} else if ctx.Err() == nil {
			t.log.Error(err, "Cannot refresh a run's token", "namespace", t.account.Namespace, "serviceAccount", t.account.Name)
		}
	}
}
