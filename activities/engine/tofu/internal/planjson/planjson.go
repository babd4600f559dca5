// Package planjson masks the JSON of a plan, for those who read it outside the run.
package planjson

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-json/sanitize"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
)

// minKey is the length of the shortest map key that is masked. A short secret may well equal the name of an attribute.
const minKey = 8

var (
	quoted = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)
	// valueFields are the parts of a JSON plan that contain values. The rest is its structure, which policies match on.
	valueFields = []string{
		"before", "after", "after_unknown", "before_sensitive", "after_sensitive", "values", "sensitive_values",
		"value", "constant_value", "default", "index", "importing", "problems", "instance_key", "before_identity", "after_identity",
		"identity", "config_values", "generated_config",
	}
	// addressFields contain the keys of instances, in quotes, which may be secrets.
	addressFields = []string{"address", "previous_address", "module_address", "resource", "to_display", "module"}
)

// Masked returns the plan as JSON, without the values that the CLI calls sensitive and without the inputs' secrets.
func Masked(p *tfjson.Plan, masker *mask.Masker) (json.RawMessage, error) {
	// The sanitizer would miss sensitive values in these fields, such as a data source's.
	shown := *p
	shown.PriorState, shown.ResourceDrift, shown.DeferredChanges = nil, nil, nil
	shown.PlannedValues = new(*cmp.Or(shown.PlannedValues, &tfjson.StateValues{}))
	shown.PlannedValues.RootModule = cmp.Or(shown.PlannedValues.RootModule, &tfjson.StateModule{}) // The sanitizer needs one.
	sanitized, err := sanitize.SanitizePlanWithValue(&shown, mask.Placeholder)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(sanitized)
	if err != nil {
		return nil, err
	}
	decoded, _ := engine.DecodeJSON(encoded) // It was just encoded.
	return json.Marshal(mask.Walk(decoded, func(at mask.Path, part any) (any, bool) { return hideValue(masker, at, part), true }))
}

// hideValue masks one node of a JSON plan.
func hideValue(masker *mask.Masker, at mask.Path, part any) any {
	inValue := slices.ContainsFunc(at, func(field string) bool { return slices.Contains(valueFields, field) })
	isSecret := func(text string) bool { return inValue && masker.Hide(text) == mask.Placeholder }
	switch node := part.(type) {
	case string:
		if inValue {
			part = masker.Hide(node)
		} else if slices.Contains(addressFields, at.Name()) {
			part = quoted.ReplaceAllStringFunc(node, masker.Hide)
		}
	case json.Number:
		if isSecret(node.String()) {
			part = mask.Placeholder
		}
	case map[string]any:
		hidden := map[string]any{}
		for key, child := range node {
			if len(key) >= minKey && isSecret(key) {
				key = mask.Placeholder
			}
			hidden[key] = child
		}
		part = hidden
	}
	return part
}
