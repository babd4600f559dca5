package ownership_test

import (
	"context"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/leftstack"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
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
	record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"}
	require.NoError(t, f.Cluster.Update(t.Context(), &record.OrphanRecord))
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

func TestAKeptStateHasACopyWhereverItsMoveUnderAnOrphanRecordStops(t *testing.T) {
	identity, state := controllertest.InSecret("app"), snapshot.Compress([]byte(`{"version": 4, "resources": [{"type": "thing", "instances": [{}]}]}`))
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		ref := f.Create("app", func(tf *terraformv1.Terraform) { tf.Spec.DestroyResourcesOnDeletion = false })
		f.SetRecord(ref, owning(identity))
		at, _ := f.States.Locate(ref, identity)
		original := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: at.Name}, Data: map[string][]byte{"tfstate": state}}
		require.NoError(t, f.Cluster.Create(t.Context(), original))
		f.ForceFinalize(ref)
		require.NoError(t, f.Cluster.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ref.Namespace}}))
		require.NoError(t, f.Cluster.Delete(t.Context(), original))

		return func() error { return f.Ownership.FollowLeftStates(t.Context()) }, func(bool) {
			f.Collector.Grace = 0
			require.NoError(t, f.Collector.CollectAll(t.Context()))
			require.NoError(t, f.Ownership.FollowLeftStates(t.Context()))
			record := f.OnlyOrphan()
			assert.Equal(t, contract.ReasonStateKept, record.Reason())
			kept, err := f.States.Copies().Get(t.Context(), record.Spec.StateCopy)
			require.NoError(t, err)
			require.NotNil(t, kept)
			assert.Equal(t, state, kept.State)
		}
	})
}
