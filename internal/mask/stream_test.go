package mask

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNoCutInAStreamShowsAnyOfASecret(t *testing.T) {
	masker := New("ZZZZYYYYXXXXWWWW")
	for _, text := range []string{
		"a ZZZZYYYYXXXXWWWW b", "a ZZZZYYYY\n│ XXXXWWWW b", "a WlpaWllZWVlYWFhYV1dXVw b", "a ZZZZYYYY\x00XXXXWWWW b", "a ://:QQQQ@ b",
	} {
		assert.Equal(t, masker.Clean(text), masker.CleanPart("", text, ""))
		for cut := range len(text) {
			shown := masker.CleanPart("", text[:cut], text[cut:]) + masker.CleanPart(text[:cut], text[cut:], "")
			assert.Regexp(t, `^a [:/@]* b$`, strings.ReplaceAll(shown, Placeholder, ""), "%q at %d", text, cut)
		}
	}
}
