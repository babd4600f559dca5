package pulumi

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
)

// previewedImport is an import that has been previewed with its secrets marked.
type previewedImport struct {
	*stream

	file stackop.ImportFile
	// secrets names the properties that the file has encrypted. exposed names those that the CLI would store in clear all
	// the same, as an old one does.
	secrets, exposed []string
}

// previewImport previews an import that encrypts the program's secrets. If the resource's inputs are not known, any of them
// may be one.
func (e *pulumiEngine) previewImport(ctx context.Context, r stackop.Resource, file stackop.ImportFile) (p previewedImport, err error) {
	p.secrets = r.SecretInputs()
	// The other secrets are marked only once a preview has shown them in clear, so that few placeholders are stored.
	for range 2 {
		p.file = file.Encrypting(p.secrets)
		if p.stream, err = e.watchDiff(ctx, e.importing(p.file, "--preview-only", "--protect=false")); err != nil {
			return p, err
		}
		inputs, outputs := inClear(p.imported.Inputs), inClear(p.imported.Outputs)
		wanted := slices.Concat(p.secrets, r.AdditionalSecretOutputs)
		if r.Inputs == nil {
			wanted = append(wanted, inputs...)
		}
		p.exposed = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(wanted))), func(name string) bool {
			return !slices.Contains(inputs, name) && !slices.Contains(outputs, name)
		})
		if len(p.exposed) == 0 {
			break
		}
		p.secrets = append(p.secrets, p.exposed...)
	}
	return p, nil
}

// inClear names the properties that have a value and are not encrypted as a whole, apart from the provider's own notes.
func inClear(properties map[string]any) (names []string) {
	for name, value := range properties {
		fields, _ := value.(map[string]any)
		if value != nil && fields[sig.Key] != sig.Secret && !resource.IsInternalPropertyKey(resource.PropertyKey(name)) {
			names = append(names, name)
		}
	}
	return names
}

// dropPlaceholders removes the placeholders that an import has stored, in which a provider might see a change. With pending
// operations, which `stack import` would lose, it leaves that to the next update.
func (e *pulumiEngine) dropPlaceholders(ctx context.Context, urn resource.URN) error {
	decrypted, err := e.export(ctx)
	imported := decrypted.find(func(r stateResource) bool { return r.URN == urn })
	if err != nil || imported == nil {
		return err
	}
	var names []string
	for name, stored := range imported.Inputs {
		var secret map[string]string
		if json.Unmarshal(stored, &secret) == nil && secret[sig.Key] == sig.Secret && secret["plaintext"] == stackop.PlaceholderPlaintext {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	_, err = e.watch(ctx, e.rewriting(func(current stackop.State) ([]byte, error) {
		if len(current.Pending) > 0 {
			return nil, nil
		}
		return current.WithoutPlaceholders(urn, names)
	}), io.Discard)
	return err
}
