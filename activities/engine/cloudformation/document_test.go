package cloudformation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

const imageParameter = `"Image": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/image"}`

func TestDocumentOfAnUpdate(t *testing.T) {
	const retain, keepOld = `"DeletionPolicy": "Retain",`, `"UpdateReplacePolicy": "Retain",`
	r := newRig(t, things("a=1", "b=${a.value}", "c=1="+keepOld, "d=1", "e=1="+retain, "same=1"))
	r.apply()
	r.template = strings.Replace(things("a=2", "b=${a.value}", "c=1="+keepOld, "f=1", "same=1"), `"Name": "c"`, `"Name": "new"`, 1)
	r.aws.Warn("The bucket is not empty.")
	document, _ := r.shown()
	assert.Equal(t, contract.Counts{Create: 1, Update: 2, Replace: 1, Delete: 1, Forget: 1}, document.Counts())
	assert.Equal(t, r.cloud.Things()[0].ID, document.Changes[0].ID)
	for i := range document.Changes {
		document.Changes[i].ID, document.Changes[i].Type = "", ""
	}
	assert.JSONEq(t, `[
		{"address": "a", "action": "update", "paths": ["Properties.Value"],
			"before": {"Properties": {"Name": "a", "Value": "1"}}, "after": {"Properties": {"Name": "a", "Value": "2"}}},
		{"address": "b", "action": "update", "paths": ["Properties.Value"],
			"before": {"Properties": {"Name": "b", "Value": "1"}}, "after": {"Properties": {"Name": "b", "Value": {"$unknown": true}}}},
		{"address": "c", "action": "replace", "keepsOld": true, "paths": ["Properties.Name"], "replacePaths": ["Properties.Name"],
			"before": {"Properties": {"Name": "c", "Value": "1"}}, "after": {"Properties": {"Name": "new", "Value": "1"}}},
		{"address": "d", "action": "delete", "before": {"Properties": {"Name": "d", "Value": "1"}}},
		{"address": "e", "action": "forget", "before": {"Properties": {"Name": "e", "Value": "1"}}},
		{"address": "f", "action": "create", "paths": ["Properties"], "after": {"Properties": {"Name": "f", "Value": "1"}}}
	]`, encoded(t, document.Changes))
	assert.Equal(t, []plandoc.Warning{{Summary: "SCRIPTED_VALIDATION", Detail: "The bucket is not empty.", Address: "a"}}, document.Warnings)

	assert.Equal(t, document.Counts(), r.apply().Changes)
	assert.Zero(t, r.plan().Changes)
}

func TestResourceWithoutValuesStaysInThePlan(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.apply()
	r.aws.OmitWithValues("a")
	r.template = strings.Replace(r.template, `"Name": "a"`, `"Name": "new"`, 1)
	changes := r.plan().Document.Changes
	require.Len(t, changes, 1)
	assert.Equal(t, plandoc.Replace, changes[0].Action)
	assert.Equal(t, []plandoc.Path{"Properties.Name"}, changes[0].Paths)
	assert.Equal(t, plandoc.Unknown, changes[0].After.Kind)
}

func TestSecretsNeverShow(t *testing.T) {
	const declared = `"Hidden": {"Type": "String", "NoEcho": true}, "Bound": {"Type": "String"}, "Plain": {"Type": "String"}`
	kept := []string{"a=${Hidden}", "b=x-${Bound}", "c={{resolve:ssm-secure:/key}}", "plain=${Plain}"}
	r := newRig(t, withParameters(declared+`, "Gone": {"Type": "String", "NoEcho": true}, "Unbound": {"Type": "String"}`,
		things(append([]string{"d=${Gone}", "e=${Unbound}", "f=${Bound}"}, kept...)...)))
	r.aws.PutParameter("/key", "hush-key")
	r.parameters = map[string]string{"Hidden": "hush-1", "Gone": "hush-2", "Plain": "open-1"}
	r.secrets = map[string]string{"Bound": "hush-3", "Unbound": "hush-4"}
	_, text := r.shown()
	assert.NotContains(t, text, "hush")
	assert.NotContains(t, text, "resolve:")
	r.apply()

	r.template = withParameters(declared, things(kept...))
	r.parameters, r.secrets = map[string]string{"Hidden": "hush-5", "Plain": "open-2"}, map[string]string{"Bound": "hush-6"}
	r.cloud.Tamper("c", "hush-by-hand")
	r.refresh = true
	document, text := r.shown()
	assert.NotContains(t, text, "hush")
	assert.Contains(t, text, "open-1")
	assert.Contains(t, text, "open-2")
	assert.Equal(t, contract.Counts{Update: 4, Delete: 3}, document.Counts())
	assert.Equal(t, []plandoc.Path{"Properties.Value"}, document.Changes[0].Paths)
	assert.JSONEq(t, `{"Properties": {"Name": "a", "Value": {"$secret": "[secret]"}}}`, encoded(t, document.Changes[0].Before))

	t.Log("without the deployed template, any earlier value may be secret")
	r.aws.Deny("GetTemplate")
	document, text = r.shown()
	assert.NotContains(t, text, "hush")
	assert.Equal(t, []plandoc.Path{"Properties.Value"}, document.Changes[0].Paths)
	require.Len(t, document.Warnings, 1)
	assert.Contains(t, document.Warnings[0].Detail, "cloudformation:GetTemplate")
}

func TestIDCoversWhatAWSResolves(t *testing.T) {
	r := newRig(t, withParameters(imageParameter, things("a=${Image}")))
	r.aws.OmitWithValues("a")
	r.aws.PutParameter("/image", "ami-1")
	reviewed := r.identity()
	assert.Equal(t, reviewed, r.identity())
	r.aws.PutParameter("/image", "ami-2")
	assert.NotEqual(t, reviewed, r.identity())

	r.template = `{"Resources": {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "s3://parts/a"}}}}`
	part := func(value string) string {
		return strings.TrimSuffix(strings.TrimPrefix(things("a="+value), `{"Resources": `), "}")
	}
	r.aws.PutFile("s3://parts/a", part("1"))
	reviewed = r.identity()
	assert.Equal(t, reviewed, r.identity())
	r.aws.PutFile("s3://parts/a", part("2"))
	assert.NotEqual(t, reviewed, r.identity())

	r.aws.Deny("GetTemplate")
	_, err := r.tryPlan()
	require.ErrorContains(t, err, "cloudformation:GetTemplate")
}

// Each plan of a creation has a stack of its own, with another id.
func TestIDOfACreationDoesNotDependOnTheStacksID(t *testing.T) {
	r := newRig(t, things("a=logs-${AWS::StackId}"))
	reviewed := r.identity()
	assert.Equal(t, reviewed, r.identity())
}

func TestValueThatAKnownSecretReplacesIsSecret(t *testing.T) {
	r := newRig(t, things("a=login:hush-earlier"))
	r.apply()
	r.template, r.secrets = withParameters(`"Bound": {"Type": "String"}`, things("a=login:hush-later")), map[string]string{"Bound": "hush-later"}
	_, text := r.shown()
	assert.NotContains(t, text, "hush")
}
