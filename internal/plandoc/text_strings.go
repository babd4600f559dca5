package plandoc

import (
	"encoding/json"
	"strings"

	k8sjson "sigs.k8s.io/json"

	"holdfast.dev/holdfast/internal/mask"
)

// contextLines is how many unchanged lines of a string are shown on each side of a change.
const contextLines = 2

// isText reports whether the value is a string, of which at least a part may be shown.
func isText(v Value) bool { return v.Kind == String || v.Kind == Secret && v.Text != mask.Placeholder }

// structuredText writes strings that contain JSON by field, and those of several lines by line. It reports whether the
// entry was either.
func (p *page) structuredText(e entry) bool {
	before, after := decodeJSON(e.before.Text), decodeJSON(e.after.Text)
	decoded := entry{before: before, after: after, depth: e.depth, inJSON: true}
	// A change of nothing but the layout is visible only in the text.
	isJSON := !e.inJSON && decoded.sign() == e.sign() && decoded.changesWithin()
	switch {
	case isJSON && decoded.is(Object):
		p.block(e, "jsonencode({", "})", func(entry) { p.fields(decoded) })
	case isJSON && decoded.is(List):
		p.block(e, "jsonencode([", "])", func(entry) { p.items(decoded) })
	case hasLines(e.before.Text) || hasLines(e.after.Text):
		p.block(e, "<<EOT", "EOT", p.lines)
	default:
		return false
	}
	return true
}

// decodeJSON returns an absent value unless the text is a JSON object or list. It refuses a repeated key, behind which a
// change could hide.
func decodeJSON(text string) Value {
	if trimmed := strings.TrimSpace(text); !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") {
		return Value{}
	}
	var decoded any
	if repeated, err := k8sjson.UnmarshalStrict([]byte(text), &decoded, k8sjson.DisallowDuplicateFields); err != nil || len(repeated) > 0 {
		return Value{}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return Value{}
	}
	return FromJSON(decoded)
}

func hasLines(text string) bool { return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") }

// lines puts a bar before each line of a string, so that none can pass for an attribute or for the string's end.
func (p *page) lines(e entry) {
	endsLine := e.both(func(v Value) bool { return strings.HasSuffix(v.Text, "\n") })
	split := func(v Value) []string {
		if !e.has(v) {
			return nil
		}
		return strings.Split(strings.TrimSuffix(v.Text, when(endsLine, "\n")), "\n")
	}
	write := func(sign string, lines []string) {
		for _, line := range lines {
			p.row(e.depth+1, sign, "|", when(line != "", " "), line)
		}
	}
	before, after := split(e.before), split(e.after)
	stretches := align(before, after)
	for i, s := range stretches {
		lines := after[s.after.from:s.after.to]
		if !s.common {
			write("-", before[s.before.from:s.before.to])
			write("+", lines)
			continue
		}
		head, tail := min(i, 1)*contextLines, min(len(stretches)-1-i, 1)*contextLines
		if hidden := len(lines) - head - tail; hidden > 1 {
			write(" ", lines[:head])
			p.unchanged(e.depth+1, hidden, "line")
			lines = lines[head+hidden:]
		}
		write(" ", lines)
	}
}
