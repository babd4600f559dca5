package mask

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"strings"
)

// base64Digits are those of both the standard and the URL alphabet.
const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"

// The text is decoded, and not the secrets encoded: no two encoders agree on what to escape, and
// one's output is often another's input. maxDecoding pays for two layers, or four of backslashes.
const (
	maxDecoding = 4
	layerCost   = 2
)

// findEncoded is find, also within the layers of encoding that the budget pays for.
func (x *index) findEncoded(wrapped string, least secrecy, budget int) []span {
	if len(wrapped) < minLength || len(x.entries) == 0 {
		return nil
	}
	joined := unwrap.apply(wrapped)
	text, found := joined.text, x.find(joined.text, least)
	for _, e := range escapings {
		if budget < e.cost || !e.mayBeIn(text) {
			continue
		}
		if decoded := e.apply(text); decoded.text != text {
			for _, s := range x.findEncoded(decoded.text, least, budget-e.cost) {
				found = append(found, decoded.source(s))
			}
		}
	}
	for _, r := range radixes {
		if budget < layerCost {
			break
		}
		for run := range r.starts(text) {
			for _, s := range x.findEncoded(r.decode(text[run.from:run.to]), least, budget-layerCost) {
				// Each digit that has a bit of the secret goes.
				found = append(found, span{run.from + s.from*8/r.bits, run.from + (s.to*8+r.bits-1)/r.bits})
			}
		}
	}
	for i := range found {
		found[i] = joined.source(found[i])
	}
	return found
}

// radix is an encoding of bytes as digits.
type radix struct {
	// bits is what a digit holds, and group how many digits make whole bytes.
	bits, group int
	isDigit     [256]bool
	decode      func(digits string) string
}

var fromURLAlphabet = strings.NewReplacer("-", "+", "_", "/")

var radixes = []*radix{
	{bits: 6, group: 4, isDigit: setOf(base64Digits), decode: func(digits string) string {
		if len(digits)%4 == 1 {
			digits = digits[:len(digits)-1]
		}
		decoded, _ := base64.RawStdEncoding.DecodeString(fromURLAlphabet.Replace(digits)) // They are all digits.
		return string(decoded)
	}},
	{bits: 4, group: 2, isDigit: setOf("0123456789abcdefABCDEF"), decode: func(digits string) string {
		decoded, _ := hex.DecodeString(digits[:len(digits)&^1]) // They are all digits.
		return string(decoded)
	}},
}

func setOf(characters string) (set [256]bool) {
	for i := range len(characters) {
		set[characters[i]] = true
	}
	return set
}

// starts yields each run of digits once for every alignment, as it may have a word stuck to its front.
func (r *radix) starts(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from, to := 0, 0; to <= len(text); to++ {
			if to < len(text) && r.isDigit[text[to]] {
				continue
			}
			for start := from; start < from+r.group && (to-start)*r.bits >= minLength*8; start++ {
				if !yield(span{start, to}) {
					return
				}
			}
			from = to + 1
		}
	}
}
