package localaws_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/localaws"
	"holdfast.dev/holdfast/tests/localcloud"
)

const template = `{"Resources": {"a": {"Type": "Local::Cloud::Thing", "Properties": {"Name": "a", "Value": "1"}}}}`

type account struct {
	*localaws.Server
	t     *testing.T
	cloud *localcloud.Cloud
}

// start returns an account that has the stack "app".
func start(t *testing.T) account {
	cloud, err := localcloud.Start()
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	a := account{localaws.Start(t, cloud.URL), t, cloud}
	a.Set("app", "CREATE_COMPLETE", nil)
	return a
}

// send makes a request from pairs of a name and a value, of which the last for a name counts. It returns the error's code
// and message, or "".
func (a account) send(action string, pairs ...string) string {
	form := url.Values{"Action": {action}}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	response, err := http.PostForm(a.URL, form)
	require.NoError(a.t, err)
	defer response.Body.Close()
	var answer struct {
		Error struct{ Code, Message string }
	}
	require.NoError(a.t, xml.NewDecoder(response.Body).Decode(&answer))
	return strings.TrimSpace(answer.Error.Code + " " + answer.Error.Message)
}

func (a account) createChangeSet(pairs ...string) string {
	return a.send("CreateChangeSet", append([]string{"StackName", "app", "ChangeSetName", "set", "TemplateBody", template}, pairs...)...)
}

func TestChangeSetsThatAWSRefuses(t *testing.T) {
	tag := func(key, value string) []string {
		return []string{"Tags.member.1.Key", key, "Tags.member.1.Value", value}
	}
	var manyTags, manyResources []string
	for i := range 501 {
		if member := fmt.Sprint("Tags.member.", i+1); i < 51 {
			manyTags = append(manyTags, member+".Key", fmt.Sprint(i), member+".Value", "v")
		}
		manyResources = append(manyResources, fmt.Sprintf(`"r%d": {"Type": "Local::Cloud::Thing"}`, i))
	}
	const role = `{"Resources": {"r": {"Type": "AWS::IAM::Role"}}}`
	a := start(t)
	for refusal, pairs := range map[string][]string{
		"'ChangeSetName' failed":             {"ChangeSetName", "1st"},
		"'StackName' failed":                 {"StackName", "my_app"},
		"'ClientToken' failed":               {"ClientToken", strings.Repeat("t", 129)},
		"'Description' failed":               {"Description", ""},
		"'Capabilities.member.1' failed":     {"Capabilities.member.1", "CAPABILITY_ALL"},
		"'Tags' failed":                      manyTags,
		"'Tags.member.1.Key' failed":         tag(strings.Repeat("k", 129), "v"),
		"'Tags.member.1.Value' failed":       tag("k", ""),
		"aws: prefixed":                      tag("aws:owner", "v"),
		"less than or equal to 51200":        {"TemplateBody", template + strings.Repeat(" ", 51_200)},
		"greater than or equal to 1":         {"TemplateBody", ""},
		"Exactly one of":                     {"TemplateURL", "https://templates.example/t"},
		"'TemplateURL' failed":               {"TemplateURL", "http://templates.example/t"},
		"At least one Resources":             {"TemplateBody", "{}"},
		"Number of resources, 501":           {"TemplateBody", `{"Resources": {` + strings.Join(manyResources, ",") + "}}"},
		"InsufficientCapabilitiesException":  {"TemplateBody", role},
		"Unrecognized resource types":        {"TemplateBody", role, "Capabilities.member.1", "CAPABILITY_IAM"},
		"do not exist in the template":       {"Parameters.member.1.ParameterKey", "P", "Parameters.member.1.ParameterValue", "v"},
		"already exists and cannot be":       {"ChangeSetType", "CREATE"},
		"[other] does not exist":             {"StackName", "other"},
		"needs a stack that exists":          {"StackName", "other", "ChangeSetType", "CREATE", "DeploymentMode", "REVERT_DRIFT"},
		"does not implement OnStackFailure ": {"OnStackFailure", "DELETE"},
	} {
		assert.Contains(t, a.createChangeSet(pairs...), refusal)
	}
	assert.Zero(t, a.Stack("other"))
	assert.Empty(t, a.createChangeSet(manyTags[:200]...))
}

func TestLifeOfAChangeSet(t *testing.T) {
	a := start(t)
	set := []string{"StackName", "app", "ChangeSetName", "set"}
	require.Empty(t, a.createChangeSet("ClientToken", "first"))
	assert.Empty(t, a.createChangeSet("ClientToken", "first"), "a retry")
	assert.Contains(t, a.createChangeSet("ClientToken", "second"), "AlreadyExistsException")
	assert.Contains(t, a.send("DeleteChangeSet", set...), "InvalidChangeSetStatus")
	assert.Contains(t, a.send("ExecuteChangeSet", set...), "InvalidChangeSetStatus")
	assert.Contains(t, a.send("GetTemplate", set...), "not available")
	assert.Contains(t, a.send("DescribeChangeSet", "ChangeSetName", "set"), "StackName must be specified")
	require.Empty(t, a.send("DescribeChangeSet", set...))

	require.Empty(t, a.createChangeSet("ChangeSetName", "sibling"))
	gate := a.cloud.Hold(localcloud.Create, "a")
	defer gate.Release()
	execute := append([]string{"ClientRequestToken", "once"}, set...)
	require.Empty(t, a.send("ExecuteChangeSet", execute...))
	assert.Contains(t, a.send("ExecuteChangeSet", execute...), "TokenAlreadyExistsException")
	assert.Contains(t, a.send("ExecuteChangeSet", set...), "InvalidChangeSetStatus")
	assert.Contains(t, a.send("DeleteChangeSet", set...), "InvalidChangeSetStatus")
	assert.Contains(t, a.send("DescribeChangeSet", "StackName", "app", "ChangeSetName", "sibling"), "ChangeSetNotFound")
}

func TestOperationsThatAWSRefuses(t *testing.T) {
	for _, test := range []struct{ status, action, token, refusal string }{
		{"UPDATE_COMPLETE", "CancelUpdateStack", "t", "current stack status"},
		{"UPDATE_FAILED", "ContinueUpdateRollback", "t", "cannot be rolled back"},
		{"UPDATE_ROLLBACK_FAILED", "RollbackStack", "t", "cannot be rolled back"},
		{"UPDATE_IN_PROGRESS", "DeleteStack", "t", "cannot be deleted"},
		{"UPDATE_COMPLETE", "DeleteStack", "under_score", "'ClientRequestToken' failed"},
	} {
		a := start(t)
		a.Set("app", test.status, nil)
		assert.Contains(t, a.send(test.action, "StackName", "app", "ClientRequestToken", test.token), test.refusal)
	}

	a := start(t)
	a.Set("app", "ROLLBACK_COMPLETE", nil)
	assert.Contains(t, a.createChangeSet(), "can not be updated")
	assert.Contains(t, a.send("DetectStackDrift", "StackName", "app"), "not available")
	assert.Contains(t, a.send("DescribeStackEvents"), "must not be null")
	assert.Contains(t, a.send("DescribeStackDriftDetectionStatus", "StackDriftDetectionId", a.Stack("app").ID), "less than or equal to 36")
	assert.Contains(t, a.send("AssumeRole", "RoleArn", "arn:aws:iam::111122223333:role/r", "RoleSessionName", "a/b"), "'RoleSessionName' failed")
}
