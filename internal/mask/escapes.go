package mask

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// escaping is a way of writing some characters as others.
type escaping struct {
	// starts are the bytes that a sequence can begin with. signs, if set, tell it from a cheaper escaping.
	starts [256]bool
	signs  []string
	cost   int
	// read decodes the sequence at the start of the text. Its length is zero if there is none.
	read func(text string) (decoded string, length int)
}

var backslashes = &escaping{starts: setOf(`\`), cost: 1, read: readBackslash}

var escapings = []*escaping{
	backslashes,
	{starts: setOf(`\$%`), signs: []string{"$${", "%%{"}, cost: layerCost, read: readHCL},
	{starts: setOf(`%`), cost: layerCost, read: readPercent},
	{starts: setOf(`&`), cost: layerCost, read: readEntity},
	{starts: setOf(`'`), cost: layerCost, read: readShellQuote},
}

// unwrap joins lines, without the indent or the border that an engine gives each.
var unwrap = &escaping{starts: setOf("\r\n"), read: func(text string) (string, int) {
	return "", len(text) - len(strings.TrimLeft(text, "\r\n\t │"))
}}

// squeeze drops blanks, since it is those that wrapping and trimming change.
var squeeze = &escaping{starts: setOf(" \t"), read: func(text string) (string, int) {
	return "", len(text) - len(strings.TrimLeft(text, " \t"))
}}

func readBackslash(text string) (string, int) {
	const surrogatePair = len(`\ud83d\udd11`)
	if len(text) > 1 && strings.IndexByte(`"'/`, text[1]) >= 0 {
		return text[1:2], 2
	}
	switch r, wide, rest, err := strconv.UnquoteChar(text, 0); {
	case err == nil && wide:
		return string(r), len(text) - len(rest)
	case err == nil:
		return string([]byte{byte(r)}), len(text) - len(rest)
	}
	var decoded string
	if strings.HasPrefix(text, `\u`) && len(text) >= surrogatePair && json.Unmarshal([]byte(`"`+text[:surrogatePair]+`"`), &decoded) == nil {
		return decoded, surrogatePair
	}
	return "", 0
}

func readHCL(text string) (string, int) {
	if text[0] == '\\' {
		return readBackslash(text)
	} else if strings.HasPrefix(text, "$${") || strings.HasPrefix(text, "%%{") {
		return text[1:3], 3
	}
	return "", 0
}

func readPercent(text string) (string, int) {
	if decoded, err := hex.DecodeString(text[1:min(3, len(text))]); err == nil && len(decoded) == 1 {
		return string(decoded), 3
	}
	return "", 0
}

func readEntity(text string) (string, int) {
	entity := text[:strings.IndexByte(text[:min(len(text), len("&#x10FFFF;"))], ';')+1]
	if decoded := html.UnescapeString(entity); decoded != entity && !strings.Contains(entity[1:], "&") {
		return decoded, len(entity)
	}
	return "", 0
}

func readShellQuote(text string) (string, int) {
	for _, sequence := range []string{`'\''`, `'"'"'`} {
		if strings.HasPrefix(text, sequence) {
			return "'", len(sequence)
		}
	}
	return "", 0
}

func (e *escaping) mayBeIn(text string) bool {
	return e.signs == nil || slices.ContainsFunc(e.signs, func(sign string) bool { return strings.Contains(text, sign) })
}

// view is a decoded text, and the way back from it.
type view struct {
	text  string
	edits []edit
}

type edit struct{ decoded, source span }

func (e *escaping) apply(text string) view {
	var out []byte
	var edits []edit
	copied := 0
	for i := 0; i < len(text); i++ {
		if !e.starts[text[i]] {
			continue
		}
		if decoded, length := e.read(text[i:]); length > 0 {
			out = append(append(out, text[copied:i]...), decoded...)
			edits = append(edits, edit{span{len(out) - len(decoded), len(out)}, span{i, i + length}})
			copied, i = i+length, i+length-1
		}
	}
	if edits == nil {
		return view{text: text}
	}
	return view{string(append(out, text[copied:]...)), edits}
}

// source returns what a part of the view was decoded from.
func (v view) source(s span) span { return span{v.origin(s.from).from, v.origin(s.to - 1).to} }

func (v view) origin(offset int) span {
	if i := sort.Search(len(v.edits), func(i int) bool { return v.edits[i].decoded.from > offset }); i > 0 {
		last := v.edits[i-1]
		if offset < last.decoded.to {
			return last.source
		}
		offset += last.source.to - last.decoded.to
	}
	return span{offset, offset + 1}
}
