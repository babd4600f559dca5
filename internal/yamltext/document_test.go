package yamltext

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

var anyText = rapid.OneOf(
	rapid.String(),
	rapid.StringMatching(`^[ -~]{0,8}$`),
	rapid.StringMatching(`^[a \t\r\n"\\\x00\x7f\x{85}\x{a0}\x{2028}\x{2029}\x{feff}é🙂]{1,3}$`),
	rapid.Map(rapid.IntRange(126, 130), func(n int) string { return strings.Repeat("a ", n)[:n] }),
	rapid.Map(rapid.IntRange(63, 66), func(n int) string { return strings.Repeat("é", n) }),
)

func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.OneOf(anyText.AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.SampledFrom([]any{nil, true, false}))
	if depth == 0 {
		return scalar
	}
	inner := anyValue(depth - 1)
	return rapid.OneOf(rapid.MapOfN(anyText, inner, 0, 3).AsAny(), rapid.SliceOfN(inner, 0, 3).AsAny(), scalar)
}

// Release 0.1.0 had the library write Programs, and one changed byte would run every Stack of one.
func TestADocumentIsWhatTheLibraryWrites(t *testing.T) {
	values := rapid.SliceOfN(anyValue(6), 20, 20)
	rapid.Check(t, func(t *rapid.T) {
		for _, value := range values.Draw(t, "values") {
			text, err := json.Marshal(value)
			require.NoError(t, err)
			text = fmt.Appendf(nil, `{"z": %s, "a": [%[1]s]}`, text)
			node, err := Node(text)
			require.NoError(t, err)
			want, err := yaml.Marshal(node)
			require.NoError(t, err)

			got, err := FromJSON(text, len(want))
			require.NoError(t, err)
			require.Equal(t, string(want), string(got))
			_, err = FromJSON(text, len(want)-1)
			require.ErrorIs(t, err, ErrTooLarge)
		}
	})
}
