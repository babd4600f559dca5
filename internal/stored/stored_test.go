package stored

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatIsWhollyUnderstoodDecodes(t *testing.T) {
	for text, want := range map[string]string{
		`{"inner":{"name":"a"}}`:                       "",
		`{"format":2,"inner":{"name":"a"}}`:            "",
		`{"format":3,"inner":{"name":"a"},"more":1}`:   "unknown format 3",
		`{"format":2,"inner":{"more":1,"name":"a"}}`:   `unknown field "inner.more"`,
		`{"Format":2,"inner":{"name":"a"}}`:            `unknown field "Format"`,
		`{"format":1,"format":2,"inner":{"name":"a"}}`: `duplicate field "format"`,
		`{"format":"2","inner":{"name":"a"}}`:          "cannot unmarshal",
	} {
		var value struct {
			Format int `json:"format"`
			Inner  struct {
				Name string `json:"name"`
			} `json:"inner"`
		}
		if err := DecodeVersioned([]byte(text), &value, &value.Format, 2); want == "" {
			assert.NoError(t, err, text)
		} else {
			assert.ErrorContains(t, err, want, text)
		}
		assert.Equal(t, "a", value.Inner.Name, text)
	}
	assert.Error(t, Decode([]byte(`{} {}`), &struct{}{}))
}
