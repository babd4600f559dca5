package tofucli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

func TestAPoolChoosesTheCLIButOnlyTheSpecLetsItConvertAState(t *testing.T) {
	t.Parallel()
	s := newStack(t, "")
	var last string
	apply := func(ofPool tofuopts.CLI) error {
		r := s.start()
		r.job.DefaultCLI, r.job.Tool = ofPool, last
		outcome, err := r.Apply(t.Context())
		if err == nil {
			last = outcome.Tool
		}
		return err
	}
	require.NoError(t, apply(tofuopts.Terraform))
	assert.Regexp(t, "^Terraform ", last)

	require.ErrorContains(t, apply(tofuopts.OpenTofu), "was last written by Terraform")

	s.options.CLI = tofuopts.OpenTofu
	require.NoError(t, apply(tofuopts.Terraform))
	assert.Regexp(t, "^OpenTofu ", last)
}
