package tofu

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// renderValues fills in the templates in the keys and strings of a JSON document. Each is rendered on its own, so no input
// can change the structure around it. inputs are named by an alias, a slash and a key.
func renderValues(document json.RawMessage, inputs map[string]string) (any, error) {
	values, err := engine.DecodeJSON(document)
	renderer := valueRenderer{exact: typedInputs(inputs, exactNumber), floats: typedInputs(inputs, floatNumber)}
	values = mask.Walk(values, func(_ mask.Path, node any) (any, bool) {
		var failure error
		switch written := node.(type) {
		case string:
			node, failure = renderer.text(written)
		case map[string]any:
			node, failure = renderer.keys(written)
		}
		err = cmp.Or(err, failure)
		return node, err == nil
	})
	return values, err
}

// valueRenderer has the inputs by alias and key, with their numbers in two forms.
type valueRenderer struct {
	exact, floats map[string]map[string]any
}

// blemish matches what a template prints for a missing value, or for one that does not suit its format.
var blemish = regexp.MustCompile(`<no value>|<nil>|%!\w\(`)

// text renders one string. If that goes wrong, the template may be written for tofu-controller, where a missing key is
// false and every number is a float. It is then rendered that way too, which counts unless it leaves a blemish.
func (r valueRenderer) text(pattern string) (string, error) {
	rendered, err := render("values", pattern, r.exact, "missingkey=error")
	if err == nil && !blemish.MatchString(rendered) {
		return rendered, nil
	}
	// Sprig is left out, as there. Its functions would turn a mistyped key into an empty string.
	var lenient strings.Builder
	parsed, parseErr := template.New("values").Delims("${{", "}}").Funcs(strictPrinters).Parse(pattern)
	if parseErr == nil && parsed.Execute(&lenient, r.floats) == nil && !blemish.MatchString(lenient.String()) {
		return lenient.String(), nil
	}
	return rendered, err
}

// strictPrinters replace the built-in functions that make text of their arguments. Those would print a missing value in a
// form that blemish may not know, as urlquery does.
var strictPrinters = template.FuncMap{
	"print": strictly(fmt.Sprint), "println": strictly(fmt.Sprintln),
	"html": strictly(template.HTMLEscaper), "js": strictly(template.JSEscaper), "urlquery": strictly(template.URLQueryEscaper),
	"printf": func(format string, args ...any) (string, error) {
		return strictly(func(args ...any) string { return fmt.Sprintf(format, args...) })(args...)
	},
}

func strictly(printer func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		if slices.Contains(args, nil) {
			return "", errors.New("a value is missing")
		}
		return printer(args...), nil
	}
}

// keys renders the keys of an object, and refuses to let one replace another.
func (r valueRenderer) keys(object map[string]any) (map[string]any, error) {
	rendered, patterns := map[string]any{}, map[string]string{}
	for _, pattern := range slices.Sorted(maps.Keys(object)) {
		key, err := r.text(pattern)
		if err != nil {
			return nil, err
		}
		if earlier, taken := patterns[key]; taken {
			return nil, fmt.Errorf("the keys %q and %q come to the same", earlier, pattern)
		}
		rendered[key], patterns[key] = object[pattern], pattern
	}
	return rendered, nil
}

// typedInputs groups keys by alias, and decodes those that are outputs of a type other than string.
func typedInputs(flat map[string]string, convert func(json.Number) any) map[string]map[string]any {
	inputs := map[string]map[string]any{}
	for name, text := range flat {
		if strings.HasSuffix(name, snapshot.TypeSuffix) {
			continue
		}
		slash := strings.LastIndexByte(name, '/')
		alias, key := name[:slash], name[slash+1:]
		if inputs[alias] == nil {
			inputs[alias] = map[string]any{}
		}
		inputs[alias][key] = text
		_, typed := flat[name+snapshot.TypeSuffix]
		if value, err := engine.DecodeJSON([]byte(text)); typed && err == nil {
			inputs[alias][key] = mask.Walk(value, func(_ mask.Path, node any) (any, bool) {
				if number, is := node.(json.Number); is {
					return convert(number), false
				}
				return node, true
			})
		}
	}
	return inputs
}

func floatNumber(number json.Number) any {
	float, _ := number.Float64() // One that is out of range becomes infinite.
	return float
}

// exactNumber is floatNumber, except for a number that a float would print otherwise, such as 1e+06 for 1000000.
func exactNumber(number json.Number) any {
	if float := floatNumber(number); fmt.Sprint(float) == number.String() {
		return float
	}
	return number
}
