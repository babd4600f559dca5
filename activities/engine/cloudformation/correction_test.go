package cloudformation

import (
	"testing"

	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/localcloud"
)

// drifted returns a stack of a, b and c, in which a check has found that a has drifted.
func drifted(t *testing.T) *rig {
	r := newRig(t, things("a=1", "b=1", "c=1"))
	r.apply()
	r.cloud.Tamper("a", "by hand")
	found, err := r.drift()
	require.NoError(t, err)
	require.Equal(t, []string{"a (Local::Cloud::Thing)"}, found)
	r.refresh = true
	return r
}

func TestCorrectionThatGoesBeyondTheDriftNeedsApproval(t *testing.T) {
	for _, test := range []struct{ resource, replacement, cause string }{
		{"b", "True", "replace b (Local::Cloud::Thing)"},
		{"a", "True", "replace a (Local::Cloud::Thing)"},
		{"a", "Conditional", "perhaps replace a (Local::Cloud::Thing)"},
		{"b", "False", "update b (Local::Cloud::Thing), which had not drifted"},
	} {
		t.Run(test.cause, func(t *testing.T) {
			r := drifted(t)
			r.aws.Misjudge(test.resource, test.replacement)
			_, err := r.tryApply()
			require.ErrorContains(t, err, test.cause)
			assert.Contains(t, r.plan().ApprovalCause, test.cause)
			assert.Len(t, r.aws.Calls("ExecuteChangeSet"), 1)
			assert.Zero(t, r.aws.Stack("app").Unexecuted)

			reviewed := r.identity()
			r.approved = true
			assert.Equal(t, reviewed, r.identity())
			r.apply()
			assert.Equal(t, "1", r.cloud.Things()[0].Value)
		})
	}
}

func TestCorrectionOfTheDriftAloneNeedsNone(t *testing.T) {
	r := drifted(t)
	r.cloud.Remove("c")
	assert.Contains(t, r.plan().ApprovalCause, "create c", "no check has seen that yet")

	r.refresh = false
	_, err := r.drift()
	require.NoError(t, err)
	r.refresh = true
	assert.Empty(t, r.plan().ApprovalCause)
	assert.Equal(t, contract.Counts{Create: 1, Update: 1}, r.apply().Changes)
}

func TestCorrectionMayAlsoDoWhatANewTemplateAsks(t *testing.T) {
	r := drifted(t)
	r.template = things("a=1", "b=2", "d=1")
	assert.Empty(t, r.plan().ApprovalCause)

	r.aws.Misjudge("b", "False")
	cause := r.plan().ApprovalCause
	assert.Contains(t, cause, "update b", "the template changes another property")
	assert.NotContains(t, cause, "create d")
	assert.Zero(t, r.aws.Stack("app").Unexecuted)
}

func TestTemplateThatMayReplaceExcusesNoOtherReplacement(t *testing.T) {
	conditional := func(properties ...string) *entry {
		en := &entry{address: "Db"}
		en.Action, en.Replacement = cfntypes.ChangeActionModify, cfntypes.ReplacementConditional
		for _, name := range properties {
			target := cfntypes.ResourceTargetDefinition{Attribute: cfntypes.ResourceAttributeProperties, Name: &name}
			if name != "Size" {
				target.RequiresRecreation = cfntypes.RequiresRecreationConditionally
			}
			en.Details = append(en.Details, cfntypes.ResourceChangeDetail{Target: &target})
		}
		return en
	}
	asked := conditional("Version")
	assert.True(t, asked.accountsFor(conditional("Version", "Size"), true))
	assert.False(t, asked.accountsFor(conditional("Version", "Zone"), true))
	certain := conditional("Version")
	certain.Replacement = cfntypes.ReplacementTrue
	assert.False(t, asked.accountsFor(certain, true))
}

func TestResourceThatWasPutRightSinceTheCheckHasNotDrifted(t *testing.T) {
	r := drifted(t)
	r.cloud.Tamper("a", "1")
	r.aws.Misjudge("a", "False")
	assert.Contains(t, r.plan().ApprovalCause, "update a (Local::Cloud::Thing), which had not drifted")
}

func TestDriftCheckNamesWhatItCannotRead(t *testing.T) {
	r := newRig(t, things("a=1", "b=1"))
	r.apply()
	r.cloud.Fail(localcloud.Read, "b", "denied")
	found, err := r.drift()
	var unchecked *engine.UncheckedError
	require.ErrorAs(t, err, &unchecked)
	assert.Contains(t, unchecked.Message, "b (Local::Cloud::Thing)")
	assert.Empty(t, found)

	r.cloud.Tamper("a", "by hand")
	found, err = r.drift()
	require.ErrorAs(t, err, &unchecked)
	assert.Len(t, found, 1)

	r.cloud.Fail(localcloud.Read, "a", "denied")
	_, err = r.drift()
	require.ErrorContains(t, err, "Cannot look for drift")
	assert.NotErrorAs(t, err, &unchecked)
}
