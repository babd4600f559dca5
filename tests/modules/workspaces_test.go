package modules

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

const namedByWorkspace = `resource "terraform_data" "it" {}
output "workspace" { value = terraform.workspace }`

// byTags makes an object for the workspace "app-prod" among those with a tag.
func byTags(t *testing.T, existing ...string) (*object, *tfe) {
	o := newObject(t, files{"main.tf": namedByWorkspace})
	server := startTFE(t, o, existing...)
	o.options.Workspace, o.options.CustomBackend = "app-prod", ""
	o.options.Cloud = &tofuopts.Cloud{Hostname: server.host(), Organization: "org", Tags: []string{"app"}}
	o.fromSecret(tofuopts.CloudToken, map[string]string{"token": tfeToken})
	return o, server
}

// byPrefix makes an object for the workspace "app-prod" among those with a prefix.
func byPrefix(t *testing.T, existing ...string) (*object, *tfe) {
	o := newObject(t, files{"main.tf": namedByWorkspace})
	server := startTFE(t, o, existing...)
	o.options.Workspace, o.options.CustomBackend = "prod", fmt.Sprintf(`backend "remote" {
  hostname     = %q
  organization = "org"
  token        = %q
  workspaces { prefix = "app-" }
}`, server.host(), tfeToken)
	return o, server
}

var workspaceFamilies = map[string]func(*testing.T, ...string) (*object, *tfe){"tags": byTags, "prefix": byPrefix}

func TestTheSpecChoosesAmongWorkspacesByTagsOrPrefix(t *testing.T) {
	t.Parallel()
	for family, newObject := range workspaceFamilies {
		for _, cli := range bothCLIs {
			for _, existing := range [][]string{nil, {"app-dev"}, {"app-dev", "app-test"}, {"app-dev", "app-prod"}} {
				t.Run(fmt.Sprint(family, cli, existing), func(t *testing.T) {
					o, server := newObject(t, existing...)
					o.options.CLI = cli
					want := server.states()
					require.NoError(t, o.engine().Probe(t.Context()))
					require.Equal(t, want, server.states(), "a probe creates nothing")

					assert.Equal(t, o.options.Workspace, o.apply()["workspace"])
					want["app-prod"] = true
					assert.Equal(t, want, server.states())
				})
			}
		}
	}
}

func TestALostWorkspaceIsNotCreatedAgain(t *testing.T) {
	t.Parallel()
	for _, newObject := range workspaceFamilies {
		o, server := newObject(t, "app-dev", "app-test")
		_, err := o.engine().Destroy(t.Context())
		require.NoError(t, err, "there is nothing to destroy")

		o.edit = func(job *engine.Job) { job.StateExpected = true }
		var problem *contract.Problem
		require.ErrorAs(t, o.failure(), &problem)
		assert.Equal(t, contract.ReasonStateMissing, problem.Reason)
		assert.NotContains(t, server.states(), "app-prod")
	}
}

func TestWithNoWorkspaceInTheSpecThereMustBeJustOne(t *testing.T) {
	t.Parallel()
	for _, newObject := range workspaceFamilies {
		o, server := newObject(t, "app-dev")
		o.options.Workspace = tofuopts.DefaultWorkspace
		o.apply()
		assert.Equal(t, map[string]bool{"app-dev": true}, server.states())

		for _, existing := range [][]string{nil, {"app-dev", "app-test"}} {
			o, _ := newObject(t, existing...)
			o.options.Workspace = tofuopts.DefaultWorkspace
			assertInvalid(t, o.engine().Probe(t.Context()), "spec.workspace")
		}
	}
}

func TestAnEncryptedStateThatWasKeptIsSavedToACloudWorkspace(t *testing.T) {
	t.Parallel()
	source := files{"main.tf": `resource "terraform_data" "it" {}`, "encryption.tf": terraformBlock(encryption)}
	elsewhere := newObject(t, source)
	elsewhere.apply()

	o, _ := byTags(t, "app-dev", "app-prod")
	o.source = source
	o.edit = func(job *engine.Job) { require.NoError(t, os.Rename(elsewhere.stateFile, job.UnsavedState)) }
	outcome, err := o.engine().ReadState(t.Context())
	require.NoError(t, err)
	assert.True(t, outcome.State.Populated)
}
