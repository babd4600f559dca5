package harness

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/mirror"
)

// RealModule returns the files of a module in tests/real/testdata.
func (w *World) RealModule(name string) map[string]string {
	w.t.Helper()
	module, files := os.DirFS(filepath.Join(Root(), "tests", "real", "testdata", name)), map[string]string{}
	require.NoError(w.t, fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(module, path)
		files[path] = string(content)
		return err
	}))
	return files
}

// UseMirror has a Terraform take its providers from the mirror, and the local cloud's from the environment.
func (w *World) UseMirror(providers mirror.Mirror) func(*terraformv1.TerraformSpec) {
	w.t.Helper()
	withLocalCloud := slices.Concat(providers, mirror.Mirror{filepath.Join(w.Dir, "providers")})
	w.Secret("mirror", map[string]string{"mirror.tfrc": withLocalCloud.Config()})
	return func(spec *terraformv1.TerraformSpec) {
		spec.CliConfigSecretRef = &corev1.SecretReference{Name: "mirror"}
	}
}

// UseMoto gives a Terraform the variables that send an AWS SDK to moto.
func (w *World) UseMoto(aws *Moto) func(*terraformv1.TerraformSpec) {
	var variables []corev1.EnvVar
	for _, pair := range aws.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		variables = append(variables, corev1.EnvVar{Name: name, Value: value})
	}
	return func(spec *terraformv1.TerraformSpec) { spec.RunnerPodTemplate = w.RunnerEnv(variables...) }
}

// Provider is the block that keeps the real AWS provider to moto, together with Environ. The provider's S3 Control
// client puts the account before the endpoint's host, and without the proxy would look that name up.
func (m *Moto) Provider() string {
	return fmt.Sprintf(`provider "aws" {
  http_proxy              = %[1]q
  https_proxy             = %[1]q
  s3_use_path_style       = true
  skip_metadata_api_check = true
}
`, m.URL)
}

// Query calls an action of a service such as ec2, iam or rds, with parameters as name and value in turn, and returns the XML.
func (m *Moto) Query(service, action string, parameters ...string) string {
	m.t.Helper()
	form := url.Values{"Action": {action}}
	for pair := range slices.Chunk(parameters, 2) {
		form.Set(pair[0], pair[1])
	}
	return m.call(service, http.MethodPost, "", form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
}

// Get reads a path of a REST service such as lambda.
func (m *Moto) Get(service, path string) string {
	m.t.Helper()
	return m.call(service, http.MethodGet, path, "", http.Header{})
}
