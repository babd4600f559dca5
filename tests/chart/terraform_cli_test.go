package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
)

func TestAPoolChoosesItsTerraformCLIOrInheritsIt(t *testing.T) {
	manifests := render(t, trial, "--set=worker.terraformCLI=Terraform,pools.same.namespaces={a}",
		"--set=pools.tofu.namespaces={a},pools.tofu.terraformCLI=OpenTofu,pools.any.namespaces={a},pools.any.terraformCLI=")
	deployments := objects[appsv1.Deployment](t, manifests, "Deployment")
	for suffix, want := range map[string]string{
		"": "--terraform-cli=Terraform", "-same": "--terraform-cli=Terraform", "-tofu": "--terraform-cli=OpenTofu", "-any": "",
	} {
		args := deployments["holdfast-worker"+suffix].Spec.Template.Spec.Containers[0].Args
		args = slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "--terraform-cli") })
		assert.Equal(t, want, strings.Join(args, " "), suffix)
	}

	output, err := helm(t, "template", "holdfast", trial, "--set=worker.terraformCLI=tofu")
	assert.Error(t, err)
	assert.Contains(t, output, "/worker/terraformCLI")
}
