package yamltext

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestValuesSurvive(t *testing.T) {
	want := map[string]any{
		"texts": []any{"007", "1e3", "no", "null", "", " a\n\n", "\ta\r\n", "- x", "日本 🙂", "\u2028\u0085", "2001-01-01"},
		"large": 9007199254740993, "fraction": 0.5, "truth": true, "nothing": nil, "1": map[string]any{}, "none": []any{},
	}
	asJSON, err := json.Marshal(want)
	require.NoError(t, err)
	asYAML, err := FromJSON(asJSON, 1<<20)
	require.NoError(t, err)
	var got map[string]any
	require.NoError(t, yaml.Unmarshal(asYAML, &got))
	assert.Equal(t, want, got)
}

func TestADeepValueIsRefused(t *testing.T) {
	_, err := Node([]byte(strings.Repeat("[", 101) + strings.Repeat("]", 101)))
	require.ErrorContains(t, err, "nested more than 100 levels deep")
}
