package ownership_test

import (
	"context"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
)

var shared = controllertest.Identity("shared")

func elsewhere(tf *terraformv1.Terraform) { tf.Namespace = "other" }

func owning(identity contract.Identity) contract.Record {
	return contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{Identity: identity}, Confirmed: true}}
}

// rival makes another object on the stack, and returns it.
type rival func(*testing.T, *controllertest.Fixture) contract.ObjectRef

func owner(edits ...func(*terraformv1.Terraform)) rival {
	return func(_ *testing.T, f *controllertest.Fixture) contract.ObjectRef {
		ref := f.Create("rival", edits...)
		f.SetRecord(ref, owning(shared))
		return ref
	}
}

func wanting(edits ...func(*terraformv1.Terraform)) rival {
	return func(_ *testing.T, f *controllertest.Fixture) contract.ObjectRef {
		ref := f.Create("rival", edits...)
		f.SetRecord(ref, contract.Record{Fetched: &contract.Fetched{Identity: shared}, Managed: "read"})
		return ref
	}
}

func deleting(readiness contract.Readiness, edits ...func(*terraformv1.Terraform)) rival {
	return func(_ *testing.T, f *controllertest.Fixture) contract.ObjectRef {
		ref, record := f.Create("rival", edits...), owning(shared)
		record.Readiness = readiness
		f.SetRecord(ref, record)
		return f.Delete(ref, nil).Ref
	}
}

func hasLeft(edits ...func(*terraformv1.Terraform)) rival {
	return func(t *testing.T, f *controllertest.Fixture) contract.ObjectRef {
		ref := owner(edits...)(t, f)
		f.ForceFinalize(ref)
		return ref
	}
}

func beingDestroyed(t *testing.T, f *controllertest.Fixture) contract.ObjectRef {
	hasLeft()(t, f)
	record := f.OnlyOrphan()
	f.AskDestroy(record)
	return record.Ref()
}

func fromBackup(_ *testing.T, f *controllertest.Fixture) contract.ObjectRef {
	ref := f.Create("rival")
	f.SetRawRecord(ref, []byte(`{"format":2,"uid":"old","deployed":{"identity":{"backend":"s3://state","stack":"shared"}}}`))
	return ref
}

func TestWhoMayClaimAStack(t *testing.T) {
	const granted, owned, left = "granted", "owned", "left"
	for name, test := range map[string]struct {
		rival    rival
		adopting bool
		takeOver string
		want     string
		// peer is the rival's claim in the claimant's desired state, or empty if the rival is not in it.
		peer contract.Claim
	}{
		"another owns it":                           {rival: owner(), want: owned, peer: contract.ClaimOwns},
		"one of another namespace owns it":          {rival: owner(elsewhere), want: owned, peer: contract.ClaimOwns},
		"another only wants it":                     {rival: wanting(), want: granted, peer: contract.ClaimWants},
		"one of another namespace only wants it":    {rival: wanting(elsewhere), want: granted},
		"another knows it only from a backup":       {rival: fromBackup, want: granted},
		"its owner is being destroyed":              {rival: deleting(contract.Working), adopting: true, want: owned, peer: contract.ClaimOwns},
		"its owner hands over to an adoption":       {rival: deleting(contract.HandingOver), adopting: true, want: granted, peer: contract.ClaimHandsOver},
		"its owner does not hand over to a run":     {rival: deleting(contract.HandingOver), want: owned, peer: contract.ClaimHandsOver},
		"nothing is handed to another namespace":    {rival: deleting(contract.HandingOver, elsewhere), adopting: true, want: owned, peer: contract.ClaimOwns},
		"it was left in this namespace":             {rival: hasLeft(), want: granted},
		"it was left in another namespace":          {rival: hasLeft(elsewhere), want: left, peer: contract.ClaimLeft},
		"a person allows the take-over":             {rival: hasLeft(elsewhere), takeOver: "other", want: granted},
		"the take-over names the wrong namespace":   {rival: hasLeft(elsewhere), takeOver: "third", want: left, peer: contract.ClaimLeft},
		"its orphan record's destroy was asked for": {rival: beingDestroyed, want: owned},
	} {
		t.Run(name, func(t *testing.T) {
			f := controllertest.New(t)
			other := test.rival(t, f)
			ref := f.Create("claimant", func(tf *terraformv1.Terraform) {
				tf.Annotations = map[string]string{holdfastv1.TakeOverAnnotation: test.takeOver}
			})
			f.SetRecord(ref, contract.Record{Fetched: &contract.Fetched{Identity: shared}})

			peers, err := f.Ownership.Peers(t.Context(), f.Live(ref))
			require.NoError(t, err)
			if test.peer == "" {
				assert.Empty(t, peers)
			} else if assert.Len(t, peers, 1) {
				assert.Equal(t, other, peers[0].Object)
				assert.Equal(t, test.peer, peers[0].Claim)
			}

			commit := func() (contract.Reply, error) { return contract.Reply{Granted: true}, nil }
			reply, err := f.Ownership.Claim(t.Context(), f.Live(ref), shared, test.adopting, commit)
			require.NoError(t, err)
			assert.Equal(t, map[string]contract.Reply{
				granted: {Granted: true},
				owned:   {Owner: &other},
				left:    {Left: &contract.Peer{Object: other, Identity: shared, Claim: contract.ClaimLeft}},
			}[test.want], reply)
		})
	}
}

