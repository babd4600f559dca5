package kind

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestDecodeAllowsPatchDirectivesAndNoOtherUnknownField(t *testing.T) {
	for raw, valid := range map[string]bool{
		`{"containers": [{"name": "a", "$patch": "delete"}]}`: true,
		`{"containers": [{"name": "a", "patch": "delete"}]}`:  false,
	} {
		var s Spec
		Decode(&s, "spec.pod", []byte(raw), &corev1.PodSpec{})
		assert.Equal(t, valid, s.Problem == nil, raw)
	}
}
