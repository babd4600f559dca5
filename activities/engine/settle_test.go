package engine

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

func TestSettlingGoesOnPastAFailureButNotPastALock(t *testing.T) {
	failures := map[string]error{"a": errors.New("no such id"), "c": &LockedError{}}
	var tried []string
	err := SettleAll(t.Context(), []contract.Resolution{{Resource: "a"}, {Resource: "b"}, {Resource: "c"}, {Resource: "d"}}, func(_ context.Context, r contract.Resolution) error {
		tried = append(tried, r.Resource)
		return failures[r.Resource]
	})
	assert.Equal(t, []string{"a", "b", "c"}, tried)
	assert.ErrorContains(t, err, "a: no such id")
}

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