func claim(t *testing.T, f *controllertest.Fixture, ref contract.ObjectRef, ticket string) func() error {
	request := contract.BeginRequest{Report: f.NextReport(ref, owning(shared)), Desired: controllertest.DesiredDigest, Claim: shared, Ticket: ticket}
	return func() error { return controllertest.Err(f.Begin.Begin(t.Context(), request)) }
}

func TestAClaimCountsBeforeTheCacheShowsIt(t *testing.T) {
	f := controllertest.New(t)
	first, second := f.Create("first"), f.Create("second")
	require.NoError(t, claim(t, f, first, "ticket")())
	stale := interceptor.NewClient(nil, interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return nil },
	})
	f.Ownership.Objects = object.NewStore(kube.Clients{Cache: stale, Cluster: f.Cluster}, f.Served, logr.Discard())

	require.NoError(t, claim(t, f, second, "ticket")())
	assert.False(t, f.Live(second).Record.Owns(shared))
}

func TestAStackHasOneOwnerWhereverAClaimStops(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		first, second := f.Create("first"), f.Create("second")
		begin := claim(t, f, first, "ticket")
		return begin, func(finished bool) {
			require.NoError(t, claim(t, f, second, "ticket")())
			require.NoError(t, begin(), "the first object's activity is repeated")
			assert.Equal(t, finished, f.Live(first).Record.Owns(shared))
			assert.Equal(t, !finished, f.Live(second).Record.Owns(shared))
		}
	})
}

func TestAStackIsNeverFreeForAnotherNamespaceWhereverItsOwnerStopsLeaving(t *testing.T) {
	for name, destroyOnDelete := range map[string]bool{"with an orphan record": true, "with its resources kept on purpose": false} {
		t.Run(name, func(t *testing.T) {
			controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
				leaving := owner(func(tf *terraformv1.Terraform) { tf.Spec.DestroyResourcesOnDeletion = destroyOnDelete })(t, f)
				deleted := f.Delete(leaving, map[string]string{holdfastv1.ForceFinalizeAnnotation: "now"})
				return func() error { return controllertest.Err(f.Finalize.FinalizeIfForced(t.Context(), deleted)) }, func(bool) {
					stranger := f.Create("stranger", elsewhere)
					require.NoError(t, claim(t, f, stranger, "ticket")())
					assert.False(t, f.Live(stranger).Record.Owns(shared))
				}
			})
		})
	}
}

func TestAHandOverLeavesAnOwnerWhereverItStops(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		old, renamed := deleting(contract.HandingOver)(t, f), f.Create("renamed")
		adopt := claim(t, f, renamed, "")
		request := contract.FinalizeRequest{Report: f.NextReport(old, f.Live(old).Record), Desired: controllertest.DesiredDigest}
		handOver := func() error {
			if err := adopt(); err != nil {
				return err
			}
			return controllertest.Err(f.Finalize.Finalize(t.Context(), request))
		}
		return handOver, func(bool) {
			found, err := f.Ownership.Owner(t.Context(), shared)
			require.NoError(t, err)
			assert.NotNil(t, found)

			require.NoError(t, handOver())
			found, err = f.Ownership.Owner(t.Context(), shared)
			require.NoError(t, err)
			assert.Equal(t, &renamed, found)
			assert.Empty(t, f.OrphanedStacks())
			assert.Nil(t, f.CachedSecret(t.Context(), f.Namespace, leftstack.Name(shared)), "a stack that has an owner was not left")
		}
	})
}

func TestTheDestroyOfAnOrphanRecordBlocksNoOtherStack(t *testing.T) {
	f := controllertest.New(t)
	beingDestroyed(t, f)
	assert.True(t, tryClaim(t, f, f.Create("claimant"), controllertest.Identity("another")).Granted)
}

func TestAStackIsLockedWhileAClaimIsCommitted(t *testing.T) {
	f := controllertest.New(t)
	var locked []string
	f.Ownership.Claims.SetLocks(recordingLocks{&locked})
	_, err := f.Ownership.Claim(t.Context(), f.Live(f.Create("claimant")), shared, false, func() (contract.Reply, error) {
		assert.Equal(t, []string{shared.Key()}, locked)
		return contract.Reply{}, nil
	})
	require.NoError(t, err)
	assert.Empty(t, locked)
}

// recordingLocks lists the keys that are locked.
type recordingLocks struct{ locked *[]string }

func (l recordingLocks) LockKey(key string) { *l.locked = append(*l.locked, key) }

func (l recordingLocks) UnlockKey(key string) error {
	*l.locked = slices.DeleteFunc(*l.locked, func(other string) bool { return other == key })
	return nil
}

func TestAStackThatAnotherOwnsIsOrphanedOnlyByAnObjectThatWasToDestroyIt(t *testing.T) {
	for name, test := range map[string]struct{ unclaimed, noDestroy, recorded bool }{
		"it knows the stack from a backup": {unclaimed: true},
		"it asked for no destroy":          {noDestroy: true},
		"it deployed the stack itself":     {recorded: true},
	} {
		f := controllertest.New(t)
		owner()(t, f)
		left := contract.Orphan{NoDestroy: test.noDestroy, Deployment: contract.Deployment{Fetched: contract.Fetched{Identity: shared}, Unclaimed: test.unclaimed}}
		require.NoError(t, f.Ownership.Abandon(t.Context(), f.Live(f.Create("leaving")), left))
		assert.Equal(t, test.recorded, len(f.OrphanedStacks()) == 1, name)
	}
}
