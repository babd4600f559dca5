package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
)

var (
	someKey     = Key{Object: contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "web"}, NamespaceUID: "u1", Run: "web-1a2b3c4d5e6"}
	someSegment = Segment{Attempt: time.Unix(1, 0), Lines: 1, Data: []byte("x")}
)

func newOutbox() *Outbox {
	return &Outbox{Client: fake.NewClientBuilder().Build(), Namespace: "operator"}
}

func entriesOf(t *testing.T, o *Outbox) []corev1.Secret {
	var secrets corev1.SecretList
	require.NoError(t, o.Client.List(t.Context(), &secrets))
	return secrets.Items
}

func TestNoNameLeadsOutsideItsPrefix(t *testing.T) {
	store, outbox := New(memblob.OpenBucket(nil)), newOutbox()
	for _, bad := range []string{"..", "../other", "a/b", "a_u2_Stack_b", ".hidden", "a\n", "a b"} {
		for _, set := range []func(*Key){
			func(k *Key) { k.Object.Name = bad }, func(k *Key) { k.Object.Namespace = bad }, func(k *Key) { k.Object.Kind = bad },
			func(k *Key) { k.NamespaceUID = bad }, func(k *Key) { k.Run = bad },
		} {
			key := someKey
			set(&key)
			assert.ErrorIs(t, store.PutLog(t.Context(), key, someSegment), ErrInvalid, "%+v", key)
			assert.ErrorIs(t, outbox.PutRun(t.Context(), key, runrecord.Run{}), ErrInvalid, "%+v", key)
			_, err := store.Get(t.Context(), key)
			assert.ErrorIs(t, err, ErrInvalid, "%+v", key)
		}
		team := Scope{Namespace: "team", NamespaceUID: "u1"}
		for _, q := range []Query{
			{}, {Scope: Scope{Namespace: "team"}}, {Scope: Scope{NamespaceUID: "u1"}}, {Scope: team, Cursor: bad},
			{Scope: Scope{Namespace: bad, NamespaceUID: "u1"}}, {Scope: Scope{Namespace: "team", NamespaceUID: "u1", Name: bad}},
		} {
			_, err := store.List(t.Context(), q)
			assert.ErrorIs(t, err, ErrInvalid, "%+v", q)
		}
	}
}

