package mask

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// minLength spares values such as "1" and "on", whose masking would garble all
	// text and give them away by the gaps.
	minLength = 4
	// minLoose is the length from which a secret is found whatever blanks are within it. A shorter one might be the ends of two words.
	minLoose = 8
)

// span is a part of a text, by its offsets.
type span struct{ from, to int }

// index finds many strings in one pass, by Rabin and Karp's method, and takes another at any time. An
// Aho-Corasick automaton would be built anew for each, and take gigabytes for the 16 MiB that inputs may have.
type index struct {
	// sizes lists the lengths of the strings that have a given start.
	sizes   map[[minLength]byte][]size
	entries map[fingerprint]entry
	// longest is the length of the longest string.
	longest int
}

type size struct {
	length int
	// power is base to the power of length.
	power uint64
}

// fingerprint stands for a string. Two that collide could only make more be hidden.
type fingerprint struct {
	length int
	hash   uint64
}

type entry struct {
	secrecy secrecy
	// maxSpan is how long it may be with its blanks.
	maxSpan int
}

var base = rand.Uint64() | 1

func (x *index) add(secret string, level secrecy) {
	secret = strings.TrimSpace(secret)
	bare := squeeze.apply(unwrap.apply(secret).text).text
	if level == nowhere || len(bare) < minLength || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(bare)) {
		return
	}
	if x.entries == nil {
		x.sizes, x.entries = map[[minLength]byte][]size{}, map[fingerprint]entry{}
	}
	x.longest = max(x.longest, len(secret))
	key, s := fingerprint{length: len(bare)}, size{length: len(bare), power: 1}
	for i := range len(bare) {
		key.hash, s.power = key.hash*base+uint64(bare[i]), s.power*base
	}
	if start := startOf(bare); !slices.Contains(x.sizes[start], s) {
		x.sizes[start] = append(x.sizes[start], s)
	}
	maxSpan, old := math.MaxInt, x.entries[key]
	if len(bare) < minLoose {
		maxSpan = len(secret)
	}
	x.entries[key] = entry{max(level, old.secrecy), max(maxSpan, old.maxSpan)}
}

func startOf(text string) [minLength]byte { return [minLength]byte{text[0], text[1], text[2], text[3]} }

// find returns where the text has a string of at least the given secrecy.
func (x *index) find(text string, least secrecy) (found []span) {
	bare := squeeze.apply(text)
	var hashes []uint64
	for i := 0; i+minLength <= len(bare.text); i++ {
		for _, s := range x.sizes[startOf(bare.text[i:])] {
			if i+s.length > len(bare.text) {
				continue
			}
			if hashes == nil {
				hashes = prefixHashes(bare.text)
			}
			e := x.entries[fingerprint{s.length, hashes[i+s.length] - hashes[i]*s.power}]
			if e.secrecy < least {
				continue
			}
			switch at, last := bare.source(span{i, i + s.length}), len(found)-1; {
			case at.to-at.from > e.maxSpan:
			case last >= 0 && at.from <= found[last].to:
				found[last].to = max(found[last].to, at.to)
			default:
				found = append(found, at)
			}
		}
	}
	return found
}

func prefixHashes(text string) []uint64 {
	hashes := make([]uint64, len(text)+1)
	for i := range len(text) {
		hashes[i+1] = hashes[i]*base + uint64(text[i])
	}
	return hashes
}
