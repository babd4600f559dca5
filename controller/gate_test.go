package controller

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

func deployment(stack string) *contract.Deployment {
	return &contract.Deployment{Fetched: contract.Fetched{Identity: contract.Identity{Backend: "s3://state", Stack: stack}}}
}

// beforeWrites has every write ask check first, until the returned function is called.
func (f fixture) beforeWrites(check func(client.Object) error) (stop func()) {
	stopped := false
	guard := func(object client.Object, write func() error) error {
		if !stopped {
			if err := check(object); err != nil {
				return err
			}
		}
		return write()
	}
	f.cluster = interceptor.NewClient(f.cluster.(client.WithWatch), interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return guard(o, func() error { return c.Create(ctx, o, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			return guard(o, func() error { return c.Update(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			return guard(o, func() error { return c.Patch(ctx, o, patch, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return guard(o, func() error { return c.Delete(ctx, o, options...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, options ...client.SubResourceUpdateOption) error {
			return guard(o, func() error { return c.Status().Update(ctx, o, options...) })
		},
	})
	f.ledgers.Client, f.snapshots.Client = f.cluster, f.cluster
	return func() { stopped = true }
}

// atEveryWrite runs an operation that is stopped after 0, 1, 2… writes, until it needs no more.
func atEveryWrite(t *testing.T, prepare func(fixture) (operation func() error, check func(finished bool))) {
	t.Helper()
	for writes, finished := 0, false; !finished; writes++ {
		t.Run(fmt.Sprint("after ", writes), func(t *testing.T) {
			f := newFixture(t)
			operation, check := prepare(f)
			left := writes
			stop := f.beforeWrites(func(client.Object) error {
				if left--; left < 0 {
					return errors.New("the controller has died")
				}
				return nil
			})
			_ = operation()
			stop()
			finished = left >= 0
			check(finished)
		})
	}
}

// next is the report that follows what the status has.
func (f fixture) next(ref contract.ObjectRef, record contract.Record) contract.Report {
	s := f.live(ref)
	record.Format, record.UID, record.Sequence, record.Generation = contract.RecordFormat, ref.UID, s.stored.Sequence+1, s.object.GetGeneration()
	f.sightings.note(contract.Desired{Object: ref, Digest: "desired"})
	return contract.Report{Object: ref, Record: record, After: s.stored}
}

func (f fixture) orphanedStacks() (stacks []string) {
	orphans, err := f.orphans(f.t.Context(), f.cluster)
	require.NoError(f.t, err)
	for _, o := range orphans {
		stacks = append(stacks, o.Spec.Identity.Stack)
	}
	return stacks
}

func TestAReturnToALeftStackCanStopAfterAnyWrite(t *testing.T) {
	atEveryWrite(t, func(f fixture) (func() error, func(bool)) {
		ref, ctx := f.create("app"), f.t.Context()
		f.writeRecord(ref, contract.Record{Deployed: deployment("b")})
		require.NoError(f.t, f.recordOrphan(ctx, f.live(ref), contract.Orphan{Reason: contract.ReasonIdentityChanged, Deployment: *deployment("a")}))
		request := contract.BeginRequest{
			Report: f.next(ref, contract.Record{Deployed: deployment("a")}), Desired: "desired", Ticket: "ticket", Claim: deployment("a").Identity,
			Abandon: &contract.Orphan{Reason: contract.ReasonIdentityChanged, Deployment: *deployment("b")},
		}
		return func() error { return second(f.begin(ctx, request)) }, func(finished bool) {
			owned := f.live(ref).record.Identity().Stack
			assert.Subset(f.t, append(f.orphanedStacks(), owned), []string{"a", "b"}, "a stack is in no status and no record")
			assert.True(f.t, owned == "a" || !finished)
			require.NoError(f.t, f.reclaimOrphans(ctx))
			assert.ElementsMatch(f.t, []string{"a", "b"}, append(f.orphanedStacks(), owned), "the sweep leaves no false record")
		}
	})
}

func TestAReleaseCanStopAfterAnyWrite(t *testing.T) {
	atEveryWrite(t, func(f fixture) (func() error, func(bool)) {
		ref, ctx := f.create("app"), f.t.Context()
		deployed := deployment("a")
		deployed.Change.Inputs = f.put(ref, &snapshot.Inputs{Engine: "deployed"})
		f.put(ref, &snapshot.Inputs{Engine: "unused"})
		require.NoError(f.t, second(f.begin(ctx, contract.BeginRequest{Report: f.next(ref, contract.Record{Deployed: deployed}), Desired: "desired", Ticket: "ticket"})))
		f.deleteWith(ref, nil)
		request := contract.FinalizeRequest{Report: f.next(ref, contract.Record{Deployed: deployed}), Desired: "desired", Orphan: &contract.Orphan{Deployment: *deployed}}
		return func() error { return second(f.release(ctx, request)) }, func(bool) {
			_, err := f.read(ctx, f.cluster, ref)
			entries, _ := f.ledgers.Get(ctx, ref)
			assert.True(f.t, err == nil || entries.Closed && len(f.orphanedStacks()) == 1, "the object went first")
			require.NoError(f.t, second(f.release(ctx, request)))
			require.NoError(f.t, f.collectOf(ctx, ref))
			held, err := f.holdingsOf(ctx, f.cluster, client.HasLabels{snapshot.OwnerLabel})
			require.NoError(f.t, err)
			assert.Equal(f.t, []string{"a"}, f.orphanedStacks())
			assert.Len(f.t, held[ref], 2, "the ledger and what was deployed")
			assert.Contains(f.t, held[ref], deployed.Change.Inputs)
		}
	})
}

func second[T any](_ T, err error) error { return err }

func TestARecordReplacesOnlyTheVersionThatItsWorkflowExpects(t *testing.T) {
	f := newFixture(t)
	ref, ctx := f.create("app"), t.Context()
	first := f.next(ref, contract.Record{SucceededRevision: "1"})
	for range 2 {
		verdict, err := f.report(ctx, first)
		require.NoError(t, err)
		assert.Equal(t, contract.Reply{Granted: true, Stored: first.Record.Version()}, verdict)
	}

	for _, sequence := range []int64{1, 9} {
		restored := first
		restored.Record.Sequence, restored.Record.SucceededRevision = sequence, "of an older Temporal"
		require.ErrorIs(t, second(f.report(ctx, restored)), errBehind)
	}

	ahead := f.next(ref, contract.Record{})
	ahead.After.Sequence, ahead.Record.Sequence = 5, 6
	verdict, err := f.report(ctx, ahead)
	require.NoError(t, err)
	assert.Equal(t, "1", verdict.Older.SucceededRevision)
	assert.Equal(t, "1", f.live(ref).record.SucceededRevision)
}

func TestABeginNeedsTheDesiredStateThatTheControllerSees(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	request := contract.BeginRequest{Report: f.next(ref, contract.Record{}), Desired: "an older one", Ticket: "ticket"}
	verdict, err := f.begin(t.Context(), request)
	require.NoError(t, err)
	assert.False(t, verdict.Granted)
	assert.True(t, f.link.doubts[named(ref)].resend)

	f.sightings.forget(ref)
	assert.ErrorIs(t, second(f.begin(t.Context(), request)), errUnobserved)
}

func TestATicketThatWasNeverUsedIsTakenBack(t *testing.T) {
	f := newFixture(t)
	ref, ctx := f.create("app"), t.Context()
	run := contract.Run{Name: "run", Ticket: "ticket"}
	require.NoError(t, second(f.begin(ctx, contract.BeginRequest{Report: f.next(ref, contract.Record{Current: &run}), Desired: "desired", Ticket: run.Ticket})))
	require.NoError(t, second(f.report(ctx, f.next(ref, contract.Record{History: []contract.Run{{Name: "run", Outcome: contract.Cancelled}}}))))
	entries, err := f.ledgers.Get(ctx, ref)
	require.NoError(t, err)
	assert.Empty(t, entries.Ticket)
}

func TestADestroyDropsNoRecordOfAStackThatMayBeAnother(t *testing.T) {
	f := newFixture(t)
	unresolved := contract.Identity{Project: "web"}
	left := contract.Orphan{Deployment: contract.Deployment{Fetched: contract.Fetched{Identity: unresolved}}}
	require.NoError(t, f.recordOrphan(t.Context(), f.live(f.create("other")), left))
	require.NoError(t, f.dropDestroyedOrphans(t.Context(), unresolved))
	f.onlyOrphan()
}

func TestAnObjectThatIsTooLargeGivesUpItsOutputsUntilItIsNot(t *testing.T) {
	f := newFixture(t)
	ref, ctx := f.create("app"), t.Context()
	record := contract.Record{Outputs: f.put(ref, &snapshot.Outputs{"url": {}})}
	outputs := func(o client.Object) []string { return o.(*terraformv1.Terraform).Status.AvailableOutputs }
	lift := f.beforeWrites(func(o client.Object) error {
		if len(outputs(o)) > 0 {
			return apierrors.NewInternalError(errors.New("etcdserver: request is too large"))
		}
		return nil
	})
	require.NoError(t, second(f.report(ctx, f.next(ref, record))))
	assert.Equal(t, record.Outputs, f.live(ref).record.Outputs)
	assert.True(t, isShed(f.live(ref)))

	lift()
	require.NoError(t, second(f.report(ctx, f.next(ref, record))))
	assert.Equal(t, []string{"url"}, outputs(f.live(ref).object))
	assert.False(t, isShed(f.live(ref)))
}

func TestAStateGoesBackOnlyWithItsLedger(t *testing.T) {
	f := newFixture(t)
	ref, ctx := f.create("app"), t.Context()
	own := contract.Record{Deployed: &contract.Deployment{}, History: []contract.Run{{Name: "second", Outcome: contract.Succeeded}}}
	k := f.kinds[ref.Kind]
	k.StateSecret = func(string, contract.Identity) (kind.StateSecret, bool) { return kind.StateSecret{}, true }
	f.kinds[ref.Kind] = k
	require.NoError(t, f.ledgers.Grant(ctx, ref, ledger.Permit{}))
	for run, wentBack := range map[string]bool{"first": true, "second": false} {
		require.NoError(t, f.ledgers.Update(ctx, ref, func(l *ledger.Ledger) error {
			l.Attempts = []ledger.Attempt{{Run: run, EndedAt: time.Now(), Result: &contract.Result{Outcome: contract.Succeeded}}}
			return nil
		}))
		assert.Equal(t, wentBack, f.stateWentBack(ctx, f.live(ref), own), run)
	}
}
