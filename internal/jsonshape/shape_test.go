package jsonshape

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShapes(t *testing.T) {
	for text, want := range map[string]Shape{
		`"[{,"`:                          {},
		`[ ]`:                            {Depth: 1},
		`["\"[,", "\\", []]`:             {Depth: 2, Values: 3},
		`{"a": {"b": [1, {}]}, "]": ""}`: {Depth: 4, Values: 5},
	} {
		assert.Equal(t, want, Of([]byte(text)), text)
	}
}

func TestAListDecodesWithTheDeepestObjectInIt(t *testing.T) {
	deepest := strings.Repeat("[", 10_000) + `"]\""` + strings.Repeat("]", 10_000)
	brackets := strings.Repeat("[", 20_000)
	list := `{"items":[` + deepest + `,"` + brackets + `"]}`
	require.True(t, json.Valid([]byte(deepest)))
	require.False(t, json.Valid([]byte(list)))

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Path[1:])
		_, _ = io.WriteString(w, list)
	}))
	defer server.Close()
	get := func(contentType string) []byte {
		response, err := (&http.Client{Transport: CutResponses(server.Client().Transport)}).Get(server.URL + "/" + contentType)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return body
	}

	var decoded struct{ Items []json.RawMessage }
	require.NoError(t, json.Unmarshal(get("application/json;stream=watch"), &decoded))
	require.Len(t, decoded.Items, 2)
	assert.Error(t, Of(decoded.Items[0]).Check(), "what was cut must not pass for whole")
	assert.Equal(t, `"`+brackets+`"`, string(decoded.Items[1]))
	assert.Equal(t, list, string(get("application/vnd.kubernetes.protobuf")))
}
