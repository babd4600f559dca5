package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// mountServiceAccount gives the run its service account as a pod has it. KUBECONFIG stays unset, since Pulumi's SDKs copy
// that variable into the state as an input of an explicit provider.
func mountServiceAccount(job *runnerapi.Job) error {
	account := job.ServiceAccount
	server, err := url.Parse(account.Server)
	if err != nil {
		return err
	}
	err = errors.Join(
		WriteToken(job, account.Token),
		os.WriteFile(filepath.Join(job.Paths.Account, corev1.ServiceAccountRootCAKey), account.CA, 0o600),
		os.WriteFile(filepath.Join(job.Paths.Account, corev1.ServiceAccountNamespaceKey), []byte(account.Namespace), 0o600),
	)
	if file := Kubeconfig(job); file != "" {
		// Providers read the kubeconfig in the home. A module may map its own over that, so the backend gets a second file.
		return errors.Join(err, writeKubeconfig(job, file), writeKubeconfig(job, filepath.Join(job.Paths.Home, ".kube", "config")))
	}
	return errors.Join(err,
		os.Setenv("KUBERNETES_SERVICE_HOST", server.Hostname()), os.Setenv("KUBERNETES_SERVICE_PORT", cmp.Or(server.Port(), "443")))
}

// Kubeconfig returns the file that stands in for a service account's usual path, if the job's layout lacks that path.
func Kubeconfig(job *runnerapi.Job) string {
	if job.ServiceAccount == nil || job.Paths.Account == layout.Account {
		return ""
	}
	return filepath.Join(job.Paths.Account, "kubeconfig")
}

// writeKubeconfig names the token's file rather than the token, so that clients notice when the token is replaced.
func writeKubeconfig(job *runnerapi.Job, file string) error {
	type named = map[string]any
	account := job.ServiceAccount
	kubeconfig, err := json.Marshal(named{
		"apiVersion": "v1", "kind": "Config", "current-context": "run",
		"clusters": []named{{"name": "run", "cluster": named{"server": account.Server, "certificate-authority-data": account.CA}}},
		"users":    []named{{"name": "run", "user": named{"tokenFile": tokenFile(job)}}},
		"contexts": []named{{"name": "run", "context": named{"cluster": "run", "user": "run", "namespace": account.Namespace}}},
	})
	return errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, kubeconfig, 0o600))
}

// WriteToken replaces the service account's token atomically, so that no reader sees half of a token.
func WriteToken(job *runnerapi.Job, token string) error {
	next := tokenFile(job) + ".next"
	return errors.Join(os.WriteFile(next, []byte(token), 0o600), os.Rename(next, tokenFile(job)))
}

func tokenFile(job *runnerapi.Job) string {
	return filepath.Join(job.Paths.Account, corev1.ServiceAccountTokenKey)
}
