package activities

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestAPodHasTheVariablesOfAWholeSecretTwice(t *testing.T) {
	main := testPod(t, `{"spec": {"containers": [{"name": "pulumi", "envFrom": [{"prefix": "DB_", "secretRef": {"name": "all"}}, {"configMapRef": {"name": "plain"}}]}]}}`).Spec.Containers[0]
	assert.Equal(t, []corev1.EnvFromSource{{Prefix: "HOLDFAST_FROM_SECRET_DB_", SecretRef: main.EnvFrom[0].SecretRef}}, main.EnvFrom[2:])
	assert.False(t, lacksSecretCopies(main))
}
