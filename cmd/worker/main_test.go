package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/kinds"
)

func TestThereIsAnEngineForEachKind(t *testing.T) {
	assert.Len(t, engines, len(kinds.All()))
}
