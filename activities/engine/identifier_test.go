package engine

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAResourceIsKnownByMoreThanItsName(t *testing.T) {
	for attributes, identifier := range map[string]string{
		`{"arn": "arn:aws:iam::1:role/app"}`:    "arn:aws:iam::1:role/app",
		`{"metadata": {"uid": "u-1"}}`:          "u-1",
		`{"metadata": [{"uid": "u-1"}]}`:        "u-1",
		`{"arn": {"ciphertext": "x"}}`:          "role app",
		`{"arn": null, "metadata": {"a": "b"}}`: "role app",
		`{"metadata": {"uid": "[secret]"}}`:     "role app",
	} {
		var decoded map[string]json.RawMessage
		assert.NoError(t, json.Unmarshal([]byte(attributes), &decoded))
		assert.Equal(t, identifier, CloudIdentifier("role", "app", decoded), attributes)
	}
}
