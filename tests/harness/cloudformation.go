package harness

import (
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/localaws"
)

// Template is the same program as a template for the scripted AWS, which declares the parameters given.
func (things Things) Template(parameters ...string) string {
	declared, resources, outputs := map[string]any{}, map[string]any{}, map[string]any{}
	for _, name := range parameters {
		declared[name] = map[string]string{"Type": "String"}
	}
	for name, value := range things {
		resources[name] = map[string]any{"Type": localaws.ThingType, "Properties": map[string]any{"Name": name, "Value": value}}
		outputs[name] = map[string]string{"Value": "${" + name + ".value}"}
	}
	return string(JSON(map[string]any{"Parameters": declared, "Resources": resources, "Outputs": outputs}).Raw)
}

// UseAWS writes the Secret "aws", with dummy credentials for a server of the test's.
func (w *World) UseAWS(endpoint, sessionToken string) {
	w.t.Helper()
	w.Secret("aws", map[string]string{
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy\n", "AWS_SESSION_TOKEN": sessionToken,
		"AWS_REGION": motoRegion, "AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true",
	})
}

// NewCloudFormation is a stack of the source of the same name, which uses the Secret "aws" and is destroyed on deletion.
func (w *World) NewCloudFormation(name string, edits ...func(*cfnv1.CloudFormationStackSpec)) *cfnv1.CloudFormationStack {
	stack := &cfnv1.CloudFormationStack{ObjectMeta: w.Meta(name), Spec: cfnv1.CloudFormationStackSpec{
		StackName: name,
		SourceRef: holdfastv1.SourceReference{Kind: "GitRepository", Name: name},
		Interval:  "1h", RetryInterval: "1s", PollInterval: "200ms",
		CredentialsSecretRef:   &corev1.LocalObjectReference{Name: "aws"},
		DestroyStackOnDeletion: true,
	}}
	for _, edit := range edits {
		edit(&stack.Spec)
	}
	return stack
}

// CloudFormation publishes a template and creates what NewCloudFormation describes.
func (w *World) CloudFormation(name, template string, edits ...func(*cfnv1.CloudFormationStackSpec)) {
	w.t.Helper()
	w.Source(name, map[string]string{"template.yaml": template})
	require.NoError(w.t, w.Client.Create(w.t.Context(), w.NewCloudFormation(name, edits...)))
}

// GetCloudFormation reads a CloudFormationStack.
func (w *World) GetCloudFormation(name string) *cfnv1.CloudFormationStack {
	w.t.Helper()
	stack := &cfnv1.CloudFormationStack{ObjectMeta: w.Meta(name)}
	require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(stack), stack))
	return stack
}
