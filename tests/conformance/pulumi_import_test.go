package conformance

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// stored returns a resource as the state has it.
func (c *pulumiChores) stored(name string) object {
	var state struct {
		Checkpoint struct{ Latest struct{ Resources []object } }
	}
	require.NoError(c.t, json.Unmarshal([]byte(c.load()), &state))
	for _, r := range state.Checkpoint.Latest.Resources {
		if r["urn"] == pulumiURN(name) {
			return r
		}
	}
	require.FailNow(c.t, "the state lacks "+name)
	return nil
}

// filesWith lists the backend's files that have the text. They include the copies of all earlier states.
func (c *pulumiChores) filesWith(text string) (found []string) {
	folder := os.DirFS(strings.TrimPrefix(c.backend, "file://"))
	require.NoError(c.t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		if strings.Contains(string(content), text) {
			found = append(found, name)
		}
		return err
	}))
	return found
}

// useCLIThatIgnoresImportedInputs stands in for a CLI such as 3.245, whose import files have no such field.
func useCLIThatIgnoresImportedInputs(t *testing.T) (restore func()) {
	cli, err := exec.LookPath("pulumi")
	require.NoError(t, err)
	dir, path := t.TempDir(), os.Getenv("PATH")
	script := `#!/bin/sh
if [ "$3" = import ]; then sed 's/"inputs"/"ignored"/' "$5" > "$5.old" && mv "$5.old" "$5"; fi
exec '` + cli + `' "$@"`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pulumi"), []byte(script), 0o700))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+path)
	return func() { t.Setenv("PATH", path) }
}

func pulumiImportsOfSecrets(t *testing.T, c *pulumiChores) {
	nested := func(password any) object { return object{"user": "app", "password": password} }
	resources := object{
		"nested": pulumiDeclaration("nested", nested(object{"fn::secret": "hush-nested"}), object{"retainOnDelete": true}),
		"output": pulumiDeclaration("output", "1", object{"additionalSecretOutputs": []string{"value"}, "provider": "${east}"}),
		"east":   object{"type": "pulumi:providers:localcloud"},
	}
	// The provider cannot read this one back, as with a database's password.
	resources["nested"].(object)["properties"].(object)["delaySeconds"] = object{"fn::secret": 0}
	c.declare(resources)
	first := askingImport("nested", c.cloud.Add("nested", nested("hush-nested")).ID)
	restore := useCLIThatIgnoresImportedInputs(t)
	assert.Contains(t, c.refusal(first), "in clear, though they may be secret: value.")
	restore()
	c.do(first)
	c.deployed = true
	assert.Empty(t, c.filesWith("hush-nested"))
	assert.Equal(t, "nested", c.stored("nested")["inputs"].(object)["name"])
	assert.NotContains(t, c.stored("nested")["inputs"], "delaySeconds")
	assert.Equal(t, true, c.stored("nested")["protect"], "a destroy would delete what the program retains")

	// Nothing says which values are secret.
	c.declare(object{"broken": pulumiDeclaration("broken", "${nothing.id}", nil)})
	made, _ := c.do(askingImport(pulumiURN("unseen"), c.cloud.Add("unseen", "hush-unseen").ID))
	assert.Empty(t, c.filesWith("hush-unseen"))
	assert.NotContains(t, encode(t, made.change(t, "unseen").After), "hush-unseen")

	// The preview of the whole program fails, and the state has interrupted creates and lacks the resource's provider.
	var state object
	c.interruptCreates("settled", "lost")
	require.NoError(t, json.Unmarshal([]byte(c.load()), &state))
	pending := state["checkpoint"].(object)["latest"].(object)["pending_operations"].([]any)
	pending[0].(object)["resource"].(object)["inputs"] = object{"value": object{sig.Key: sig.Secret, "plaintext": `"hush"`}}
	c.store(jsonOf(state))
	resources["invalid"] = pulumiDeclaration("", "", nil)
	c.declare(resources)
	c.do(askingImport("output", c.cloud.Add("output", "hush-output").ID))
	assert.Empty(t, c.filesWith("hush-output"))
	assert.Equal(t, "output", c.stored("output")["inputs"].(object)["name"])

	c.inJob(func(*engine.Job) {}, func(eng engine.Engine) {
		settle := contract.Resolution{Resource: pulumiURN("settled"), ImportID: c.cloud.Add("settled", "hush-settled").ID}
		done, err := eng.Recover(t.Context(), []contract.Resolution{settle})
		require.NoError(t, err)
		assert.Equal(t, []contract.InterruptedCreate{{Resource: pulumiURN("lost"), Type: pulumiThing}}, done.State.Interrupted)
	})
	assert.Empty(t, c.filesWith("hush-settled"))
	assert.Empty(t, c.writesSince(0))
}