func TestTheLongestNamesFitAFolderWhichRetentionLeavesEmpty(t *testing.T) {
	folder, outbox := t.TempDir(), newOutbox()
	store := InFolder(folder)
	key := Key{
		Object:       contract.ObjectRef{Kind: "CloudFormationStack", Namespace: strings.Repeat("n", 63), Name: strings.Repeat("o", 253)},
		NamespaceUID: strings.Repeat("0", 36), Run: strings.Repeat("o", 253) + "-1a2b3c4d5e6",
	}
	require.NoError(t, outbox.PutRun(t.Context(), key, runrecord.Run{}))
	require.NoError(t, outbox.MarkLost(t.Context(), &entriesOf(t, outbox)[0]))
	for _, entry := range entriesOf(t, outbox) {
		require.NoError(t, store.Deliver(t.Context(), &entry))
	}
	require.NoError(t, store.PutLog(t.Context(), key, someSegment))
	id, err := key.id()
	require.NoError(t, err)
	require.NoError(t, store.put(t.Context(), id.planKey(noon), nil))

	_, err = store.Expire(t.Context(), id.start.AddDate(0, 0, 1))
	require.NoError(t, err)
	left, err := filepath.Glob(filepath.Join(folder, "*", "*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAnEntryIsMadeOnceAndIsNoSnapshot(t *testing.T) {
	outbox := newOutbox()
	for range 2 {
		require.NoError(t, outbox.PutRun(t.Context(), someKey, runrecord.Run{}))
	}
	entries := entriesOf(t, outbox)
	require.Len(t, entries, 1)
	_, owned := snapshot.OwnerOf(&entries[0])
	assert.False(t, owned, "it would be collected with its object")
	assert.False(t, snapshot.NewTally().Add(&entries[0]), "it would take the snapshots' budget")
}

// A status that was forged or restored can name a run that has ended, and the workflow then ends that run again.
func TestARunThatEndsAgainKeepsItsRecordAndItsPlan(t *testing.T) {
	store := New(memblob.OpenBucket(nil))
	putPlan := func(attempt time.Time, note string) {
		outbox := newOutbox()
		require.NoError(t, outbox.PutPlan(t.Context(), someKey, attempt, plandoc.New(plandoc.Document{Notes: []string{note}})))
		require.NoError(t, store.Deliver(t.Context(), &entriesOf(t, outbox)[0]))
	}
	end := func(at time.Time, approver string) {
		outbox := newOutbox()
		run := contract.Run{EndedAt: at, Approver: contract.Approver{Name: approver}}
		require.NoError(t, outbox.PutRun(t.Context(), someKey, runrecord.Run{Run: run}))
		require.NoError(t, store.Deliver(t.Context(), &entriesOf(t, outbox)[0]))
	}
	putPlan(noon.Add(-time.Minute), "of the last attempt")
	end(noon, "alice")
	putPlan(noon.Add(-time.Hour), "of an attempt whose result was lost")
	putPlan(noon.Add(time.Hour), "made afterwards")
	end(noon.Add(2*time.Hour), "mallory")

	run, err := store.Get(t.Context(), someKey)
	require.NoError(t, err)
	assert.Equal(t, "alice", run.Approver.Name)
	plan, err := store.Plan(t.Context(), someKey)
	require.NoError(t, err)
	assert.Equal(t, []string{"of the last attempt"}, plan.Notes)
}

func TestWithNoArchiveEverythingIsTaken(t *testing.T) {
	assert.NoError(t, (*Outbox)(nil).PutPlan(t.Context(), Key{}, noon, nil))
	assert.NoError(t, (*Store)(nil).PutLog(t.Context(), Key{}, Segment{}))
	assert.Empty(t, (*Store)(nil).Health().String())
}

func TestAHugeAttemptIsCutToOneSecretAndSaysSo(t *testing.T) {
	store, outbox := New(memblob.OpenBucket(nil)), newOutbox()
	attempt := runrecord.Attempt{StartedAt: time.Now()}
	for range 20_000 {
		attempt.Resources = append(attempt.Resources, runrecord.Resource{Address: rand.Text() + rand.Text() + rand.Text()})
	}
	require.NoError(t, errors.Join(outbox.PutAttempt(t.Context(), someKey, attempt), outbox.PutRun(t.Context(), someKey, runrecord.Run{})))
	for _, entry := range entriesOf(t, outbox) {
		assert.Less(t, EntryBytes(&entry), int64(1<<20))
		require.NoError(t, store.Deliver(t.Context(), &entry))
	}
	run, err := store.Get(t.Context(), someKey)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("(Only %d of 20000 resources are listed.)", len(run.Attempts[0].Resources)), run.Attempts[0].Message)
}

func TestAFolderThatIsNotMountedIsDownUntilItIs(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "volume")
	store := InFolder(folder)
	require.Error(t, store.PutLog(t.Context(), someKey, someSegment))
	health := store.Health()
	assert.Contains(t, health.Detail, folder)
	assert.NotContains(t, health.String(), folder, "tenants see this")

	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, store.PutLog(t.Context(), someKey, someSegment))
	assert.Zero(t, store.Health())
}

func TestAnUploadMayBeRepeatedWhereNothingMayBeReplaced(t *testing.T) {
	store := New(memblob.OpenBucket(nil))
	store.Writing.IfNotExist = true
	for range 2 {
		require.NoError(t, store.PutLog(t.Context(), someKey, someSegment))
	}
}

func TestADriverThatIgnoresItsContextHoldsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		opening := &Store{Open: func(context.Context) (*blob.Bucket, error) { <-never; return nil, os.ErrClosed }}
		require.Error(t, opening.PutLog(t.Context(), someKey, someSegment))
		assert.Equal(t, "it does not answer", opening.Health().Cause)

		_, err := request(t.Context(), New(memblob.OpenBucket(nil)), func(context.Context, *blob.Bucket) (any, error) { return <-never, nil })
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestARefusalOrAnUnknownHostIsNoMissingObject(t *testing.T) {
	_, missing := memblob.OpenBucket(nil).ReadAll(t.Context(), "absent") // Both drivers give their errors this code.
	assert.Equal(t, gcerrors.NotFound, codeOf(missing))
	assert.Equal(t, "it refuses the operator", Cause(errors.Join(missing, &googleapi.Error{Code: http.StatusForbidden})))
	assert.Equal(t, gcerrors.Unknown, codeOf(errors.Join(missing, &net.DNSError{IsNotFound: true})))
}

func TestAnErrorHasNoSignature(t *testing.T) {
	_, err := request(t.Context(), New(memblob.OpenBucket(nil)), func(context.Context, *blob.Bucket) (any, error) {
		return nil, errors.New(`Put "https://account/container/key?sp=cw&sig=c2VjcmV0%3D&sv=1": connection refused`)
	})
	assert.EqualError(t, err, `Put "https://account/container/key?sp=cw&sig=REDACTED&sv=1": connection refused`)
}
