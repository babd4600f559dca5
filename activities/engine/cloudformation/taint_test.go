package cloudformation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each template is the deployed one, and the plan deletes its resource Old.
func TestIndirectSecretsNeverShow(t *testing.T) {
	const (
		noEcho = "Parameters: {Pin: {Type: String, NoEcho: true}}\n"
		old    = "Resources:\n  Old: {Type: T, Properties: {Value: %s, Size: %s}}\n"
		stored = "  Store: {Type: T, Properties: {Value: !Ref Pin}}\n  Copy: {Type: T, Properties: {Value: !GetAtt Store.Value}}\n"
	)
	for name, deployed := range map[string]string{
		"spaces in a variable":    noEcho + fmt.Sprintf(old, `!Sub "${ Pin }"`, `!Sub "${!Pin}"`),
		"an attribute":            noEcho + fmt.Sprintf(old, "!GetAtt Store.Value", "!GetAtt Store.Arn") + stored,
		"an attribute, as a list": noEcho + fmt.Sprintf(old, `{"Fn::GetAtt": [Store, Value]}`, "!Ref Store") + stored,
		"an attribute's copy":     noEcho + fmt.Sprintf(old, `!Sub "${Copy.Value}"`, "open") + stored,
		"a default":               "Parameters: {Pin: {Default: '{{resolve:ssm-secure:/pin}}'}}\n" + fmt.Sprintf(old, "!Ref Pin", "open"),
		"a mapping": "Mappings: {Stages: {live: {Pin: '{{resolve:ssm-secure:/pin}}', Size: open}}}\n" +
			fmt.Sprintf(old, "!FindInMap [Stages, live, Pin]", "!FindInMap [Stages, live, Size]"),
		"an alias": noEcho + "Metadata: {Pin: &pin !Ref Pin}\n" + fmt.Sprintf(old, "*pin", "open"),
		"a merge": noEcho + "Metadata: {Shared: &shared {Value: !Ref Pin, Size: !Ref Pin}}\n" +
			"Resources: {Old: {Type: T, Properties: {Size: open, <<: *shared}}}",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, things("a=1"))
			answer := canned(r)
			answer("DescribeChangeSet root-set", changeSetOf("root",
				changeOf("Remove", "Old", "T", "BeforeContext", `{"Properties": {"Value": "hush", "Size": "open"}}`)))
			answer("GetTemplate root", bodyOf(deployed))
			_, text := r.shown()
			assert.NotContains(t, text, "hush")
			assert.Contains(t, text, "open")
		})
	}
}

func TestDynamicReferenceInAParameterIsSecret(t *testing.T) {
	const declared = `"Key": {"Type": "String"}`
	r := newRig(t, withParameters(declared, things("a=${Key}", "b=1")))
	r.aws.PutParameter("/key", "hush")
	r.parameters = map[string]string{"Key": "{{resolve:ssm-secure:/key}}"}
	r.apply()
	r.template, r.refresh = withParameters(declared, things("b=1")), true
	_, text := r.shown()
	assert.NotContains(t, text, "hush")
}

// AWS::LanguageExtensions puts the values of parameters into the processed template.
func TestSecretInALoop(t *testing.T) {
	original := parseTemplate([]byte(`
Resources:
  Fn::ForEach::Zones:
    - Zone
    - [A, B]
    - Fn::ForEach::Roles: [Role, [Web], {"Host${Zone}&{Role}": {Properties: {UserData: {"Fn::Base64": !Ref Pin}, Size: open}}}]
`))
	processed := parseTemplate([]byte(`Resources: {HostAWeb: {Properties: {UserData: {"Fn::Base64": pin}}}, Other: {Type: T}}`))
	marked := func(resource string) string {
		values := parseTemplate([]byte(`Properties: {UserData: hush, Size: open}`)).tree
		return encoded(t, taint{secret: true}.with("Pin").mark([]template{original, processed}, resource, values))
	}
	assert.NotContains(t, marked("HostAWeb"), "hush")
	assert.Contains(t, marked("HostAWeb"), "open")
	assert.Contains(t, marked("Other"), "hush")
}

func TestEarlierValueOfASecretIsMasked(t *testing.T) {
	r := newRig(t, withParameters(`"Bound": {"Type": "String"}`, things("a=${Bound}", "b=${a.value}")))
	r.secrets = map[string]string{"Bound": "hush-earlier"}
	r.apply()
	r.secrets = map[string]string{"Bound": "hush-later"}
	r.aws.Warn("The bucket hush-earlier is not empty.")
	_, text := r.shown()
	assert.NotContains(t, text, "hush")
}

func TestAliasesExpandOnlySoFar(t *testing.T) {
	growing := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := range 40 {
		growing += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	assert.Zero(t, parseTemplate([]byte(growing)).tree)
	assert.Zero(t, parseTemplate([]byte("a: &a [*a]")).tree)
}
