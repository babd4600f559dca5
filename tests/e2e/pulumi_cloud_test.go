package e2e

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/pulumicloud"
)

func TestLifeOnPulumiCloud(t *testing.T) {
	w := harness.Shared(t)
	holdfast, cloud := cliTenant(t, w), pulumicloud.Start(t)
	for user, organization := range map[string]string{"ada": "acme", "bob": "globex"} {
		cloud.Grant(user+"-token", pulumicloud.User{Name: user, Organizations: []string{organization}, DefaultOrganization: organization})
		w.Secret(user, map[string]string{"accessToken": user + "-token"})
	}
	as := func(user, stack string) func(*spec) {
		return func(s *spec) {
			s.Backend, s.Stack, s.SecretsProvider = cloud.URL, stack, ""
			s.EnvRefs["PULUMI_ACCESS_TOKEN"] = harness.FromSecret(user, "accessToken")
		}
	}
	w.Deploy("app", things{"bucket": "a"}, as("ada", "dev"))
	assert.Equal(t, "acme/dev", w.AwaitReady("app").Identity.Stack)

	// An earlier release stored the name without its organization.
	stored := w.Read("app")
	text, err := stored.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, stored.UnmarshalJSON(bytes.ReplaceAll(text, []byte(`"acme/dev"`), []byte(`"dev"`))))
	w.RestoreStatus("app", stored)
	// The controller may start another workflow at any moment, so the status must be the old one by now.
	w.Run("temporal", "workflow", "terminate", "--workflow-id", w.WorkflowID("app"))
	w.Patch("app", `{"spec": {"finalizeTimeout": "1h"}}`)
	found := w.AwaitStatus("app", "to find its organization", func(s harness.Status) bool { return s.Identity.Account == "acme" })
	assert.Len(t, found.History, 1)

	// The name is qualified while a dead update holds the stack.
	dead := cloud.Abandon("acme/app/dev", "carl", time.Now())
	w.Edit("app", as("ada", "ACME/app/dev"))
	w.AwaitReason("app", "StackLocked", "carl", dead)
	holdfast(0, "unlock", "app", "--yes")
	assert.Equal(t, "dev", w.AwaitReady("app").Identity.Stack)
	assert.Equal(t, []string{"update succeeded", "update cancelled", "update succeeded"}, cloud.History("acme/app/dev"))

	// Another organization's token moves nothing unasked.
	w.Edit("app", as("bob", "dev"))
	w.AwaitReason("app", "AwaitingApproval", "acme/app/dev", "globex/app/dev")
	assert.Equal(t, []string{"acme/app/dev"}, cloud.Stacks())

	w.Stack("renamed", as("ada", "dev"), func(s *spec) { s.ProgramRef.Name = "app" })
	w.AwaitReason("renamed", "OwnedByAnother")
	w.Delete("app")
	w.AwaitGone("app")
	w.AwaitReady("renamed")
	assert.Equal(t, []string{"create bucket"}, w.Writes())

	w.Delete("renamed")
	w.AwaitGone("renamed")
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
}
