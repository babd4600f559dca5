package tofu

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

func TestAStateThatCannotBeUnpackedIsUnreadableInEachWording(t *testing.T) {
	e := newEngine(t, map[string]string{"main.tf": ""}, tofuopts.Options{})
	for printed, want := range map[string]contract.Reason{
		"Error refreshing state: gzip: invalid header":         contract.ReasonStateUnreadable,
		"Error refreshing state\ngzip: invalid header":         contract.ReasonStateUnreadable,
		"Error loading state\nunexpected EOF":                  contract.ReasonStateUnreadable,
		"Error loading state\nGet \"https://host/state\": EOF": contract.ReasonRunFailed,
	} {
		var problem *contract.Problem
		require.ErrorAs(t, e.unreadable(engine.Failed("", "%s", printed)), &problem)
		assert.Equal(t, want, problem.Reason, printed)
	}
}
