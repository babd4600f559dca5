package terraform

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/snapshot"
)

// inputsWithEnv translates a variable that follows the variable TEAM, and returns its binding too.
func inputsWithEnv(t *testing.T, value string, from ...corev1.EnvFromSource) (*snapshot.Inputs, snapshot.Binding) {
	pod, err := json.Marshal(runnerPod{EnvFrom: from, Env: []corev1.EnvVar{{Name: "TEAM", Value: "net"}, {Name: "IT", Value: value}}})
	require.NoError(t, err)
	object := &terraformv1.Terraform{}
	object.Spec.RunnerPodTemplate = &terraformv1.RunnerPodTemplate{Spec: &apiextensionsv1.JSON{Raw: pod}}
	inputs := adapter{object}.Spec().Inputs
	return &inputs, inputs.Env[len(inputs.Env)-1]
}

func TestAVariableReachesTheCLIAsWritten(t *testing.T) {
	for _, value := range []string{"ca$$h", "$(TEAM)-db", "$$(TEAM)", "$(UNSET) $(TEAM)", "$(UNSET)", "pa$word"} {
		inputs, _ := inputsWithEnv(t, value)
		assert.Equal(t, value, inputs.Environment()["IT"])
	}

	inputs, _ := inputsWithEnv(t, "$(REGION)", corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{}})
	inputs.Env[0].Values = map[string]string{"REGION": "east"}
	assert.Equal(t, "$(REGION)", inputs.Environment()["IT"])
}

func TestAVariableKeepsTheDigestThatItHadWhenItWasExpanded(t *testing.T) {
	for _, value := range []string{"pa$word", "$(UNSET)", "ca$$h", "$(TEAM)"} {
		_, binding := inputsWithEnv(t, value)
		assert.True(t, binding.Expand, value)
	}
	_, binding := inputsWithEnv(t, "$(cat token)", corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{}})
	assert.True(t, binding.Expand)
}
