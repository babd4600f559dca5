package tofu

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

func TestAChosenCLIIsNeverReplacedByTheOther(t *testing.T) {
	image := t.TempDir()
	t.Setenv("PATH", image)
	detect := func(inSpec, ofPool tofuopts.CLI) error {
		c, err := newCLI(&engine.Job{DefaultCLI: ofPool}, inSpec, map[string]string{})
		if err == nil {
			_, err = c.detectTool(t.Context())
		}
		return err
	}
	require.NoError(t, os.WriteFile(filepath.Join(image, "tofu"), []byte("#!/bin/sh\necho OpenTofu v1.12.1"), 0o700))
	assert.ErrorContains(t, detect("", tofuopts.Terraform), "The worker pool's CLI is Terraform, but the run's image has no terraform")
	assert.ErrorContains(t, detect(tofuopts.Terraform, ""), "spec.cli is Terraform, but the run's image has no terraform")
	assert.NoError(t, detect(tofuopts.OpenTofu, tofuopts.Terraform))

	require.NoError(t, os.Symlink("tofu", filepath.Join(image, "terraform")))
	assert.ErrorContains(t, detect(tofuopts.Terraform, ""), "/terraform is OpenTofu 1.12.1")
}

func TestOnlyAnOpenTofuThatKnowsTheFlagIsToldToAcceptForgetting(t *testing.T) {
	assert.Equal(t, []string{"-suppress-forget-errors"}, tool{tofuopts.OpenTofu, "1.12.0"}.applyFlags())
	assert.Empty(t, tool{tofuopts.OpenTofu, "1.11.14"}.applyFlags())
	assert.Empty(t, tool{tofuopts.Terraform, "1.15.5"}.applyFlags())
}
