package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/lifecycle"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestInputsStoredWhileAnObjectIsFinalizedGoWithIt(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("a")
	f.Deliver(ref, contract.Change{})
	f.FinalizeDestroyed(ref)
	f.Put(ref, &snapshot.Inputs{}) // A reconcile that began before the finalizing stores them after it.

	reconciler := &lifecycle.Reconciler{
		Objects: f.Objects, Observed: f.Observed, Workflows: f.Workflows, Status: f.Status, Collector: f.Collector, Refusals: f.Refusals,
	}
	require.NoError(t, controllertest.Err(reconciler.Reconcile(t.Context(), ref.WithoutUID())))
	assert.Empty(t, f.SecretsOf(ref))
}
