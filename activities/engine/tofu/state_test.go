package tofu

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

type nopObserver struct{ engine.Observer }

func (nopObserver) Journal([]contract.JournalEntry) {}

func stateWith(t *testing.T, resources string) (s state) {
	require.NoError(t, json.Unmarshal([]byte(`{"serial": 5, "resources": [`+resources+`]}`), &s))
	return s
}

const bucketInState = `{"mode": "managed", "type": "bucket", "name": "a", "instances": [{"attributes": {"id": "b-1"}}]}`

func TestWhichInterruptedCreatesAStateSettles(t *testing.T) {
	begun := contract.InterruptedCreate{Resource: "bucket.a", Type: "bucket", Progress: contract.CreateStarted}
	reopen := func(j *journal, resources string) *journal {
		return openJournal(&engine.Job{Observer: nopObserver{}, Journal: j.entries}, stateWith(t, resources))
	}
	listed := reopen(&journal{entries: []contract.JournalEntry{
		{InterruptedCreate: begun, Unchecked: true},
		{InterruptedCreate: contract.InterruptedCreate{Resource: "random_pet.name", Type: "random_pet", Progress: contract.CreateStarted}},
	}}, "")
	require.Equal(t, []contract.InterruptedCreate{begun}, listed.interrupted(), "a pet exists only in the state")

	assert.Empty(t, reopen(listed, bucketInState).interrupted(), "someone has imported it")

	listed.expect([]contract.InterruptedCreate{begun}, stateWith(t, ""))
	assert.Equal(t, []contract.InterruptedCreate{begun}, reopen(listed, bucketInState).interrupted(), "an apply has made a second one")
}

func TestWhichStatesAreTheOtherCLIs(t *testing.T) {
	of := func(host string) string {
		return `{"mode": "managed", "type": "a", "name": "a", "provider": "module.m.provider[\"` + host + `/hashicorp/aws\"].east"}`
	}
	tofu, terraform := tool{tofuopts.OpenTofu, "1.11.5"}, tool{tofuopts.Terraform, "1.15.5"}
	for name, test := range map[string]struct {
		running                         tool
		resources, stored, last, locked string
		other                           bool
	}{
		"Terraform's provider":                     {running: tofu, resources: of("registry.terraform.io"), other: true},
		"the same, which the module spells out":    {running: tofu, resources: of("registry.terraform.io"), locked: `provider "registry.terraform.io/hashicorp/aws" {}`},
		"OpenTofu's provider, under Terraform":     {running: terraform, resources: of("registry.opentofu.org"), other: true},
		"a newer OpenTofu's":                       {running: tofu, resources: of("registry.opentofu.org"), stored: "1.12.1"},
		"a version that OpenTofu has not reached":  {running: tofu, resources: bucketInState, stored: "1.15.5", other: true},
		"a version from before OpenTofu":           {running: tofu, resources: bucketInState, stored: "1.3.9", other: true},
		"an older OpenTofu's":                      {running: tofu, resources: bucketInState, stored: "1.8.0", last: "OpenTofu 1.8.0"},
		"the object's own, from its earlier image": {running: terraform, resources: bucketInState, last: "OpenTofu 1.11.5", other: true},
	} {
		e := &tofuEngine{job: &engine.Job{Dir: t.TempDir(), Tool: test.last}, tool: test.running, state: stateWith(t, test.resources), storedVersion: test.stored}
		require.NoError(t, os.WriteFile(filepath.Join(e.job.Dir, ".terraform.lock.hcl"), []byte(test.locked), 0o600))
		assert.Equal(t, test.other, e.requireSameCLI() != nil, name)
		e.options.CLI = test.running.name
		assert.NoError(t, e.requireSameCLI(), name)
	}
}
