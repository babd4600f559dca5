package yamltext

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrTooLarge is the error for a document whose YAML would be over the limit.
var ErrTooLarge = errors.New("the YAML is too large")

// FromJSON converts a document, whose keys do not repeat, to at most limit bytes. They are those that the YAML
// library makes of its Node, and digests depend on that. The library itself would take about 3 KB for each value.
func FromJSON(text []byte, limit int) ([]byte, error) {
	decoder, err := newDecoder(text)
	if err != nil {
		return nil, err
	}
	value, err := readTree(decoder)
	if err != nil {
		return nil, err
	}
	d := document{limit: limit}
	d.value(value, 0, true)
	d.write("\n")
	return d.text, d.err
}

// document is YAML in the making. It keeps the first error, and writes nothing after that.
type document struct {
	text []byte
	// column is the length of the last line.
	column, limit int
	err           error
}

// value goes on from the last line. A block is indented as given, and starts on that line only if it may.
func (d *document) value(value any, indent int, sameLine bool) {
	list, _ := value.([]any)
	object, _ := value.(entries)
	if len(list)+len(object) == 0 {
		if d.column > 0 {
			d.write(" ")
		}
		d.scalar(value)
		return
	}
	for i, item := range list {
		d.indent(indent, sameLine && i == 0)
		d.write("-")
		d.value(item, indent+2, true)
	}
	for i, e := range object {
		const step, longestSimpleKey = 4, 128
		d.indent(indent, sameLine && i == 0)
		explicit := len(e.key) > longestSimpleKey || strings.ContainsAny(e.key, "\r\n\u0085\u2028\u2029")
		if explicit {
			d.write("? ")
			d.quote(e.key)
			d.indent(indent, false)
		} else {
			d.quote(e.key)
		}
		d.write(":")
		d.value(e.value, (indent/step+1)*step, explicit)
	}
}

func (d *document) scalar(value any) {
	switch v := value.(type) {
	case string:
		d.quote(v)
	case []any:
		d.write("[]")
	case entries:
		d.write("{}")
	case nil:
		d.write("null")
	default:
		d.write(fmt.Sprint(v))
	}
}

// quote leaves all escaping to the library.
func (d *document) quote(text string) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		d.write(`"` + text + `"`)
		return
	}
	quoted, err := yaml.Marshal(String(text))
	if d.write(string(bytes.TrimSuffix(quoted, []byte("\n")))); d.err == nil {
		d.err = err
	}
}

func (d *document) indent(column int, sameLine bool) {
	if !sameLine {
		d.write("\n")
		d.column = 0
	}
	d.write(strings.Repeat(" ", column-d.column))
}

func (d *document) write(text string) {
	if d.column += len(text); d.err == nil && len(d.text)+len(text) > d.limit {
		d.text, d.err = nil, ErrTooLarge
	}
	if d.err == nil {
		d.text = append(d.text, text...)
	}
}
