package pulumi

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
)

func TestMadeUpNamesAreLeftOutOfAPlansIdentity(t *testing.T) {
	create := func(urn, name, size string) plannedStep {
		return newPlannedStep(apitype.StepEventMetadata{
			URN: urn, Op: apitype.OpCreate, New: &apitype.StepEventStateMetadata{Inputs: map[string]any{"name": name, "size": size}},
		})
	}
	plan := func(suffixes [2]string, size string) []plannedStep {
		return stableSteps(
			[]plannedStep{create("b", "fixed", "1"), create("a", "bucket-"+suffixes[0], size)},
			[]plannedStep{create("a", "bucket-"+suffixes[1], size), create("b", "fixed", "1")})
	}
	assert.Equal(t, plan([2]string{"1f", "2e"}, "small"), plan([2]string{"3d", "4c"}, "small"))
	assert.NotEqual(t, plan([2]string{"1f", "2e"}, "small"), plan([2]string{"1f", "2e"}, "large"))
}
