package cloudformation

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// owned adds the tags that every stack of the rig has.
func owned(tags map[string]string) map[string]string {
	all := map[string]string{cfnopts.NamespaceTag: "team", cfnopts.NameTag: "app", cfnopts.VersionTag: "holdfast"}
	maps.Copy(all, tags)
	return all
}

func TestOthersTagsStayAndDroppedOnesGo(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.options.Tags = map[string]string{"stage": "test", "team": "blue"}
	r.apply()
	r.aws.Set("app", "UPDATE_COMPLETE", owned(map[string]string{"stage": "test", "team": "blue", "cost-centre": "7", "aws:service": "x"}))
	_, err := r.drift()
	require.NoError(t, err, "another's tag calls for no run")

	r.options.Tags = map[string]string{"stage": "live", "tier": "1"}
	assert.Equal(t, []string{
		`Change the stack's tag "stage" from "test" to "live".`,
		`Remove the stack's tag "team", which is "blue".`,
		`Add the tag "tier" to the stack, as "1".`,
	}, r.plan().Document.Notes)
	r.apply()
	want := owned(map[string]string{"stage": "live", "tier": "1", "cost-centre": "7"})
	assert.Equal(t, want, r.aws.Stack("app").Tags)

	r.template = things("a=2")
	r.apply()
	assert.Equal(t, want, r.aws.Stack("app").Tags, "a tag that was passed on is still another's")

	r.aws.Set("app", "CREATE_FAILED", nil)
	r.apply()
	assert.Equal(t, want, r.aws.Stack("app").Tags, "on a stack that is created anew")
}

// An object that was deployed by release 0.1.0, or by the controller for Flux, has no memo.
func TestDroppedTagGoesWithoutAMemo(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.options.Tags = map[string]string{"team": "blue"}
	r.apply()
	r.memo, r.options.Tags = "", nil
	r.apply()
	assert.Equal(t, owned(nil), r.aws.Stack("app").Tags)
}

// A creation has no note about its tags.
func TestIDOfACreationCoversItsTags(t *testing.T) {
	r := newRig(t, things("a=1"))
	reviewed := r.identity()
	r.options.Tags = map[string]string{"team": "blue"}
	assert.NotEqual(t, reviewed, r.identity())
}
