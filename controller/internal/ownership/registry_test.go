package ownership_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
)

func TestADestroyDropsNoRecordOfAStackThatMayBeAnother(t *testing.T) {
	f := controllertest.New(t)
	unresolved := contract.Identity{Project: "web"}
	left := contract.Orphan{Deployment: contract.Deployment{Fetched: contract.Fetched{Identity: unresolved}}}
	require.NoError(t, f.Orphans.Create(t.Context(), f.Live(f.Create("other")), left))
	require.NoError(t, f.Ownership.ForgetDestroyed(t.Context(), unresolved))
	f.OnlyOrphan()
}
