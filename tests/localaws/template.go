package localaws

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"holdfast.dev/holdfast/tests/localcloud"
)

// ThingType is the one type of resource. A new Name replaces it.
const ThingType = "Local::Cloud::Thing"

// template is JSON, in whose values "${x}" stands for a parameter and "${x.value}" for a resource's value.
type template struct {
	Parameters map[string]struct{ Default *string }
	Resources  map[string]struct{ Properties struct{ Name, Value string } }
	Outputs    map[string]struct{ Value string }
}

// version is a template with all its values worked out.
type version struct {
	// order has each resource after those that it refers to.
	order         []string
	things        map[string]localcloud.Thing
	outputs, tags map[string]string
}

func evaluate(body string, parameters, tags map[string]string) (version, error) {
	var t template
	if err := json.Unmarshal([]byte(body), &t); err != nil {
		return version{}, invalid("Template format error: %v", err)
	}
	parameters, err := t.bind(parameters)
	if err != nil {
		return version{}, err
	}
	v := version{things: map[string]localcloud.Thing{}, outputs: map[string]string{}, tags: tags}
	var expand func(string) string
	resolve := func(name string) string {
		if _, known := v.things[name]; !known {
			properties := t.Resources[name].Properties
			v.things[name] = localcloud.Thing{Name: properties.Name, Value: expand(properties.Value)}
			v.order = append(v.order, name)
		}
		return fmt.Sprint(v.things[name].Value)
	}
	expand = func(text string) string {
		return os.Expand(text, func(reference string) string {
			if name, isResource := strings.CutSuffix(reference, ".value"); isResource {
				return resolve(name)
			}
			return parameters[reference]
		})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Resources)) {
		resolve(name)
	}
	for name, output := range t.Outputs {
		v.outputs[name] = expand(output.Value)
	}
	return v, nil
}

// bind gives each declared parameter its value. Like AWS, it refuses one that the template
// does not declare, and one that has neither a value nor a default.
func (t template) bind(given map[string]string) (map[string]string, error) {
	var undeclared, unset []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := t.Parameters[name]; !declared {
			undeclared = append(undeclared, name)
		}
	}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		if value, set := given[name]; set {
			values[name] = value
		} else if fallback := t.Parameters[name].Default; fallback != nil {
			values[name] = *fallback
		} else {
			unset = append(unset, name)
		}
	}
	switch {
	case undeclared != nil:
		return nil, invalid("Parameters: [%s] do not exist in the template", strings.Join(undeclared, ", "))
	case unset != nil:
		return nil, invalid("Parameters: [%s] must have values", strings.Join(unset, ", "))
	}
	return values, nil
}
