package tofu

import (
	"encoding/json"
	"fmt"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
)

// The CLI blanks sensitive values in a plan, but not in what a provider or a provisioner prints. The functions of this
// file find those values and add them to the masker.

// concealVariables masks the variables that are declared sensitive. It reads the module itself, since a plan that fails
// marks nothing.
func (e *tofuEngine) concealVariables() {
	module, _ := e.moduleFiles() // Finding the backend has reported any error.
	values := e.scope(module).Variables["var"].AsValueMap()
	for _, file := range module {
		parsed, _ := file.parse()
		for _, block := range blocksOf(parsed.Body, variableBlock) {
			attributes, _ := block.Body.JustAttributes()
			value, set := values[block.Labels[0]]
			if flag := attributes["sensitive"]; flag != nil && set {
				if is, _ := flag.Expr.Value(nil); is.RawEquals(cty.True) {
					encoded, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // A known value always encodes.
					e.concealJSON(block.Labels[0], encoded)
				}
			}
		}
	}
}

func (e *tofuEngine) concealJSON(name string, value json.RawMessage) {
	decoded, _ := engine.DecodeJSON(value) // Invalid JSON gives nil, which masks nothing.
	e.masker.AddMarked(name, decoded)
}

// concealMarked masks the sensitive parts of a value. marks has the shape of the value, with true for each such part.
func (e *tofuEngine) concealMarked(mode tfjson.ResourceMode, name string, marks, value any) {
	mask.Walk(marks, func(at mask.Path, mark any) (any, bool) {
		if mark == true {
			e.conceal(mode, append(mask.Path{name}, at...).Name(), at.In(value))
		}
		return mark, true
	})
}

// conceal masks one sensitive value. mode is empty for one that belongs to no resource or data source.
func (e *tofuEngine) conceal(mode tfjson.ResourceMode, name string, value any) {
	if mode == tfjson.ManagedResourceMode {
		e.masker.AddMarkedInResource(name, value)
	} else {
		e.masker.AddMarked(name, value)
	}
}

func (e *tofuEngine) concealPlan(p *plan) {
	change := func(mode tfjson.ResourceMode, name string, c *tfjson.Change) {
		e.concealMarked(mode, name, c.BeforeSensitive, c.Before)
		e.concealMarked(mode, name, c.AfterSensitive, c.After)
	}
	for _, r := range slices.Concat(p.whole.ResourceChanges, p.whole.ResourceDrift) {
		change(r.Mode, "", r.Change)
	}
	for name, c := range p.whole.OutputChanges {
		change("", name, c)
	}
	// This covers the data sources, which a plan has read and does not list as changes.
	for _, r := range p.priorResources() {
		marks, _ := engine.DecodeJSON(r.SensitiveValues) // There may be none.
		e.concealMarked(r.Mode, "", marks, r.AttributeValues)
	}
	for _, r := range p.resources {
		e.concealReplaced(r.Change.Before, r.Change.After)
	}
	for _, c := range p.outputs {
		e.concealReplaced(c.Before, c.After)
	}
}

// concealReplaced masks each value that a secret replaces, as it is most likely the same secret before a rotation.
func (e *tofuEngine) concealReplaced(before, after any) {
	mask.Walk(after, func(at mask.Path, node any) (any, bool) {
		now, _ := node.(string)
		if old, isText := at.In(before).(string); isText && old != now && e.masker.HoldsCredential(now) {
			oldFields, err := engine.DecodeJSON([]byte(old))
			newFields, _ := engine.DecodeJSON([]byte(now))
			if _, isNumber := oldFields.(json.Number); err != nil || isNumber || newFields == nil {
				e.masker.AddMarked("", old)
			} else {
				e.concealReplaced(oldFields, newFields) // A plan shows a text that is JSON field by field.
			}
		}
		return node, true
	})
}

// sensitivePath leads to a sensitive attribute of an instance in a state.
type sensitivePath []struct {
	// Value is an attribute's name, or an object that has an index as its value.
	Value any `json:"value"`
}

func (p sensitivePath) steps() (path mask.Path) {
	for _, step := range p {
		if index, is := step.Value.(map[string]any); is {
			step.Value = index["value"]
		}
		path = append(path, fmt.Sprint(step.Value))
	}
	return path
}

func (e *tofuEngine) concealState(s state) {
	for name, output := range s.Outputs {
		if output.Sensitive {
			e.concealJSON(name, output.Value)
		}
	}
	for _, resource := range s.Resources {
		for _, i := range resource.Instances {
			if len(i.Sensitive) == 0 {
				continue
			}
			values := i.values()
			for _, sensitive := range i.Sensitive {
				path := sensitive.steps()
				e.conceal(tfjson.ResourceMode(resource.Mode), path.Name(), path.In(values))
			}
		}
	}
}

// concealApplied masks the sensitive values that were unknown to the plan. It goes by the plan's marks, since not every
// CLI notes in the state what a provider's schema calls sensitive.
func (e *tofuEngine) concealApplied(p *plan, after state) {
	instances := after.instances()
	for _, r := range p.resources {
		e.concealMarked(r.Mode, "", r.Change.AfterSensitive, instances[r.Address].values())
	}
}

// values decodes the attributes. It unwraps those of a dynamic type, which the state stores as {"type": ..., "value":
// ...}.
func (i instance) values() any {
	encoded, _ := json.Marshal(i.Attributes) // They were decoded from JSON.
	decoded, _ := engine.DecodeJSON(encoded)
	return mask.Walk(decoded, func(at mask.Path, node any) (any, bool) {
		wrapper, _ := node.(map[string]any)
		if len(at) == 1 && len(wrapper) == 2 && wrapper["type"] != nil && wrapper["value"] != nil {
			return wrapper["value"], false
		}
		return node, len(at) == 0
	})
}
