package steps

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
)

// What the CLI puts in an event in the place of a secret of the config, of a credential of its own, and of an asset's text.
const (
	blankedSecret     = "[secret]"
	blankedCredential = "[credential]"
	elidedText        = "<contents elided>"
)

// IsBlanked reports whether the text of an event's property, in JSON, may differ from what the state has.
func IsBlanked(text string) bool {
	marks := []string{sig.Key, blankedSecret, blankedCredential}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// decodeProperties converts the properties of an event. Nil is absent.
func decodeProperties(encoded json.RawMessage) plandoc.Value {
	decoded, err := engine.DecodeJSON(encoded)
	if err != nil {
		return plandoc.Value{}
	}
	return interpret(plandoc.FromJSON(decoded))
}

// interpret turns, in place, Pulumi's signs for unknown and secret values into those kinds.
func interpret(v plandoc.Value) plandoc.Value {
	signature := v.Fields[sig.Key].Text
	switch {
	case signature == sig.Secret:
		return plandoc.Value{Kind: plandoc.Secret, Text: mask.Placeholder}
	case sig.IsUnknown(v.Text):
		return plandoc.Value{Kind: plandoc.Unknown}
	case strings.Contains(v.Text, blankedSecret), strings.Contains(v.Text, blankedCredential):
		return plandoc.Value{Kind: plandoc.Secret, Text: strings.ReplaceAll(v.Text, blankedCredential, mask.Placeholder)}
	case signature == sig.AssetSig && v.Fields["text"].Text == elidedText:
		delete(v.Fields, "text") // Its hash stands for it.
	case signature == sig.ResourceReference && v.Fields["id"].Equal(plandoc.Value{Kind: plandoc.String}):
		v.Fields["id"] = plandoc.Value{Kind: plandoc.Unknown}
	}
	delete(v.Fields, sig.Key)
	for i, item := range v.Items {
		v.Items[i] = interpret(item)
	}
	for key, field := range v.Fields {
		v.Fields[key] = interpret(field)
	}
	return v
}

// withoutInternals removes, in place, the properties that Pulumi and the providers add for their own use. Further down, a
// key such as __init__.py is the user's, and only the bridged providers' list of defaults is not.
func withoutInternals(properties plandoc.Value) plandoc.Value {
	for key := range properties.Fields {
		if strings.HasPrefix(key, "__") {
			delete(properties.Fields, key)
		}
	}
	dropDefaults(properties)
	return properties
}

func dropDefaults(v plandoc.Value) {
	delete(v.Fields, "__defaults")
	for _, item := range v.Items {
		dropDefaults(item)
	}
	for _, field := range v.Fields {
		dropDefaults(field)
	}
}

// common returns the later value, changed in place so that each part in which the earlier differs is unknown.
func common(earlier, later plandoc.Value) plandoc.Value {
	switch {
	case earlier.Kind == plandoc.Object && later.Kind == plandoc.Object && sameKeys(earlier, later):
		for key, field := range later.Fields {
			later.Fields[key] = common(earlier.Fields[key], field)
		}
	case earlier.Kind == plandoc.List && later.Kind == plandoc.List && len(earlier.Items) == len(later.Items):
		for i, item := range later.Items {
			later.Items[i] = common(earlier.Items[i], item)
		}
	case !earlier.Equal(later):
		return plandoc.Value{Kind: plandoc.Unknown}
	}
	return later
}

// sameKeys is false of objects with a generated name for a key, which must not be shown either.
func sameKeys(a, b plandoc.Value) bool {
	return len(a.Fields) == len(b.Fields) && len(plandoc.Keys(a, b)) == len(a.Fields)
}

// HasSecret reports whether properties, of the state or of an event, have a secret within them.
func HasSecret(properties ...any) bool {
	encoded, _ := json.Marshal(properties) // They were decoded from JSON.
	return bytes.Contains(encoded, []byte(sig.Secret))
}
