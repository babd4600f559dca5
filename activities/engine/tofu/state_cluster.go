package tofu

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"holdfast.dev/holdfast/internal/apistart"
)

func (e *tofuEngine) ownCluster() (*rest.Config, error) {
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
func (e *tofuEngine) otherCluster(env map[string]string) (*rest.Config, error) {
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
		Context: clientcmdapi.Context{
			Cluster:  setting("config_context_cluster", "KUBE_CTX_CLUSTER"),
			AuthInfo: setting("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
		},
		ClusterInfo: clientcmdapi.Cluster{
			Server: setting("host", "KUBE_HOST"), InsecureSkipTLSVerify: setting("insecure", "KUBE_INSECURE") == "true",
			CertificateAuthorityData: []byte(setting("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")),
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token: setting("token", "KUBE_TOKEN"), Username: setting("username", "KUBE_USER"), Password: setting("password", "KUBE_PASSWORD"),
			ClientCertificateData: []byte(setting("client_certificate", "KUBE_CLIENT_CERT_DATA")),
			ClientKeyData:         []byte(setting("client_key", "KUBE_CLIENT_KEY_DATA")),
			Exec:                  e.execPlugin(),
		},
	}).ClientConfig()
	if err == nil && config.ExecProvider != nil {
		// The CLI runs the plugin in its own environment, which has the object's credentials, so the same is done here.
		config.ExecProvider.Env = append(execEnv(env), config.ExecProvider.Env...)
	}
	return config, err
}

// execPlugin returns the backend's exec block, or nil.
func (e *tofuEngine) execPlugin() *clientcmdapi.ExecConfig {
	block := e.backend.fields("exec")
	if block["command"] == "" {
		return nil
	}
	plugin := &clientcmdapi.ExecConfig{
		APIVersion: block["api_version"], Command: block["command"], Env: execEnv(e.backend.fields("exec.env")),
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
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
