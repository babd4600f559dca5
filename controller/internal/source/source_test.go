package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpellingsOfARefAreOneStream(t *testing.T) {
	stream := func(ref string) string { return Spec{Git: &Git{URL: "https://git.invalid/infra", Ref: ref}}.Stream() }
	assert.Equal(t, stream("main"), stream("refs/heads/main"))
	assert.Equal(t, stream("v1"), stream("refs/tags/v1"))
	assert.NotEqual(t, stream("main"), stream("refs/heads/next"))
}
