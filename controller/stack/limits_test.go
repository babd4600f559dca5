package stack

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/jsonshape"
)

func nested(depth int, inner string) string {
	return strings.Repeat(`{"a":`, depth) + inner + strings.Repeat("}", depth)
}

func listOf(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

// withVariable is a Program as the API server sends it.
func withVariable(t *testing.T, value string) *pulumiv1.Program {
	t.Helper()
	program := &pulumiv1.Program{}
	require.NoError(t, json.Unmarshal([]byte(`{"metadata":{"name":"app"},"program":{"variables":{"v":`+value+`}}}`), program))
	return program
}

func TestAProgramAtTheLimitsRenders(t *testing.T) {
	for value, lines := range map[string]int{nested(jsonshape.MaxDepth-2, "1"): jsonshape.MaxDepth - 2, listOf(jsonshape.MaxValues-2, "1"): jsonshape.MaxValues - 2} {
		files, err := render(withVariable(t, value))
		require.NoError(t, err)
		assert.Equal(t, lines+4, strings.Count(string(files[projectFile]), "\n"))
	}
}

func TestAProgramPastTheLimitsIsRefused(t *testing.T) {
	for phrase, value := range map[string]string{
		"program.variables is nested more than 100 levels deep": nested(jsonshape.MaxDepth-1, "1"),
		"program has 100001 values, and the limit is 100000":    listOf(jsonshape.MaxValues-1, "1"),
		"is over 8 MiB as YAML":                                 nested(90, listOf(30_000, "1")),
	} {
		_, err := render(withVariable(t, value))
		var problem *contract.Problem
		if assert.ErrorAs(t, err, &problem, phrase) {
			assert.Equal(t, contract.ReasonSpecInvalid, problem.Reason)
			assert.Contains(t, problem.Message, `spec.programRef: the Program "app"`)
			assert.Contains(t, problem.Message, phrase)
		}
	}
}

func TestASpecThatWouldCostTooMuchIsRefused(t *testing.T) {
	workspace := func(fields string) string { return `"workspaceTemplate":{"spec":{` + fields + `}}` }
	for phrase, field := range map[string]string{
		"spec.config is nested more than 100 levels deep": `"config":` + nested(4000, "1"),
		"and the limit is 100000":                         `"envs":` + listOf(jsonshape.MaxValues, `"a"`),
		"podTemplate has 20002 values":                    workspace(`"podTemplate":{"spec":{"containers":` + listOf(20_000, "{}") + `}}`),
		"resources.limits.cpu cannot be read":             workspace(`"resources":{"limits":{"cpu":"1e-99999"}}`),
		"stacks has a name of over":                       workspace(`"stacks":[{"name":"` + strings.Repeat("a", 1000) + `","config":[{"key":"a"}]}]`),
		"spec.healthChecks[0].url is over":                `"healthChecks":[{"name":"a","type":"http","url":"` + strings.Repeat("${{if 1}}", 2000) + strings.Repeat("${{end}}", 2000) + `"}]`,
	} {
		stack := &pulumiv1.Stack{}
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"spec":{"stack":"dev","programRef":{"name":"app"},"destroyOnFinalize":true,%s}}`, field), stack))
		spec := adapter{stack}.Spec()
		if assert.NotNil(t, spec.Problem, phrase) {
			assert.Contains(t, spec.Problem.Message, phrase)
		}
		assert.True(t, spec.Policy.DestroyOnDelete, "a deletion must still leave a record")
	}
}
