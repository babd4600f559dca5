package cloudformation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

func problemWith(tags []cfnv1.StackTag) *contract.Problem {
	return adapter{object: &cfnv1.CloudFormationStack{Spec: cfnv1.CloudFormationStackSpec{
		StackName: "app", SourceRef: holdfastv1.SourceReference{Kind: "GitRepository", Name: "app"}, StackTags: tags,
	}}}.Spec().Problem
}

func TestTagsThatAWSWouldRefuse(t *testing.T) {
	var many []cfnv1.StackTag
	for i := range 48 {
		many = append(many, cfnv1.StackTag{Key: fmt.Sprint(i), Value: strings.Repeat("é", 256)})
	}
	assert.Nil(t, problemWith(many[:47]))
	for cause, tags := range map[string][]cfnv1.StackTag{
		"48 tags":                many,
		`"team" has a value of`:  {{Key: "team"}},
		`"size" has a value of`:  {{Key: "size", Value: strings.Repeat("v", 257)}},
		"has a key of 129":       {{Key: strings.Repeat("k", 129), Value: "v"}},
		`"AWS:team" begins with`: {{Key: "AWS:team", Value: "v"}},
	} {
		problem := problemWith(tags)
		require.NotNil(t, problem, cause)
		assert.Contains(t, problem.Message, cause)
	}
}
