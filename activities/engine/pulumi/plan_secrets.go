package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"go.yaml.in/yaml/v3"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/mask"
)

// Events blank every secret, so a plan's id would not change with one. The saved plan has them encrypted, afresh in each
// preview. `preview --show-secrets` would save them in the clear, but it also puts them into errors, which Pulumi Cloud
// keeps. So they are decrypted afterwards.

// plannedSecret is a secret that a plan gives a resource.
type plannedSecret struct {
	// name is that of the input which has it.
	name       string
	ciphertext string
}

// plannedSecrets are those of one preview, by their resource and path.
type plannedSecrets map[string]plannedSecret

// readPlannedSecrets finds the new and changed secrets in the saved plan. It leaves out those of providers, which are
// credentials and may be rotated while a plan waits.
func (e *pulumiEngine) readPlannedSecrets(p *steps.Preview) (plannedSecrets, error) {
	changed := p.Steps.WithSecrets()
	if len(changed) == 0 || e.planFile == "" {
		return nil, nil
	}
	var saved struct {
		ResourcePlans map[string]struct {
			Goal struct {
				InputDiff struct{ Adds, Updates json.RawMessage }
			}
		}
	}
	if err := readJSON(e.planFile, &saved); err != nil {
		return nil, fmt.Errorf("cannot read the saved plan: %w", err)
	}
	secrets := plannedSecrets{}
	for _, urn := range changed {
		diff := saved.ResourcePlans[urn].Goal.InputDiff
		for _, encoded := range []json.RawMessage{diff.Adds, diff.Updates} {
			inputs, _ := engine.DecodeJSON(encoded) // Either may be absent.
			mask.Walk(inputs, func(at mask.Path, node any) (any, bool) {
				if ciphertext, is := ciphertextOf(node); is {
					secrets[fmt.Sprintf("%q %q", urn, at)] = plannedSecret{name: at.Name(), ciphertext: ciphertext}
				}
				return node, true
			})
		}
	}
	return secrets, nil
}

// revealSecrets returns the plaintext of the later preview's secrets, and masks them. As with any input, it leaves out those
// that differ in the earlier preview.
func (e *pulumiEngine) revealSecrets(ctx context.Context, earlier, later plannedSecrets) (map[string]string, error) {
	if len(later) == 0 {
		return nil, nil
	}
	plaintexts, err := e.decrypt(ctx, slices.AppendSeq(slices.Collect(maps.Values(earlier)), maps.Values(later)))
	if err != nil {
		return nil, err
	}
	revealed := map[string]string{}
	for place, secret := range later {
		plaintext := plaintexts[secret]
		if other, compared := earlier[place]; !compared || plaintexts[other] == plaintext {
			revealed[place] = plaintext
		}
		e.job.Observer.Masker().AddMarked(secret.name, decodeSecret(plaintext))
	}
	return revealed, nil
}

// decodeSecret returns the known parts of a secret. One that lies within another has its plaintext for a ciphertext.
func decodeSecret(plaintext string) any {
	decoded, _ := engine.DecodeJSON([]byte(plaintext)) // The CLI encrypts only JSON.
	return mask.Walk(decoded, func(_ mask.Path, node any) (any, bool) {
		if text, _ := node.(string); sig.IsUnknown(text) {
			return nil, false
		}
		if inner, is := ciphertextOf(node); is {
			return decodeSecret(inner), false
		}
		return node, true
	})
}

func ciphertextOf(node any) (string, bool) {
	secret, _ := node.(map[string]any)
	ciphertext, is := secret["ciphertext"].(string)
	return ciphertext, is && secret[sig.Key] == sig.Secret
}

// decrypt has the CLI decrypt the secrets as config values, since only it knows every secrets provider. They go into a copy of
// the stack's settings file, which says how they were encrypted.
func (e *pulumiEngine) decrypt(ctx context.Context, secrets []plannedSecret) (map[plannedSecret]string, error) {
	settings := map[string]any{}
	text, err := os.ReadFile(e.stackFile(e.options.Stack.Name))
	if err == nil {
		err = yaml.Unmarshal(text, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	key := func(i int) string { return "plan:secret" + strconv.Itoa(i) }
	config := map[string]map[string]string{}
	for i, secret := range secrets {
		config[key(i)] = map[string]string{"secure": secret.ciphertext}
	}
	copied := map[string]any{"config": config}
	for _, name := range []string{"secretsprovider", "encryptedkey", "encryptionsalt"} {
		if value, set := settings[name]; set {
			copied[name] = value
		}
	}
	file := filepath.Join(e.job.Scratch, "plan-secrets.yaml")
	text, _ = yaml.Marshal(copied) // It is made of strings.
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}

	printed, err := e.cli.run(ctx, nil, "config", "--stack", e.options.Stack.Name, "--config-file", file, "--show-secrets", "--json")
	if err != nil {
		return nil, err
	}
	var listed map[string]struct{ Value *string }
	err = json.Unmarshal([]byte(printed), &listed)
	plaintexts := make(map[plannedSecret]string, len(secrets))
	for i, secret := range secrets {
		if err != nil || listed[key(i)].Value == nil {
			return nil, errors.New("the CLI did not decrypt a secret") // The decoder's error may quote one.
		}
		plaintexts[secret] = *listed[key(i)].Value
	}
	return plaintexts, nil
}
