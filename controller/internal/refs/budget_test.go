package refs

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestOneSecretCannotBeMultipliedWithoutEnd(t *testing.T) {
	binding := secretKey("ours", "text")
	binding.Name = strings.Repeat("X", 1<<20)
	_, err := testReader().Resolve(t.Context(), slices.Repeat([]snapshot.Binding{binding}, 15))
	require.NoError(t, err)

	_, err = testReader().Resolve(t.Context(), slices.Repeat([]snapshot.Binding{binding}, 17))
	var problem *contract.Problem
	require.ErrorAs(t, err, &problem)
	require.Contains(t, problem.Message, "past 16 MiB")
}
