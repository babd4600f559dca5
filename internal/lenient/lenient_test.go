package lenient

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type Shared struct {
	Record json.RawMessage `json:"record"`
}

type widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Before string           `json:"before"`
		Sizes  map[string]int32 `json:"sizes"`
		After  []string         `json:"after"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Shared     `json:",inline"`
	} `json:"status"`
}

func TestAllThatFitsIsKept(t *testing.T) {
	const record = `{"z":9007199254740993,"a":1.0}`
	var w widget
	faults, err := Object([]byte(`{"kind": "Widget", "metadata": {"name": "a"},
		"spec": {"before": "x", "sizes": {"a": 3000000000, "b": 2, "c": "3"}, "after": ["y"]},
		"status": {"conditions": [{"type": "Ready", "lastTransitionTime": "now"}], "record": `+record+`}}`), &w)
	require.NoError(t, err)
	assert.Equal(t, "spec.sizes.a cannot be read: the number 3000000000 does not fit the type int32", faults.Spec)
	assert.Contains(t, faults.Status, "status.conditions[0].lastTransitionTime cannot be read")

	assert.Equal(t, []string{"Widget", "a", "x", "y", "Ready"}, []string{w.Kind, w.Name, w.Spec.Before, w.Spec.After[0], w.Status.Conditions[0].Type})
	assert.EqualValues(t, 2, w.Spec.Sizes["b"])
	assert.Equal(t, record, string(w.Status.Record))
	assert.False(t, w.Status.Conditions[0].LastTransitionTime.IsZero(), "the status could not be written back")
}

func TestAFaultIsShort(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	err := Decode("times", []byte(`{"`+long+`": "`+long+`"}`), new(map[string]metav1.Time))
	require.Error(t, err)
	assert.Less(t, len(err.Error()), 400)
}

func TestASlowQuantityIsNeverParsed(t *testing.T) {
	for _, slow := range []string{"1e-999999999", "\u00a0 1E+0999999999", ".1e-1000", strings.Repeat("9", 1000)} {
		var container corev1.Container
		err := Decode("container", []byte(`{"image": "`+slow+`", "resources": {"limits": {"cpu": "`+slow+`", "memory": "1e9"}}}`), &container)
		require.EqualError(t, err, "container.resources.limits.cpu cannot be read: "+errSlowQuantity.Error())
		assert.Equal(t, slow, container.Image, "only a quantity is held to that")
		assert.True(t, container.Resources.Limits.Memory().Equal(resource.MustParse("1G")))
	}
}
