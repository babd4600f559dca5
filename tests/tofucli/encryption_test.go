package tofucli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func TestNothingThatIsStoredHasAnEncryptedStateInClear(t *testing.T) {
	t.Parallel()
	s := newStack(t, tofuopts.OpenTofu)
	state := s.useLocalState()
	s.env["TF_ENCRYPTION"] = `
key_provider "pbkdf2" "k" {
  passphrase = local.passphrase
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }`
	s.path, s.files = "prod", map[string]string{"key": "a passphrase", "prod/terraform.tfstate": "", "prod/main.tf": `
locals {
  passphrase = "${file("../key")} for ${basename(abspath(path.root))}"
  id         = terraform_data.a.id
}
resource "terraform_data" "a" {}
resource "terraform_data" "other" { input = "only in the state" }`}
	_, err := s.start().Apply(t.Context())
	require.NoError(t, err)

	replace := s.planned(ask(contract.ActionReplace, "terraform_data.a"), "replace terraform_data.a")
	assert.Contains(t, string(replace.planned.StateBackup), "encrypted_data")
	assert.NotContains(t, string(replace.planned.StateBackup)+string(replace.planned.Saved.Details), "only in the state")
	for _, name := range []string{"prod/main.tf", "prod/terraform.tfstate"} {
		assert.Equal(t, s.files[name], content(t, filepath.Join(replace.last.job.Root, name)), "the module is as it was")
	}
	unpacked := t.TempDir()
	require.NoError(t, tarball.Unpack(t.Context(), bytes.NewReader(replace.planned.Saved.Archive), unpacked, 0))
	file := content(t, filepath.Join(unpacked, "prod/.terraform/holdfast.tfplan"))
	assert.NotContains(t, file, "tfstate", "a plan's file is a zip with the state")

	// A plan whose key is lost is made again.
	var details map[string]any
	require.NoError(t, json.Unmarshal(replace.planned.Saved.Details, &details))
	details["key"] = []byte(`{"encryption_version": "v0", "encrypted_data": "AAAA"}`)
	lost, saved := *replace, *replace.planned.Saved
	saved.Details, err = json.Marshal(details)
	require.NoError(t, err)
	lost.planned.Saved = &saved
	again, err := lost.prepare()
	require.NoError(t, err)
	assert.False(t, again.LikeReviewed)
	assert.Equal(t, replace.planned.Document.Fingerprint(), again.Document.Fingerprint())

	before := content(t, state)
	assert.True(t, replace.carryOut().LikeReviewed)

	// A state that the backend did not take is kept as the CLI wrote it.
	unsaved := filepath.Join(t.TempDir(), "unsaved")
	require.NoError(t, os.Rename(state, unsaved))
	require.NoError(t, os.WriteFile(state, []byte(before), 0o600))
	_, err = s.start(func(job *engine.Job) { job.UnsavedState = unsaved }).ReadState(t.Context())
	require.NoError(t, err)
	assert.NoFileExists(t, unsaved)
	assert.NotEqual(t, before, content(t, state))
	assert.NotContains(t, content(t, state), "only in the state")
}
