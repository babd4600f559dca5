package pulumi

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/mask"
)

// replaceSecrets returns a value of the state with each secret replaced by what replace makes of its plaintext.
func replaceSecrets(value any, replace func(at mask.Path, plaintext any) any) (_ any, err error) {
	value = mask.Walk(value, func(at mask.Path, node any) (any, bool) {
		secret, _ := node.(map[string]any)
		if secret[sig.Key] != sig.Secret {
			return node, true
		}
		text, _ := secret["plaintext"].(string)
		inner, decodeErr := engine.DecodeJSON([]byte(text))
		if decodeErr == nil {
			inner, decodeErr = replaceSecrets(inner, func(_ mask.Path, plaintext any) any { return plaintext })
		}
		if decodeErr != nil {
			err = errors.New("the CLI did not decrypt a secret")
		}
		return replace(at, inner), false
	})
	return value, err
}

// conceal masks the state's secrets. The CLI blanks them in a diff, but not in what a provider or a program prints.
func (s state) conceal(masker *mask.Masker) {
	for _, r := range s.Resources {
		for _, properties := range []map[string]json.RawMessage{r.Inputs, r.Outputs} {
			for name, stored := range properties {
				value, _ := engine.DecodeJSON(stored) // It was decoded from JSON.
				// A secret that stayed encrypted cannot have been printed.
				_, _ = replaceSecrets(value, func(at mask.Path, plaintext any) any {
					masker.AddMarked(append(mask.Path{name}, at...).Name(), plaintext)
					return nil
				})
			}
		}
	}
}

// containsSecret reports whether the state has a secret, decrypted or not.
func (s *state) containsSecret() bool { return s != nil && steps.HasSecret(s) }

// readOldSecrets masks the state's secrets before an operation may replace them, and reports whether it did. It starts
// the CLI only if the state is already known to have a secret.
func (e *pulumiEngine) readOldSecrets(ctx context.Context) bool {
	before := e.peeked
	if before == nil {
		stored, _ := e.readFolder()
		before = &stored
	}
	if !before.containsSecret() {
		return false
	}
	_, err := e.export(ctx)
	return err == nil
}

// offCommandLine keeps secrets out of a command's arguments. If the address of a pending create contains one, it moves
// all --import-pending-creates flags into the variable that stands for that flag.
func offCommandLine(masker *mask.Masker, args []string) (rest, env []string) {
	var pending []string
	for _, arg := range args {
		if value, is := strings.CutPrefix(arg, "--import-pending-creates="); is {
			pending = append(pending, value)
		} else {
			rest = append(rest, arg)
		}
	}
	if !slices.ContainsFunc(pending, func(value string) bool { return masker.Hide(value) != value }) {
		return args, nil
	}
	var list strings.Builder
	_ = csv.NewWriter(&list).WriteAll([][]string{pending}) // Writing to memory never fails.
	return rest, []string{"PULUMI_OPTION_IMPORT_PENDING_CREATES=" + list.String()}
}
