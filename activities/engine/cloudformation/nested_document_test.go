package cloudformation

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// canned points a rig at an AWS with fixed answers, for the nested stacks and the actions that the scripted one lacks. It
// returns the function that sets the answer to an action on a change set or a stack.
func canned(r *rig) (answer func(request, xml string)) {
	var answers sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		action := in.FormValue("Action")
		found, _ := answers.LoadOrStore(action+" "+cmp.Or(in.FormValue("ChangeSetName"), in.FormValue("StackName")), "")
		if action == "CreateChangeSet" {
			found = "<Id>root-set</Id>"
		}
		_, _ = fmt.Fprintf(out, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, found)
	}))
	r.t.Cleanup(server.Close)
	r.endpoint = server.URL
	var tags string
	for key, value := range map[string]string{cfnopts.NamespaceTag: "team", cfnopts.NameTag: "app", cfnopts.VersionTag: "holdfast"} {
		tags += element("member", "Key", key, "Value", value)
	}
	for _, name := range []string{"app", "root"} {
		answers.Store("DescribeStacks "+name, element("Stacks", "member", "<StackId>root</StackId><StackStatus>UPDATE_COMPLETE</StackStatus><Tags>"+tags+"</Tags>"))
	}
	return func(request, xml string) { answers.Store(request, xml) }
}

func changeSetOf(stack string, changes ...string) string {
	return "<StackId>" + stack + "</StackId><Status>CREATE_COMPLETE</Status><ExecutionStatus>AVAILABLE</ExecutionStatus>" +
		"<Changes>" + strings.Join(changes, "") + "</Changes>"
}

func changeOf(action, name, resourceType string, more ...string) string {
	return "<member>" + element("ResourceChange", append(more, "Action", action, "LogicalResourceId", name, "ResourceType", resourceType)...) + "</member>"
}

func detailOf(property, evaluation, recreation string) string {
	target := "<Attribute>Properties</Attribute><Name>" + property + "</Name><RequiresRecreation>" + recreation + "</RequiresRecreation>"
	return element("member", "Target", target, "Evaluation", evaluation, "ChangeSource", "DirectModification")
}

func bodyOf(template string) string {
	return "<TemplateBody>" + html.EscapeString(template) + "</TemplateBody>"
}

const (
	parentTemplate = `
Parameters: {Password: {Type: String, NoEcho: true}}
Resources:
  Db:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: "https://parts.example/db", Parameters: {Login: !Ref Password, Pin: hush-pin, Size: large}}
`
	childTemplate = `
Parameters: {Login: {Type: String}, Pin: {Type: String, NoEcho: "true"}, Size: {Type: String}}
Resources:
  Server:
    Type: Server
    Properties:
      UserData: {"Fn::Base64": !Sub "login ${Login}"}
      Pins: [!Ref Pin]
      Size: !Ref Size
`
)

func TestDocumentOfNestedStacks(t *testing.T) {
	r := newRig(t, parentTemplate)
	answer := canned(r)
	values := func(n int) string {
		return fmt.Sprintf(`{"Properties": {"UserData": "aHVzaC%d", "Pins": ["hush-%[1]d"], "Size": "size-%[1]d", "Zone": "a"}}`, n)
	}
	passed := `{"Properties": {"Parameters": {"Login": "hush-login", "Pin": "hush-pin", "Size": "large"}}}`
	answer("DescribeChangeSet root-set", changeSetOf("root",
		changeOf("Modify", "Db", nestedStack, "ChangeSetId", "db-set", "BeforeContext", passed, "AfterContext", passed),
		changeOf("Import", "Logs", "Bucket", "PhysicalResourceId", "logs"),
		changeOf("Dynamic", "Maybe", "Queue"),
		changeOf("SyncWithActual", "Topic", "Topic")))
	child := changeSetOf("db", changeOf("Modify", "Server", "Server", "Replacement", "Conditional",
		"BeforeContext", values(1), "AfterContext", values(2), "Details", detailOf("Zone", "Dynamic", "Always")))
	answer("DescribeChangeSet db-set", child)
	answer("GetTemplate root", bodyOf(parentTemplate))
	answer("GetTemplate db", bodyOf(childTemplate))
	answer("GetTemplate db-set", bodyOf(childTemplate))

	document, text := r.shown()
	assert.NotContains(t, text, "hush")
	assert.Contains(t, text, "large")
	assert.Equal(t, contract.Counts{Update: 1, Replace: 2, Import: 1, Other: 1}, document.Counts())
	server := document.Changes[1]
	assert.Equal(t, "Db/Server", server.Address)
	assert.True(t, server.Conditional)
	assert.Equal(t, []plandoc.Path{"Properties.Zone"}, server.ReplacePaths)
	assert.JSONEq(t, `{"Properties": {
		"UserData": {"$secret": "[secret]"}, "Pins": {"$secret": "[secret]"}, "Size": "size-2", "Zone": {"$unknown": true}
	}}`, encoded(t, server.After))

	reviewed := r.identity()
	answer("GetTemplate db-set", bodyOf("# The same\n"+childTemplate))
	assert.Equal(t, reviewed, r.identity())
	answer("GetTemplate db-set", bodyOf(childTemplate+"    DeletionPolicy: Retain\n"))
	assert.NotEqual(t, reviewed, r.identity(), "another template at the same URL")

	reviewed = r.identity()
	answer("DescribeChangeSet db-set", child+"<Parameters>"+element("member", "ParameterKey", "Size", "ResolvedValue", "small")+"</Parameters>")
	assert.NotEqual(t, reviewed, r.identity(), "another value in Systems Manager")

	t.Log("in a template that cannot be parsed, any value may be secret")
	answer("GetTemplate db", bodyOf(childTemplate+"\t["))
	_, text = r.shown()
	assert.NotContains(t, text, "size-1")
}

func TestFailedCleanupWithinANestedStack(t *testing.T) {
	event := func(stack, name, id, resourceType, status string) string {
		return element("member", "EventId", name+status, "StackId", stack, "LogicalResourceId", name, "PhysicalResourceId", id,
			"ResourceType", resourceType, "ResourceStatus", status, "ResourceStatusReason", "in use")
	}
	e := answering(t, map[string]string{
		"root": "<StackEvents>" + event("root", "App", "child", nestedStack, "UPDATE_COMPLETE") +
			event("root", "Group", "sg-1", "Group", "DELETE_COMPLETE") + event("root", "Group", "sg-1", "Group", "DELETE_FAILED") +
			event("root", "root", "root", nestedStack, "UPDATE_IN_PROGRESS") + "</StackEvents>",
		"child": "<StackEvents>" + event("child", "Logs", "logs", "Bucket", "DELETE_FAILED") +
			event("child", "child", "child", nestedStack, "UPDATE_IN_PROGRESS") + "</StackEvents>",
	})
	left, err := e.undeleted(t.Context(), "root", "", time.Time{})
	require.NoError(t, err)
	assert.Equal(t, []string{"App/Logs (Bucket) logs: in use"}, left)
}
