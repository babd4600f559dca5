package harness

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
)

// RequireProvider begins a module that uses the local cloud.
const RequireProvider = `terraform {
  required_providers {
    localcloud = { source = "holdfast.dev/local/localcloud" }
  }
}
`

// Module is the same program as a main.tf.
func (things Things) Module() string {
	module := RequireProvider
	for _, name := range slices.Sorted(maps.Keys(things)) {
		value := strings.Replace(fmt.Sprint(things[name]), "${", "${localcloud_thing.", 1)
		module += fmt.Sprintf("resource \"localcloud_thing\" %[1]q {\n  name = %[1]q\n  value = %[2]q\n}\n", name, value)
		module += fmt.Sprintf("output %q { value = localcloud_thing.%s.value }\n", name, name)
	}
	return module
}

// NewTerraform is a Terraform of the source of the same name, which uses the world's cloud,
// applies every plan and is destroyed on deletion.
func (w *World) NewTerraform(name string, edits ...func(*terraformv1.TerraformSpec)) *terraformv1.Terraform {
	terraform := &terraformv1.Terraform{ObjectMeta: w.Meta(name), Spec: terraformv1.TerraformSpec{
		SourceRef:                  holdfastv1.SourceReference{Kind: "GitRepository", Name: name},
		Interval:                   "1h",
		RetryInterval:              "1s",
		ApprovePlan:                terraformv1.ApproveAuto,
		DestroyResourcesOnDeletion: true,
		RunnerPodTemplate:          w.RunnerEnv(),
	}}
	for _, edit := range edits {
		edit(&terraform.Spec)
	}
	return terraform
}

// RunnerEnv is a template that gives a run these variables, and the world's cloud.
func (w *World) RunnerEnv(variables ...corev1.EnvVar) *terraformv1.RunnerPodTemplate {
	endpoint := corev1.EnvVar{Name: "LOCALCLOUD_ENDPOINT", Value: w.Cloud.URL}
	return &terraformv1.RunnerPodTemplate{Spec: JSON(map[string]any{"env": append(variables, endpoint)})}
}

// SecretKey selects a key of a Secret.
func SecretKey(name, key string) *corev1.EnvVarSource {
	return &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: key,
	}}
}

// Terraform publishes a module and creates what NewTerraform describes.
func (w *World) Terraform(name, module string, edits ...func(*terraformv1.TerraformSpec)) {
	w.t.Helper()
	w.AllowRunner()
	if module != "" {
		w.Source(name, map[string]string{"main.tf": module})
	}
	require.NoError(w.t, w.Client.Create(w.t.Context(), w.NewTerraform(name, edits...)))
}

// GetTerraform reads a Terraform.
func (w *World) GetTerraform(name string) *terraformv1.Terraform {
	w.t.Helper()
	terraform := &terraformv1.Terraform{ObjectMeta: w.Meta(name)}
	require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(terraform), terraform))
	return terraform
}

// EditTerraform changes a Terraform's spec.
func (w *World) EditTerraform(name string, edit func(*terraformv1.TerraformSpec)) {
	w.t.Helper()
	terraform := &terraformv1.Terraform{ObjectMeta: w.Meta(name)}
	w.Put(terraform, func() { edit(&terraform.Spec) })
}

// AllowRunner makes the account that runs use, with the role that the example gives it.
func (w *World) AllowRunner() {
	w.t.Helper()
	manifests, err := os.ReadFile(filepath.Join(Root(), "examples", "terraform", "runner.yaml"))
	require.NoError(w.t, err)
	for manifest := range strings.SplitSeq(string(manifests), "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(w.t, yaml.Unmarshal([]byte(manifest), object))
		object.SetNamespace(w.Namespace)
		require.NoError(w.t, client.IgnoreAlreadyExists(w.Client.Create(w.t.Context(), object)))
	}
}

// UseS3 keeps a Terraform's state in a bucket, under its lock file.
func (w *World) UseS3(aws *Moto, bucket, key string) func(*terraformv1.TerraformSpec) {
	return func(spec *terraformv1.TerraformSpec) {
		w.UseMoto(aws)(spec)
		spec.BackendConfig = &terraformv1.BackendConfig{CustomConfiguration: aws.S3Backend(bucket, key)}
	}
}

// S3Backend is the block for a state in one of its buckets.
func (m *Moto) S3Backend(bucket, key string) string {
	return fmt.Sprintf(`backend "s3" {
  bucket = %q
  key = %q
  endpoints = { s3 = %q }
  use_path_style = true
  use_lockfile = true
  skip_credentials_validation = true
  skip_requesting_account_id = true
}`, bucket, key, m.URL)
}

// State reads a state that is kept in a Secret.
func (w *World) State(secret string) string {
	w.t.Helper()
	return string(gunzip(w.t, []byte(w.SecretData(secret)["tfstate"])))
}
