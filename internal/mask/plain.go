package mask

import (
	"regexp"
	"strings"
	"unicode"
)

// escapeSequence matches only complete CSI and OSC sequences. A full terminal parser also swallows the text after a
// stray ESC, which would leave the rest of a secret unrecognised, and so shown.
var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\))`)

// Plain drops terminal escapes, control characters other than newline and tab,
// and the characters that reorder text.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), ""))
}
