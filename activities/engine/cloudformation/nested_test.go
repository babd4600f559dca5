package cloudformation

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// answering is an engine whose AWS has one fixed answer for each stack or change set.
func answering(t *testing.T, answers map[string]string) *cfnEngine {
	t.Helper()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		answer := answers[in.FormValue("StackName")+in.FormValue("ChangeSetName")]
		_, _ = fmt.Fprintf(out, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", in.FormValue("Action"), answer)
	}))
	t.Cleanup(server.Close)
	return &cfnEngine{api: cfn.New(cfn.Options{
		BaseEndpoint: &server.URL, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	})}
}

// element writes XML from pairs of a child's name and its content.
func element(name string, children ...string) string {
	var content strings.Builder
	for i := 0; i < len(children); i += 2 {
		fmt.Fprintf(&content, "<%[1]s>%s</%[1]s>", children[i], children[i+1])
	}
	return fmt.Sprintf("<%[1]s>%s</%[1]s>", name, content.String())
}

func TestOutputsPassedBetweenNestedStacksAreNoChange(t *testing.T) {
	modify := func(resourceType, evaluation, source string, more ...string) string {
		detail := element("member", "Evaluation", evaluation, "ChangeSource", source)
		return "<member>" + element("ResourceChange", append(more, "Action", "Modify", "ResourceType", resourceType, "Details", detail)...) + "</member>"
	}
	nested := modify(nestedStack, "Dynamic", "Automatic") + modify(nestedStack, "Dynamic", "ResourceAttribute", "ChangeSetId", "child")
	for name, test := range map[string]struct {
		changes string
		differs bool
	}{
		"only what AWS cannot resolve":  {nested + modify("Alarm", "Dynamic", "ResourceAttribute"), false},
		"a parameter that was changed":  {nested + modify("Alarm", "Static", "ParameterReference"), true},
		"a nested stack's own template": {modify(nestedStack, "Static", "DirectModification"), true},
		"the outputs, and nothing else": {"", true},
	} {
		e := answering(t, map[string]string{
			"root":  "<Changes>" + test.changes + "</Changes>",
			"child": "<Changes>" + modify("Instance", "Static", "ParameterReference", "Replacement", "True") + "</Changes>",
		})
		listed, err := e.list(t.Context(), "root", "")
		require.NoError(t, err)
		assert.Equal(t, test.differs, listed.differs(), name)
	}
}

func TestCauseWithinANestedStackThatWasRolledBack(t *testing.T) {
	event := func(stack, name, id, resourceType, status, reason string) string {
		return element("member", "EventId", name+status, "StackId", stack, "LogicalResourceId", name, "PhysicalResourceId", id,
			"ResourceType", resourceType, "ResourceStatus", status, "ResourceStatusReason", reason)
	}
	e := answering(t, map[string]string{
		"root": "<StackEvents>" + event("root", "App", "child", nestedStack, "CREATE_FAILED", "Embedded stack failed") +
			event("root", "root", "root", nestedStack, "UPDATE_IN_PROGRESS", "") + "</StackEvents>",
		"child": "<StackEvents>" + event("child", "child", "child", nestedStack, "DELETE_IN_PROGRESS", "") +
			event("child", "Logs", "", "Bucket", "CREATE_FAILED", "The name is taken") +
			event("child", "child", "child", nestedStack, "CREATE_IN_PROGRESS", "") + "</StackEvents>",
	})
	assert.Equal(t, []string{"Logs (Bucket): The name is taken", "App (" + nestedStack + "): Embedded stack failed"}, e.causes(t.Context(), "root", beginsOperation))
}

func TestCauseWithinANestedChangeSet(t *testing.T) {
	const child = "arn:aws:cloudformation:us-east-1:000000000000:changeSet/child/1"
	e := answering(t, map[string]string{child: "<StatusReason>Template format error</StatusReason>"})
	reason := "Nested change set " + child + " was not successfully created: Currently in FAILED."
	assert.Equal(t, reason+" Template format error", e.explainFailure(t.Context(), "root", reason))
}
