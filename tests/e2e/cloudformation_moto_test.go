package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

// Moto's account is always the same, so each of these tests has stack names of its own.

func TestCloudFormationExample(t *testing.T) {
	w := harness.Shared(t)
	moto := harness.StartMoto(t)
	const path = "cloudformation/template.yaml"
	template := example(t, path)
	repo := gitserver.Start(t).NewRepo("examples")
	repo.Commit("main", map[string]string{path: template})
	manifests := example(t, "cloudformation/moto.yaml") + "---\n" + example(t, "cloudformation/stack.yaml")
	w.Apply(strings.NewReplacer("http://127.0.0.1:5055", moto.URL, "https://git.holdfast.test/examples", repo.HTTPURL()).Replace(manifests))

	const name = "cloudformationstack/assets"
	assert.Equal(t, "True Succeeded", condition(t, w.AwaitReady(name).Conditions, "Ready"))
	assert.Contains(t, moto.S3(http.MethodGet, "", ""), "example-assets")
	status := w.GetCloudFormation("assets").Status
	assert.Contains(t, status.LastAppliedChangeSet, ":changeSet/holdfast-")
	assert.Equal(t, "cloudformation://us-east-1/123456789012", status.Identity.Backend)
	w.AwaitEvent(name, "info", "Created the change set")

	repo.Commit("main", map[string]string{path: strings.Replace(template, "Outputs:", "  Logs:\n    Type: AWS::S3::Bucket\n    Properties: {BucketName: example-logs}\nOutputs:", 1)})
	w.Run("holdfast", "retry", name)
	w.AwaitRuns(name, 2)
	assert.Contains(t, moto.S3(http.MethodGet, "", ""), "example-logs")

	output, err := w.Try("kubectl", "patch", "cfnstack", "assets", "--type=merge", "-p", `{"spec": {"stackName": "other"}}`)
	require.Error(t, err)
	assert.Contains(t, output, "stackName cannot be changed")

	w.Run("kubectl", "delete", "secret/aws", "cfnstack/assets")
	assert.NotContains(t, moto.S3(http.MethodGet, "", ""), "example-")
}

func TestCloudFormationLargeTemplateAndWorkersIdentity(t *testing.T) {
	t.Parallel()
	moto := harness.StartMoto(t)
	moto.Bucket("templates")
	env := harness.Start(t, devenv.Options{
		// No other engine gets these.
		WorkerEnv:      []string{"AWS_ENDPOINT_URL_STS=" + moto.URL, "AWS_ENDPOINT_URL_S3=" + moto.URL, "AWS_ENDPOINT_URL_CLOUDFORMATION=" + moto.URL},
		WorkerArgs:     []string{"--aws-identity-namespaces=trusted"},
		ControllerArgs: []string{"--template-bucket=templates", "--stack-tags=team=admin,cost=shared"},
	})
	large := "Resources:\n  B:\n    Type: AWS::S3::Bucket\n    Properties: {BucketName: !Sub 'large-${AWS::Region}'}\n" + strings.Repeat("# padding\r\n", 6000)
	asWorker := func(s *cfnSpec) {
		s.CredentialsSecretRef, s.StackTags = nil, []cfnv1.StackTag{{Key: "team", Value: "tenant"}}
	}

	other := env.World(t)
	other.CloudFormation("app", large, asWorker)
	other.AwaitReason(cfnApp, "AccessDenied", "--aws-identity-namespaces")

	w := env.WorldIn(t, "trusted")
	w.CloudFormation("app", large, asWorker)
	w.AwaitReady(cfnApp)
	w.Run("holdfast", "retry", cfnApp)
	w.AwaitRuns(cfnApp, 2)
	assert.Equal(t, 1, strings.Count(moto.S3(http.MethodGet, "templates", ""), "<Key>"))
	assert.Equal(t, large, moto.S3(http.MethodGet, fmt.Sprintf("templates/flux-app-%x.template", sha256.Sum256([]byte(large))), ""))
	described := moto.CloudFormation("DescribeStacks")
	assert.Regexp(t, `cost</Key>\s*<Value>shared`, described)
	assert.Regexp(t, `team</Key>\s*<Value>tenant`, described)

	w.CloudFormation("role", "Resources: {Q: {Type: 'AWS::SQS::Queue'}}", asWorker, func(s *cfnSpec) { s.RoleARN, s.Region = "arn:aws:iam::111122223333:role/deploy", "eu-west-1" })
	assert.Equal(t, "cloudformation://eu-west-1/111122223333", w.AwaitReady("cloudformationstack/role").Identity.Backend)
}

// The stack is tagged, and the status written, as the replaced controller would.
func TestCloudFormationMigration(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	moto := harness.StartMoto(t)
	w.Kill(w.Controller)
	w.UseAWS(moto.URL, "")
	template := example(t, "cloudformation/template.yaml")
	moto.CloudFormation("CreateStack", "StackName", "app", "TemplateBody", template,
		"Parameters.member.1.ParameterKey", "BucketName", "Parameters.member.1.ParameterValue", "inherited",
		"Tags.member.1.Key", cfnopts.VersionTag, "Tags.member.1.Value", "v0.2.9",
		"Tags.member.2.Key", cfnopts.NameTag, "Tags.member.2.Value", "app",
		"Tags.member.3.Key", cfnopts.NamespaceTag, "Tags.member.3.Value", w.Namespace)

	revision := w.Source("app", map[string]string{"template.yaml": template}).Revision
	object := w.NewCloudFormation("app", func(s *cfnSpec) { s.StackParameters = []cfnv1.StackParameter{{Key: "BucketName", Value: "inherited"}} })
	object.Finalizers = []string{cfnv1.Finalizer}
	require.NoError(t, w.Client.Create(t.Context(), object))
	object.Status = cfnv1.CloudFormationStackStatus{
		ObservedGeneration: 1, LastAppliedRevision: revision, LastAttemptedRevision: revision, LastAppliedChangeSet: "arn:old", LastAttemptedChangeSet: "arn:old",
		Conditions: []metav1.Condition{{Type: "Ready", Status: "True", Reason: "Succeeded", ObservedGeneration: 1, LastTransitionTime: metav1.Now()}},
	}
	require.NoError(t, w.Client.Status().Update(t.Context(), object))
	w.Revive(w.Controller)
	w.AwaitEvent(cfnApp, "info", "Took over")
	assert.Empty(t, w.Operations(cfnApp))
	assert.Equal(t, "arn:old", w.GetCloudFormation("app").Status.LastAppliedChangeSet)

	w.Run("holdfast", "retry", cfnApp)
	// Moto does not see that this change set is empty, as AWS would.
	assert.Regexp(t, "no changes|create 0, update 0, replace 0, delete 0", w.AwaitRuns(cfnApp, 1).History[0].Message)
	assert.Contains(t, moto.CloudFormation("DescribeStacks"), "v0.2.9")

	w.Run("kubectl", "delete", cfnApp)
	assert.NotContains(t, moto.S3(http.MethodGet, "", ""), "inherited")
}
