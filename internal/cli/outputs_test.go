package cli

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/outputsecret"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func outputsSecret(data, renamed map[string]string, plain ...string) *corev1.Secret {
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: viewtest.Namespace, Name: "out", OwnerReferences: []metav1.OwnerReference{{UID: "uid"}}},
		Data:       map[string][]byte{},
	}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	outputsecret.MarkPlain(secret, plain)
	outputsecret.MarkRenamed(secret, renamed)
	return secret
}

func withOutputs(secret string) viewtest.Edit {
	return func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Status.OutputsSecret = secret
		s.Status.Outputs = map[string]apiextensionsv1.JSON{
			"site_url": {Raw: []byte(`"https://a.example/?a=1&b=2"`)}, "ports": {Raw: []byte(`[80,443]`)},
			"banner":   {Raw: []byte(`"a  b\r\n\u001b[2J\u009b"`)},
			"password": {Raw: []byte(`"[secret]"`)}, "db": {Raw: []byte(`{"key":"[secret]","user":"app"}`)},
		}
	}
}

func stackSecret() *corev1.Secret {
	return outputsSecret(map[string]string{"PGPASSWORD": "hunter2", "db": `{"key":"k3y","user":"app"}`}, map[string]string{"PGPASSWORD": "password"})
}

func TestOutputsHideSecretsUnlessAsked(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, withOutputs("out")), stackSecret())
	assert.Equal(t, `NAME       VALUE
banner     "a  b\r\n\u001b[2J\u009b"
db         {"key":"[secret]","user":"app"}
password   [secret]
ports      [80,443]
site_url   https://a.example/?a=1&b=2
Secret values are hidden; --show-secrets shows them.
`, c.expect(0, "outputs", "app"))
	assert.Regexp(t, `"name": "password",\s+"secret": true,\s+"masked": "\[secret\]"\s+}`, c.expect(0, "outputs", "app", "-ojson"))
	for _, args := range [][]string{{"password"}, {"db"}, {"password", "-ojson"}} {
		assert.Regexp(t, `^Error: the output \w+ is secret.*--show-secrets`, c.expect(1, append([]string{"outputs", "app"}, args...)...))
	}
	assert.Equal(t, "[80,443]\n", c.expect(0, "outputs", "app", "ports", "--show-secrets"))
	for _, action := range c.Actions() {
		assert.NotEqual(t, "secrets", action.GetResource().Resource, "nothing so far needed the Secret")
	}

	assert.Equal(t, "hunter2\n", c.expect(0, "outputs", "app", "password", "--show-secrets"))
	assert.JSONEq(t, `{"key":"k3y","user":"app"}`, c.expect(0, "outputs", "app", "db", "--show-secrets", "-ojson"))
	assert.Contains(t, c.expect(0, "outputs", "app", "--show-secrets"), "password   hunter2\n")
}

func TestOneOutputIsExactExceptOnATerminal(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, withOutputs("")))
	assert.Equal(t, "https://a.example/?a=1&b=2\n", c.expect(0, "outputs", "app", "site url"))
	assert.Equal(t, "a  b\r\n\x1b[2J\u009b\n", c.expect(0, "outputs", "app", "banner"))
	assert.Equal(t, `"a  b\r\n\u001b[2J\u009b"`+"\n", c.expect(0, "outputs", "app", "banner", "-ojson"))
	assert.Contains(t, c.expect(1, "outputs", "app", "port"), `stack/app has no output "port"; it has banner, db, password`)
	assert.Contains(t, c.expect(0, "__complete", "outputs", "app", "p"), "password\nports\n")
	c.typed = "at a terminal"
	assert.NotRegexp(t, "[\x1b\u009b]", c.expect(0, "outputs", "app", "banner"))
}

