package tofu

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"

	"holdfast.dev/holdfast/internal/apistart"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// stateSecret is the Secret in which the Kubernetes backend keeps the job's state.
type stateSecret struct {
	secrets         corev1client.SecretInterface
	namespace, name string
	labels          labels.Set
	// account is the run's service account, if that is who reaches the Secret.
	account string
}

func (e *Engine) stateSecret() (*stateSecret, error) {
	env, settings := e.job.Environment(), e.backend.settings
	workspace, suffix := e.options.Workspace, settings["secret_suffix"]
	s := &stateSecret{
		namespace: cmp.Or(settings["namespace"], env["KUBE_NAMESPACE"], "default"), name: tofuopts.StateSecret(workspace, suffix),
		labels: labels.Merge(tofuopts.StateLabels(workspace, suffix), e.backend.labels()),
	}
	connect := func() (*rest.Config, error) { return e.otherCluster(env) }
	if e.backend.inCluster(env) {
		s.account, connect = e.job.Inputs.Placement.ServiceAccount, e.ownCluster
	}
	config, err := connect()
	if err != nil {
		return nil, s.unreachable(err)
	}
	config.Timeout = time.Minute
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, s.unreachable(err)
	}
	s.secrets = core.Secrets(s.namespace)
	return s, nil
}

func (e *Engine) ownCluster() (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if e.job.Kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", e.job.Kubeconfig)
	}
	if err != nil {
		return nil, errors.New("it has no service account")
	}
	return config, apistart.ConfirmRefusals(config, logr.Discard())
}

// otherCluster connects as the backend's settings, or the variables that stand in for them, say.
func (e *Engine) otherCluster(env map[string]string) (*rest.Config, error) {
	setting := func(name, variable string) string { return cmp.Or(e.backend.settings[name], env[variable]) }
	rules := &clientcmd.ClientConfigLoadingRules{}
	for _, file := range e.backend.kubeconfigs(env) {
		if inHome, is := strings.CutPrefix(file, "~/"); is {
			file = filepath.Join(env["HOME"], inHome)
		} else if !filepath.IsAbs(file) {
			file = filepath.Join(e.job.Dir, file)
		}
		rules.Precedence = append(rules.Precedence, file)
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{
		CurrentContext: setting("config_context", "KUBE_CTX"),
		Context:        clientcmdapi.Context{Cluster: setting("config_context_cluster", "KUBE_CTX_CLUSTER"), AuthInfo: setting("config_context_auth_info", "KUBE_CTX_AUTH_INFO")},
		ClusterInfo: clientcmdapi.Cluster{
			Server: setting("host", "KUBE_HOST"), InsecureSkipTLSVerify: setting("insecure", "KUBE_INSECURE") == "true",
			CertificateAuthorityData: []byte(setting("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")),
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token: setting("token", "KUBE_TOKEN"), Username: setting("username", "KUBE_USER"), Password: setting("password", "KUBE_PASSWORD"),
			ClientCertificateData: []byte(setting("client_certificate", "KUBE_CLIENT_CERT_DATA")), ClientKeyData: []byte(setting("client_key", "KUBE_CLIENT_KEY_DATA")),
			Exec: e.execPlugin(),
		},
	}).ClientConfig()
	if err == nil && config.ExecProvider != nil {
		// The CLI would run it in its own environment, which has the object's credentials.
		config.ExecProvider.Env = append(execEnv(env), config.ExecProvider.Env...)
	}
	return config, err
}

// execPlugin is the backend's exec block, or nil.
func (e *Engine) execPlugin() *clientcmdapi.ExecConfig {
	block := e.backend.fields("exec")
	if block["command"] == "" {
		return nil
	}
	plugin := &clientcmdapi.ExecConfig{
		APIVersion: block["api_version"], Command: block["command"], Env: execEnv(e.backend.fields("exec.env")), InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}
	if strings.Contains(plugin.Command, "/") && !filepath.IsAbs(plugin.Command) {
		plugin.Command = filepath.Join(e.job.Dir, plugin.Command)
	}
	_ = json.Unmarshal([]byte(block["args"]), &plugin.Args) // There may be none.
	return plugin
}

func execEnv(env map[string]string) (variables []clientcmdapi.ExecEnvVar) {
	for name, value := range env {
		variables = append(variables, clientcmdapi.ExecEnvVar{Name: name, Value: value})
	}
	return variables
}

func (s *stateSecret) unreachable(why error) error {
	cure := "Check the backend's credentials."
	if s.account != "" {
		cure = fmt.Sprintf("Give the ServiceAccount %s the Role in docs/terraform.md.", s.account)
	}
	return contract.Problemf(contract.ReasonStateForbidden, "The run cannot reach its state, the Secret %s/%s: %v. %s", s.namespace, s.name, why, cure)
}

func (s *stateSecret) explain(what string, err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return s.unreachable(err)
	}
	return failed(tofuopts.InitFailed, what, err)
}

// secretHoldsState asks whether the Kubernetes backend's Secret exists, and has anything under the state's key.
func (e *Engine) secretHoldsState(ctx context.Context) (bool, error) {
	s, err := e.stateSecret()
	if err != nil {
		return false, err
	}
	secret, err := s.secrets.Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, s.explain("Cannot read the state", err)
	}
	// The version is the second field, so the first part of a large state has it.
	if zip, err := gzip.NewReader(bytes.NewReader(secret.Data["tfstate"])); err == nil {
		start, _ := io.ReadAll(io.LimitReader(zip, 256))
		if found := writerVersion.FindSubmatch(start); found != nil {
			e.storedVersion = string(found[1])
		}
	}
	return len(secret.Data["tfstate"]) > 0, nil
}

var writerVersion = regexp.MustCompile(`"terraform_version":\s*"([^"]+)"`)

// labelState gives the state's Secret, and the further parts of a large one, the labels that the
// backend is set to. Terraform reads a state by its labels and writes it by its name, so its init
// would replace one that lacks any of them with an empty one.
//
// An object that applies nothing may share the state, and must not relabel it under its owner's
// run. It finds the state by the backend's own labels alone, with the values that they have.
func (e *Engine) labelState(ctx context.Context) error {
	s, err := e.stateSecret()
	if err != nil {
		return err
	}
	for part, name := 1, s.name; err == nil; part, name = part+1, fmt.Sprintf("%s-part-%d", s.name, part) {
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
			secret, err := s.secrets.Get(ctx, name, metav1.GetOptions{})
			if err == nil && part == 1 && e.options.Mode != "" {
				e.adoptLabels(s, secret.Labels)
			}
			if err != nil || s.labels.AsSelectorPreValidated().Matches(labels.Set(secret.Labels)) {
				return err
			}
			secret.Labels = labels.Merge(secret.Labels, s.labels)
			_, err = s.secrets.Update(ctx, secret, metav1.UpdateOptions{})
			return err
		})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return s.explain("Cannot label the state", err)
}

func (e *Engine) adoptLabels(s *stateSecret, owners map[string]string) {
	s.labels, e.ownersLabels = tofuopts.StateLabels(e.options.Workspace, e.backend.settings["secret_suffix"]), map[string]cty.Value{}
	for name, standard := range s.labels {
		s.labels[name] = cmp.Or(owners[name], standard)
		e.ownersLabels[name] = cty.StringVal(s.labels[name])
	}
}
