package statesecret_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

func TestAStateGoesBackOnlyWithItsLedger(t *testing.T) {
	f := controllertest.New(t)
	ref, ctx := f.Create("app"), t.Context()
	own := contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{Identity: controllertest.InSecret("app")}}, History: []contract.Run{{Name: "second", Outcome: contract.Succeeded}}}
	require.NoError(t, f.Ledgers.Grant(ctx, ref, ledger.Permit{}))
	for run, wentBack := range map[string]bool{"first": true, "second": false} {
		require.NoError(t, f.Ledgers.Update(ctx, ref, func(l *ledger.Ledger) error {
			l.Attempts = []ledger.Attempt{{Run: run, EndedAt: time.Now(), Result: &contract.Result{Outcome: contract.Succeeded}}}
			return nil
		}))
		assert.Equal(t, wentBack, f.States.MayHaveGoneBack(ctx, ref, own), run)
	}
}
