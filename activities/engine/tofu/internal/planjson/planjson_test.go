package planjson

import (
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/mask"
)

func TestJSONPlanHidesSecretsOutsideStringValues(t *testing.T) {
	const address = `module.m["hidden-user"].aws_iam_user.name["hidden-user"]`
	masked, err := Masked(&tfjson.Plan{
		Config: &tfjson.Config{RootModule: &tfjson.ConfigModule{}},
		ResourceChanges: []*tfjson.ResourceChange{{Address: address, PreviousAddress: address, ModuleAddress: `module.m["hidden-user"]`, Change: &tfjson.Change{
			Importing:    &tfjson.Importing{ID: "hidden-user"},
			After:        map[string]any{"name": 1, "account": 987654321, "tags": map[string]any{"hidden-user": "owner"}},
			AfterUnknown: map[string]any{"roles": map[string]any{"hidden-user": true}},
		}}},
	}, mask.New("hidden-user", "987654321", "name"))
	require.NoError(t, err)
	assert.NotContains(t, string(masked), "hidden-user")
	assert.Contains(t, string(masked), `"address":"module.m[\"[secret]\"].aws_iam_user.name[\"[secret]\"]"`)
	assert.Contains(t, string(masked), `"after":{"account":"[secret]","name":1,"tags":{"[secret]":"owner"}}`)
}
