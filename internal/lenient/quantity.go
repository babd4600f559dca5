package lenient

import (
	"bytes"
	"errors"
	"regexp"
)

var errSlowQuantity = errors.New("the quantity has too many digits, or too large an exponent")

// slowQuantity matches the start of a quantity that takes long to parse or to compare. For
// 1e-999999999, the parser works out a number of a billion digits.
var slowQuantity = regexp.MustCompile(`^[+-]?([0-9.]{65}|[0-9.]*[eE][+-]?0*[1-9][0-9]{3})`)

// mayHoldSlowQuantity looks at every string of the JSON. Numbers are harmless, as the API server holds them in 64 bits.
func mayHoldSlowQuantity(text []byte) bool {
	for part := range bytes.SplitSeq(text, []byte(`"`)) {
		const shortest = len("e1000")
		if part = bytes.TrimSpace(part); len(part) >= shortest && slowQuantity.Match(part) {
			return true
		}
	}
	return false
}