func TestASecretOutputThatCannotBeReadFails(t *testing.T) {
	foreign := stackSecret()
	foreign.OwnerReferences = nil
	writing := viewtest.Stack("app", viewtest.Ready, withOutputs("out"))
	unwritten := viewtest.Stack("app", contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonOutputsNotWritten}, withOutputs("out"))
	forbidden := newCluster(t, writing, stackSecret())
	forbidden.Refuse("secrets", apierrors.NewForbidden(corev1.Resource("secrets"), "out", errors.New("no")))
	for why, c := range map[string]*cluster{
		"stack/app writes no Secret":                                newCluster(t, viewtest.Stack("app", viewtest.Ready, withOutputs(""))),
		"you lack the right to get the Secret out in the namespace": forbidden,
		"the Secret out is gone":                                    newCluster(t, writing),
		"does not belong to stack/app":                              newCluster(t, writing, foreign),
		"is not up to date":                                         newCluster(t, unwritten, stackSecret()),
		// The key "password" has another output.
		"does not put it into the Secret out": newCluster(t, writing,
			outputsSecret(map[string]string{"password": "hunter2"}, map[string]string{"password": "ports"})),
	} {
		for _, args := range [][]string{{"outputs", "app", "password", "--show-secrets"}, {"outputs", "app", "--show-secrets"}} {
			output := c.expect(1, args...)
			assert.Contains(t, output, why)
			assert.NotContains(t, output, "hunter2")
		}
	}
}

func TestATerraformsValuesComeFromItsSecret(t *testing.T) {
	tf := &terraformv1.Terraform{
		TypeMeta:   metav1.TypeMeta{APIVersion: terraformv1.GroupVersion.String(), Kind: "Terraform"},
		ObjectMeta: metav1.ObjectMeta{Namespace: viewtest.Namespace, Name: "net", UID: "uid"},
	}
	tf.Status.AvailableOutputs, tf.Status.OutputsSecret = []string{"count", "id", "token"}, "out"
	c := newCluster(t, tf, outputsSecret(map[string]string{"count": "3", "count__type": `"number"`, "id": "7", "token": "t0k"}, nil,
		"count", "count__type", "id"))
	assert.Contains(t, c.expect(0, "outputs", "net"), "NAME    VALUE\ncount   3\nid      7\ntoken   [secret]\n")
	assert.Equal(t, "3\n", c.expect(0, "outputs", "net", "count", "-ojson"))
	assert.Equal(t, "\"7\"\n", c.expect(0, "outputs", "net", "id", "-ojson"))
	assert.NotContains(t, c.expect(1, "outputs", "net", "token"), "t0k")
	assert.Equal(t, "t0k\n", c.expect(0, "outputs", "net", "token", "--show-secrets"))

	tf.Status.OutputsSecret = ""
	c = newCluster(t, tf)
	assert.Regexp(t, `(?s)id +\(not shown\).*terraform/net writes no Secret`, c.expect(0, "outputs", "net"))
	assert.Contains(t, c.expect(1, "outputs", "net", "id"), "writes no Secret")
}

func TestOutputsThatTheStatusOmitsComeFromTheSecret(t *testing.T) {
	stack := &cfnv1.CloudFormationStack{
		TypeMeta:   metav1.TypeMeta{APIVersion: cfnv1.GroupVersion.String(), Kind: "CloudFormationStack"},
		ObjectMeta: metav1.ObjectMeta{Namespace: viewtest.Namespace, Name: "queue", UID: "uid"},
	}
	stack.Status.Outputs = map[string]string{"Arn": "arn:1"}
	assert.Equal(t, "arn:1\n", newCluster(t, stack).expect(0, "outputs", "queue", "Arn"))

	stack.Status.Outputs = nil
	assert.Equal(t, "cloudformationstack/queue has no outputs.\n", newCluster(t, stack).expect(0, "outputs", "queue"))

	stack.Status.Conditions = []metav1.Condition{{Type: holdfastv1.OutputsOmittedCondition, Status: "True", Message: "They are too large."}}
	assert.Regexp(t, "writes no Secret.*They are too large", newCluster(t, stack).expect(1, "outputs", "queue"))

	stack.Status.OutputsSecret = "out"
	c := newCluster(t, stack, outputsSecret(map[string]string{"Arn": "arn:1", "Key": "k3y"}, nil, "Arn"))
	assert.Contains(t, c.expect(0, "outputs", "queue"), "Arn    arn:1\nKey    [secret]\n")
}
