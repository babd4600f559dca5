package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"holdfast.dev/holdfast/internal/layout"
)

// Identity is the service account that a run has in the cluster.
type Identity struct {
	Server    string `json:"server"`
	CA        []byte `json:"ca,omitempty"`
	Namespace string `json:"namespace"`
	Token     string `json:"token"`
}

func (j *Job) tokenFile() string {
	return filepath.Join(j.Paths.Account, corev1.ServiceAccountTokenKey)
}

// assumeIdentity gives the run its account as a pod has it. KUBECONFIG stays unset, since
// Pulumi's SDKs copy it into the state as an input of an explicit provider.
func (j *Job) assumeIdentity() error {
	if j.Identity == nil {
		return nil
	}
	server, err := url.Parse(j.Identity.Server)
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error {
		return os.WriteFile(filepath.Join(j.Paths.Account, name), content, 0o600)
	}
	err = errors.Join(
		j.writeToken(j.Identity.Token), write(corev1.ServiceAccountRootCAKey, j.Identity.CA), write(corev1.ServiceAccountNamespaceKey, []byte(j.Identity.Namespace)))
	if file := j.kubeconfig(); file != "" {
		// The one in the home is for providers. A module may map its own over that, and its backend must still have the other.
		return errors.Join(err, j.writeKubeconfig(file), j.writeKubeconfig(filepath.Join(j.Paths.Home, ".kube", "config")))
	}
	return errors.Join(err, os.Setenv("KUBERNETES_SERVICE_HOST", server.Hostname()), os.Setenv("KUBERNETES_SERVICE_PORT", cmp.Or(server.Port(), "443")))
}

// kubeconfig is the file that stands in for the account's usual path, where the layout lacks that.
func (j *Job) kubeconfig() string {
	if j.Identity == nil || j.Paths.Account == layout.Account {
		return ""
	}
	return filepath.Join(j.Paths.Account, "kubeconfig")
}

// writeKubeconfig names the token's file, which clients read again as it is replaced.
func (j *Job) writeKubeconfig(file string) error {
	type named = map[string]any
	kubeconfig, err := json.Marshal(named{
		"apiVersion": "v1", "kind": "Config", "current-context": "run",
		"clusters": []named{{"name": "run", "cluster": named{"server": j.Identity.Server, "certificate-authority-data": j.Identity.CA}}},
		"users":    []named{{"name": "run", "user": named{"tokenFile": j.tokenFile()}}},
		"contexts": []named{{"name": "run", "context": named{"cluster": "run", "user": "run", "namespace": j.Identity.Namespace}}},
	})
	return errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, kubeconfig, 0o600))
}

// writeToken replaces the token at a stroke, so that no reader sees half of one.
func (j *Job) writeToken(token string) error {
	next := j.tokenFile() + ".next"
	return errors.Join(os.WriteFile(next, []byte(token), 0o600), os.Rename(next, j.tokenFile()))
}
