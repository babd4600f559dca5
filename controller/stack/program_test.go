package stack

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
)

func programOf(t *testing.T, body string) *pulumiv1.Program {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(body))
	require.NoError(t, err)
	program := &pulumiv1.Program{}
	program.Name = "app"
	require.NoError(t, json.Unmarshal(encoded, &program.Program))
	return program.DeepCopy()
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(content)
}

// The rendered file is in the inputs' digest, so one changed byte would run every Stack of a Program.
func TestProgramRendersAsUnderTheFirstRelease(t *testing.T) {
	stored := testdata(t, "program-0.1.0.yaml")
	for name, body := range map[string]string{
		"as stored": stored,
		// Release 0.1.0's schema had the API server drop these nulls; today's keeps them.
		"applied again": strings.NewReplacer("# null", "unset: null", "# protect", "protect: null").Replace(stored),
	} {
		files, err := render(programOf(t, body))
		require.NoError(t, err)
		assert.Equal(t, testdata(t, "program-0.1.0.rendered.yaml"), string(files[projectFile]), name)
	}
}

func TestProgramKeepsAllThatPulumiYAMLTakes(t *testing.T) {
	body := testdata(t, "program-whole.yaml")
	files, err := render(programOf(t, body))
	require.NoError(t, err)
	assert.YAMLEq(t, body, string(files[projectFile]))
}

func TestProgramCannotChangeItsProjectOrRuntime(t *testing.T) {
	for body, phrase := range map[string]string{
		"name: other":             `sets program.name to "other". Remove that key, or set it to "app"`,
		"name: {name: app}":       "program.name",
		"runtime: nodejs":         `sets program.runtime to "nodejs"`,
		"runtime: {name: python}": "program.runtime",
	} {
		_, err := render(programOf(t, body))
		var problem *contract.Problem
		require.ErrorAs(t, err, &problem, body)
		assert.Equal(t, contract.ReasonSpecInvalid, problem.Reason)
		assert.Contains(t, problem.Message, phrase)
	}
}
