package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/kinds"
)

func TestEveryKindHasItsTranslator(t *testing.T) {
	var rows, translated []string
	for _, row := range kinds.All() {
		rows = append(rows, row.Name)
	}
	for _, k := range translators(options{}) {
		translated = append(translated, k.Name)
		assert.NotNil(t, k.Adapt(k.New()).Lifecycle(), k.Name)
		assert.NotNil(t, k.EventReasons, k.Name)
		assert.NotEmpty(t, k.EventSource, k.Name)
	}
	assert.ElementsMatch(t, rows, translated)
}
