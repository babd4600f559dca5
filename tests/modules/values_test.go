package modules

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

func objectWithValues(t *testing.T, values string) *object {
	o := newObject(t, files{"main.tf": "variable \"values\" {}\noutput \"values\" { value = var.values }"})
	o.options.Values = []byte(values)
	o.fromSecret(tofuopts.Input, map[string]string{
		"team/colour": "orange", "team/nasty": `x", "admin": "${{ .team.colour }}`,
		"count/zero": "0", "count/zero__type": `"number"`,
		"count/sizes": "[3, 2.5, 123456789012, 9007199254740993]", "count/sizes__type": `["list", "number"]`,
	})
	return o
}

func TestValuesAreRenderedAsUnderTofuController(t *testing.T) {
	t.Parallel()
	o := objectWithValues(t, `{
		"${{ .team.colour }}": [{"${{ .team.nasty }}": "${{ .team.nasty }}"}],
		"optional": "${{ if .team.absent }}set${{ else }}unset${{ end }} ${{ or .team.absent .team.colour }}",
		"keys": "${{ range $key, $_ := .count }}${{ $key }} ${{ end }}",
		"tests": "${{ if .count.zero }}some${{ else }}none${{ end }} ${{ gt (index .count.sizes 0) 2.5 }}",
		"formatted": "${{ index .count.sizes 2 | printf \"%.0f\" }}",
		"digits": "${{ range .count.sizes }}${{ . }} ${{ end }}${{ toJson .count.sizes }}",
		"sums": "${{ add (index .count.sizes 0) (index .count.sizes 2) }}"
	}`)
	assert.JSONEq(t, `{
		"orange": [{"x\", \"admin\": \"${{ .team.colour }}": "x\", \"admin\": \"${{ .team.colour }}"}],
		"optional": "unset orange", "keys": "sizes zero ", "tests": "none true", "formatted": "123456789012",
		"digits": "3 2.5 123456789012 9007199254740993 [3,2.5,123456789012,9007199254740993]", "sums": "123456789015"
	}`, o.apply()["values"])
}

func TestValuesThatWouldLoseSomethingAreRefused(t *testing.T) {
	for values, phrase := range map[string]string{
		`{"${{ .team.colour }}": 1, "orange": 2}`:     `"${{ .team.colour }}" and "orange"`,
		`{"${{ .team.typo }}": 1}`:                    "typo",
		`"${{ .team.typo }}"`:                         "typo",
		`"${{ .team.typo | quote }}"`:                 "typo",
		`"${{ .team.typo | urlquery }}"`:              "typo",
		`"${{ .team.typo | html }}"`:                  "typo",
		`"${{ .team.typo | js }}"`:                    "typo",
		`"${{ print .team.typo | len }}"`:             "typo",
		`"${{ printf \"%s-db\" .team.typo }}"`:        "typo",
		`["${{ range .count.sizes }}", "${{ end }}"]`: "spec.values",
	} {
		_, err := objectWithValues(t, values).newEngine()
		assert.ErrorContains(t, err, phrase, values)
	}
}

func TestAStructuredOutputFeedsAStructuredVariable(t *testing.T) {
	t.Parallel()
	for _, cli := range bothCLIs {
		o := newObject(t, files{
			"main.tf.tpl": `variable "rendered" { type = set(string) }
output "template" { value = {{ .subnets | fromJson | len }} }`,
			"variables.tf": `
variable "subnets" { type = list(string) }
variable "db" { type = object({ port = number, zone = optional(string, "a") }) }
variable "overridden" { type = string }
variable "text" { type = string }
variable "untyped" {}
variable "anything" { type = any }
variable "text__type" {}
output "all" { value = [var.subnets, var.db, var.overridden, var.json, var.rendered, var.text, var.untyped, var.anything, var.text__type] }`,
			"variables_override.tf": `variable "overridden" { type = map(number) }`,
			"json.tf.json":          `{"variable": {"json": {"type": "list(bool)"}}}`,
		})
		o.options.CLI = cli
		o.fromSecret(tofuopts.Variable, map[string]string{
			"subnets": `["net-a","net-b"]`, "subnets__type": `["list","string"]`, "db": `{"port": 5432}` + "\n", "overridden": `{"a":1}`,
			"json": "[true]", "rendered": `["x"]`, "text": "[1]", "text__type": "declared", "untyped": "[2]", "anything": "[3]",
		})
		outputs := o.apply()
		assert.JSONEq(t, `[["net-a","net-b"], {"port":5432,"zone":"a"}, {"a":1}, [true], ["x"], "[1]", "[2]", "[3]", "declared"]`, outputs["all"])
		assert.Equal(t, "2", outputs["template"])

		generated, err := os.ReadFile(filepath.Join(o.job.Dir, "generated.auto.tfvars.json"))
		require.NoError(t, err)
		assert.NotContains(t, string(generated), "subnets__type", "the CLI would warn of an undeclared variable")
	}
}

func TestThePartsOfAStructuredSecretAreMasked(t *testing.T) {
	o := newObject(t, files{"main.tf": "variable \"pins\" { type = list(any) }\nvariable \"zones\" { type = list(string) }"})
	o.fromSecret(tofuopts.Variable, map[string]string{"pins": `[{"door": "7f3a9", "safe": 915504}]`})
	o.inputs.Config = append(o.inputs.Config, snapshot.Binding{Scope: tofuopts.Variable, Values: map[string]string{"zones": `["east-1"]`}})
	o.engine()
	assert.Equal(t, "[secret] [secret] east-1", o.job.Observer.Masker().Hide("7f3a9 915504 east-1"))
}

func TestTextThatIsNoJSONIsRefusedForAStructuredVariable(t *testing.T) {
	o := newObject(t, files{"main.tf": `variable "subnets" { type = list(string) }`})
	o.fromSecret(tofuopts.Variable, map[string]string{"subnets": "net-a,net-b"})
	assert.ErrorContains(t, o.failure(), "list of string required")
}

func TestARunKnowsItsNamespace(t *testing.T) {
	t.Parallel()
	newObject(t, files{"main.tf": `resource "terraform_data" "it" {
  provisioner "local-exec" { command = "test \"$POD_NAMESPACE\" = team" }
}`}).apply()
}
