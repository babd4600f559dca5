package resolve

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"holdfast.dev/holdfast/controller/cloudformation"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/stack"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Should one of these change, as by an upgrade of a library, every such stack would run again.
func TestInputsKeepTheirDigests(t *testing.T) {
	const pod = `{nodeSelector: {a: b}, volumes: [{name: v, emptyDir: {}}], initContainers: [{name: i, image: i}]`
	const source = `sourceRef: {kind: GitRepository, name: app}, interval: 1h`
	for _, test := range []struct {
		kind       kind.Kind
		spec, want string
	}{
		{stack.Kind(), `{stack: dev, programRef: {name: app}, config: {a: b}, workspaceTemplate: {spec: {podTemplate: {spec: ` + pod + `}}}}}`, "3cbe4f05833ea97e"},
		{terraform.Kind(), `{` + source + `, vars: [{name: a, value: b}], runnerPodTemplate: {spec: ` + pod + `}},
			webhooks: [{stage: post-planning, url: "http://127.0.0.1", testExpression: "true"}]}`, "7d9e5410d06296fb"},
		{cloudformation.Kind(cloudformation.Defaults{}), `{` + source + `, stackName: app, stackParameters: [{key: a, value: b}]}`, "c39fdf157d3b5307"},
	} {
		resource := test.kind.New()
		require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: {namespace: team, name: app}, spec: `+test.spec+`}`), resource))
		spec := object.New(test.kind, resource).Spec
		require.Nil(t, spec.Problem)
		encoded, err := json.Marshal(spec.Inputs)
		require.NoError(t, err)
		assert.Equal(t, test.want, fmt.Sprintf("%.8x", sha256.Sum256(encoded)), string(encoded))
	}
	assert.Equal(t, "215b92e2765340fccfefe6af7d9aadda", digestOfFiles(snapshot.Key("key"), map[string][]byte{"b": []byte("2"), "a": []byte("1")}, ""))
}

func TestVariablesThatAreTooLargeTogetherAreRefused(t *testing.T) {
	values := map[string]string{}
	for i := range 24 {
		values[fmt.Sprint("V", i)] = strings.Repeat("x", 120_000)
	}
	assert.ErrorContains(t, checkEnv([]snapshot.Binding{{Values: values}}, nil), "The 24 environment variables are 2880")
}
