package engine

import (
	"context"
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
