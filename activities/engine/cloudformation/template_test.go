package cloudformation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryStatusHasAClass(t *testing.T) {
	statuses := cfntypes.StackStatus("").Values()
	assert.Len(t, statuses, 23)
	for _, status := range statuses {
		assert.NotEqual(t, unexpected, classOf(&cfntypes.Stack{StackStatus: status}), status)
	}
}

func TestTemplatesAsPeopleSaveThem(t *testing.T) {
	for name, body := range map[string]string{
		"short forms": "Resources:\n  A:\n    Type: T\n    Properties: {B: !Sub '${x}', C: !GetAtt [A, Arn]}\n",
		"Windows":     "\ufeffResources:\r\n  A:\r\n    Type: T\r\n",
		"tabbed JSON": "{\n\t\"Resources\": {\n\t\t\"A\": {\"Type\": \"a\\/b \\ud83d\\ude00\"}\n\t}\n}",
	} {
		parsed := parseTemplate([]byte(body))
		assert.Equal(t, body, string(parsed.body), name)
		assert.Len(t, parsed.resources(), 1, name)
	}
}

func TestBadTemplates(t *testing.T) {
	for body, cause := range map[string]string{"": "is empty", strings.Repeat("#", maxTemplate+1): "over 1 MiB"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "t"), []byte(body), 0o600))
		_, err := readTemplate(dir, "t")
		assert.ErrorContains(t, err, cause)
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	digest := func(body string) [32]byte { return parseTemplate([]byte(body)).digest() }
	plain := digest("Resources: {A: {Type: T, Properties: {B: x}}}")
	assert.Equal(t, plain, digest("# why\nResources:\n  A:\n    Type: 'T'\n    Properties:\n      B: x\n"))
	assert.NotEqual(t, plain, digest("Resources: {A: {Type: T, Properties: {B: !Ref x}}}"))
	assert.NotEqual(t, digest("Resources: [a"), digest("Resources: [b"))
}

func TestDigestTellsAQuotedScalarFromAnother(t *testing.T) {
	digest := func(scalar string) [32]byte { return parseTemplate([]byte("Version: " + scalar)).digest() }
	for _, scalar := range []string{"5.10", "0123", "0x1F", "null", "true"} {
		assert.NotEqual(t, digest(scalar), digest(`"`+scalar+`"`), scalar)
		assert.NotEqual(t, digest(scalar), digest("0x20"), scalar)
	}
}

func TestOnlyATransformCallsForGetTemplate(t *testing.T) {
	r := newRig(t, `{"Description": "Extract, Transform and Load", `+things("Transform=1")[1:])
	r.aws.Deny("GetTemplate")
	r.plan()

	for _, body := range []string{
		"Transform: AWS::Serverless-2016-10-31",
		"Resources: {A: {Properties: {B: [!Transform {Name: AWS::Include}]}}}",
		"Resources: {A: {Type: My::Own::Thing::MODULE}}",
		"Transform: [unparsed",
	} {
		assert.True(t, parseTemplate([]byte(body)).transformed(), body)
	}
}
