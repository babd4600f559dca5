package stackop

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// `pulumi import` runs no program, and so knows only of the secrets that the provider marks. But if its file gives a resource a
// secret input, it encrypts the input and the output of that name, and keeps the values that the provider has read. So the
// file has a placeholder for each secret: a secret null, which is stored only if the provider reads no such input.

// PlaceholderPlaintext is what a placeholder decrypts to.
const PlaceholderPlaintext = "null"

// SecretInputs names, in order, the inputs that have a secret within them. It includes those that a preview does not know,
// since the languages' SDKs do not say whether such a value will be a secret.
func (r Resource) SecretInputs() (names []string) {
	var inputs map[string]json.RawMessage
	_ = json.Unmarshal(r.Inputs, &inputs) // They may be absent.
	for name, value := range inputs {
		if bytes.Contains(value, []byte(sig.Secret)) || hasUnknown(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Encrypting returns the file with a placeholder for each of the imported resource's properties that are named.
func (f ImportFile) Encrypting(names []string) ImportFile {
	if len(names) == 0 {
		return f
	}
	placeholders := map[string]map[string]string{}
	for _, name := range names {
		placeholders[name] = map[string]string{sig.Key: sig.Secret, "plaintext": PlaceholderPlaintext}
	}
	f.Resources = slices.Clone(f.Resources)
	f.Resources[len(f.Resources)-1].Inputs, _ = json.Marshal(placeholders) // It is made of strings.
	return f
}

// WithoutPlaceholders exports the state without the named inputs of an imported resource. Outputs of those names stay secret.
func (s State) WithoutPlaceholders(urn resource.URN, names []string) ([]byte, error) {
	return s.rewrite(func(i int, fields map[string]any) bool {
		if r := s.Resources[i]; r.URN == urn && !r.Delete {
			inputs, _ := fields["inputs"].(map[string]any)
			for _, name := range names {
				delete(inputs, name)
			}
			fields["additionalSecretOutputs"] = names
		}
		return true
	})
}
