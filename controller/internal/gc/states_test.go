package gc_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/statecopy"
)

func TestWhenALedgerAndAStateCopyAreCollected(t *testing.T) {
	for name, test := range map[string]struct {
		gone, orphaned, running bool
		ledger, stateCopy       bool
	}{
		"the object lives":                  {ledger: true, stateCopy: true},
		"it has gone":                       {gone: true},
		"it has gone, and its engine runs":  {gone: true, running: true, ledger: true},
		"it has gone with an orphan record": {orphaned: true, ledger: true, stateCopy: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := controllertest.New(t)
			f.Collector.Grace = 0
			ref := f.Create("app")
			copyName := statecopy.Name(ref, f.Deploy(ref, &snapshot.Retained{}).Identity())
			copied := statecopy.Copy{ObjectMeta: snapshot.OwnedBy(ref, f.Namespace, copyName), State: []byte("state")}
			require.NoError(t, f.States.Copies().Put(t.Context(), copied))
			require.NoError(t, f.Ledgers.Grant(t.Context(), ref, ledger.Permit{Ticket: "ticket"}))
			if test.running {
				require.NoError(t, f.Ledgers.Update(t.Context(), ref, func(l *ledger.Ledger) error {
					l.Attempts = []ledger.Attempt{{Ticket: "ticket"}}
					return nil
				}))
			}
			if test.gone {
				f.FinalizeDestroyed(ref)
			} else if test.orphaned {
				f.ForceFinalize(ref)
			}

			require.NoError(t, f.Collector.CollectAll(t.Context()))
			assert.Equal(t, test.ledger, slices.Contains(f.SecretsOf(ref), ledger.Name(ref)), "the ledger")
			assert.Equal(t, test.stateCopy, slices.Contains(f.SecretsOf(ref), copyName), "the copy")
		})
	}
}

func TestTheInputsOfAnOrphanRecordsDestroyAreKept(t *testing.T) {
	f := controllertest.New(t)
	f.Collector.Grace = 0
	ref := f.Create("app")
	f.Deploy(ref, &snapshot.Retained{})
	f.ForceFinalize(ref)
	f.AskDestroy(f.OnlyOrphan())
	renewed := f.Put(ref, &snapshot.Inputs{Engine: "renewed"})
	require.NoError(t, f.Collector.CollectAll(t.Context()))
	assert.Contains(t, f.SecretsOf(ref), renewed)
}

func TestWhenAnUnsavedStateIsCollected(t *testing.T) {
	for name, test := range map[string]struct {
		stack                      string
		orphaned, unreadable, kept bool
		grace                      time.Duration
	}{
		"its object lives":                {stack: "app", kept: true},
		"an orphan record names it":       {stack: "app", orphaned: true, kept: true},
		"nothing names it":                {stack: "another"},
		"nothing names it yet":            {stack: "another", grace: time.Hour, kept: true},
		"an unreadable record may own it": {stack: "another", unreadable: true, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := controllertest.New(t)
			f.Collector.Grace = test.grace
			ref := f.Create("app")
			f.Deploy(ref, &snapshot.Retained{})
			unsaved := metav1.ObjectMeta{
				Name: statecopy.UnsavedName(ref.Namespace, controllertest.Identity(test.stack)), Labels: map[string]string{statecopy.UnsavedLabel: ""},
			}
			require.NoError(t, f.States.Copies().Put(t.Context(), statecopy.Copy{ObjectMeta: unsaved, State: []byte("state")}))
			if test.orphaned {
				f.ForceFinalize(ref)
			} else if test.unreadable {
				f.SetRawRecord(ref, []byte(`{"format":99}`))
			}

			require.NoError(t, f.Collector.CollectUnsavedStates(t.Context()))
			assert.Equal(t, test.kept, f.CachedSecret(t.Context(), f.Namespace, unsaved.Name) != nil)
		})
	}
}
