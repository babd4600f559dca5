package archiver

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runrecord"
)

// informer tells its one handler of the Secrets that the rig's cluster creates.
type informer struct {
	cache.Informer
	toolscache.ResourceEventHandlerRegistration

	handler toolscache.ResourceEventHandler
}

func (*informer) HasSynced() bool                          { return true }
func (*informer) HasSyncedChecker() toolscache.DoneChecker { return nil }

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	i.handler = handler
	return i, nil
}

// rig is an archiver that runs in a bubble, where time passes only once all is idle.
type rig struct {
	*Archiver

	t      *testing.T
	outbox *archive.Outbox
	// reader sees the bucket even while that is down.
	reader *archive.Store
	down   atomic.Bool
	gets   atomic.Int64
}

func inRig(t *testing.T, adjust func(*Archiver), test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		bucket, secrets := memblob.OpenBucket(nil), &informer{}
		r := &rig{t: t, reader: archive.New(bucket)}
		cluster := fake.NewClientBuilder().WithGlobalResourceVersionCounter().WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
				object.SetCreationTimestamp(metav1.Now())
				err := c.Create(ctx, object, options...)
				if err == nil {
					secrets.handler.OnAdd(object.DeepCopyObject(), false)
				}
				return err
			},
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
				r.gets.Add(1)
				return c.Get(ctx, key, object, options...)
			},
		}).Build()
		r.outbox = &archive.Outbox{Client: cluster, Namespace: "operator"}
		r.Archiver = &Archiver{Cluster: cluster, Namespace: "operator", BudgetBytes: DefaultBudgetBytes, Grace: time.Hour}
		r.Store = &archive.Store{Open: func(context.Context) (*blob.Bucket, error) {
			if r.down.Load() {
				return nil, syscall.ENOSPC
			}
			return bucket, nil
		}}
		if adjust != nil {
			adjust(r.Archiver)
		}
		go func() { assert.NoError(t, r.Drain(t.Context(), secrets)) }()
		synctest.Wait()
		test(t, r)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func keyOf(name string) archive.Key {
	object := contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: name}
	return archive.Key{Object: object, NamespaceUID: "u1", Run: fmt.Sprintf("%s-%x", name, time.Now().UnixMilli())}
}

func (r *rig) putRun(name string) archive.Key {
	require.NoError(r.t, r.outbox.PutRun(r.t.Context(), keyOf(name), runrecord.Run{}))
	return keyOf(name)
}

func (r *rig) archived() (names []string) {
	page, err := r.reader.List(r.t.Context(), archive.Query{Scope: archive.Scope{Administrator: true}, Limit: 1000})
	require.NoError(r.t, err)
	for _, run := range page.Runs {
		names = append(names, run.Key.Object.Name)
	}
	return names
}

func (r *rig) secrets() []corev1.Secret {
	var secrets corev1.SecretList
	require.NoError(r.t, r.Cluster.List(r.t.Context(), &secrets))
	return secrets.Items
}

func TestEntriesAreDeliveredSoonAndAnEmptyOutboxCostsNothing(t *testing.T) {
	inRig(t, nil, func(t *testing.T, r *rig) {
		for i := range 3 * batchSize {
			r.putRun(fmt.Sprint("web", i))
		}
		tenants := &archive.Outbox{Client: r.Cluster, Namespace: "team"}
		require.NoError(t, tenants.PutRun(t.Context(), keyOf("forged"), runrecord.Run{}))
		pass(gather)
		assert.Len(t, r.archived(), 3*batchSize)
		assert.Len(t, r.secrets(), 1, "a tenant's Secret is no entry")

		pass(24 * time.Hour)
		assert.EqualValues(t, 3*batchSize, r.gets.Load())
	})
}

func TestAnOutageIsWaitedOutWithFewRequests(t *testing.T) {
	inRig(t, nil, func(t *testing.T, r *rig) {
		r.down.Store(true)
		for i := range 200 {
			r.putRun(fmt.Sprint("web", i))
		}
		pass(10 * time.Minute)
		assert.Len(t, r.secrets(), 200)
		assert.Equal(t, "it is full", r.Store.Health().Cause)
		assert.LessOrEqual(t, r.gets.Load(), int64(2*batchSize*(10*time.Minute/maxDelay+6)))

		r.down.Store(false)
		pass(maxDelay)
		assert.Len(t, r.archived(), 200)
		assert.Empty(t, r.secrets())
		assert.Zero(t, r.Store.Health())
	})
}

func TestBadEntriesDelayNoOther(t *testing.T) {
	inRig(t, nil, func(t *testing.T, r *rig) {
		create := func(name string, annotations map[string]string) {
			require.NoError(t, r.Cluster.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
				Namespace: "operator", Name: name, Labels: map[string]string{archive.OutboxLabel: "run"}, Annotations: annotations,
			}}))
		}
		create("misaddressed", map[string]string{"holdfast.dev/archive-key": "../elsewhere"})
		for i := range 2 * batchSize {
			create(fmt.Sprint("of-a-later-release-", i), map[string]string{"holdfast.dev/outbox-format": "99"})
		}
		pass(10 * time.Minute)
		r.putRun("web")
		pass(gather)
		assert.Equal(t, []string{"web"}, r.archived())
		assert.Len(t, r.secrets(), 2*batchSize, "a later release may still deliver its own")
		assert.Equal(t, 1, r.backlog.droppedOf(archive.RunPart))
	})
}

func TestAFullOutboxDropsPlansAndThenTheOldest(t *testing.T) {
	inRig(t, func(a *Archiver) { a.BudgetBytes = 20 << 10 }, func(t *testing.T, r *rig) {
		var note strings.Builder
		for range 700 {
			note.WriteString(rand.Text())
		}
		plan := plandoc.New(plandoc.Document{Notes: []string{note.String()}}) // Only one fits.
		r.down.Store(true)
		oldest := r.putRun("oldest")
		require.NoError(t, r.outbox.PutPlan(t.Context(), oldest, time.Now(), plan))
		pass(time.Second)
		require.NoError(t, r.outbox.PutPlan(t.Context(), keyOf("newer"), time.Now(), plan))
		pass(time.Second)
		assert.Equal(t, 1, r.backlog.droppedOf(archive.PlanPart))
		assert.Zero(t, r.backlog.droppedOf(archive.RunPart))

		r.down.Store(false)
		pass(maxDelay)
		_, err := r.reader.Plan(t.Context(), oldest)
		assert.ErrorIs(t, err, archive.ErrPlanLost)
		assert.Equal(t, []string{"oldest"}, r.archived())
	})
	inRig(t, func(a *Archiver) { a.BudgetBytes = 4 << 10 }, func(t *testing.T, r *rig) {
		r.down.Store(true)
		for _, name := range []string{"z", "y", "x", "w"} {
			r.putRun(name)
			pass(gather)
		}
		r.down.Store(false)
		pass(maxDelay)
		assert.Equal(t, []string{"w", "x"}, r.archived())
		page, err := r.reader.List(t.Context(), archive.Query{Scope: archive.Scope{Namespace: "team", NamespaceUID: "u1"}})
		require.NoError(t, err)
		assert.Len(t, page.Dropped, 1)
	})
}

func TestANamespaceThatFillsTheOutboxLosesItsOwnRuns(t *testing.T) {
	inRig(t, func(a *Archiver) { a.BudgetBytes = 20 << 10 }, func(t *testing.T, r *rig) {
		r.down.Store(true)
		quiet := r.putRun("quiet")
		require.NoError(t, r.outbox.PutPlan(t.Context(), quiet, time.Now(), plandoc.New(plandoc.Document{})))
		for range 100 {
			pass(time.Millisecond)
			key := keyOf("loud")
			key.Object.Namespace, key.NamespaceUID = "flood", "u2"
			require.NoError(t, r.outbox.PutRun(t.Context(), key, runrecord.Run{}))
		}
		pass(time.Second)
		assert.LessOrEqual(t, totalBytes(r.backlog.oldestFirst()), r.BudgetBytes)
		r.down.Store(false)
		pass(maxDelay)
		assert.Contains(t, r.archived(), "quiet")
		_, err := r.reader.Plan(t.Context(), quiet)
		assert.NoError(t, err)
	})
}

func TestWithNoArchiveEntriesAreCollectedAfterTheGrace(t *testing.T) {
	inRig(t, func(a *Archiver) { a.Store = nil }, func(t *testing.T, r *rig) {
		r.putRun("web")
		pass(r.Grace - time.Second)
		assert.Len(t, r.secrets(), 1)
		pass(time.Second)
		assert.Empty(t, r.secrets())
	})
}

func TestRunsExpireWithTheirDayAndAfterAnOutage(t *testing.T) {
	inRig(t, nil, func(t *testing.T, r *rig) {
		start := func(store *archive.Store, retention time.Duration) {
			go func() { assert.NoError(t, (&Expirer{Store: store, Retention: retention}).Start(t.Context())) }()
		}
		pass(6 * time.Hour) // A bubble begins at midnight.
		r.putRun("first")
		pass(day)
		r.putRun("second")
		start(r.reader, 0)
		start(r.reader, 2*day+time.Hour)
		pass(day + 19*time.Hour - time.Second)
		assert.Equal(t, []string{"second", "first"}, r.archived())
		pass(time.Second)
		assert.Equal(t, []string{"second"}, r.archived())

		r.down.Store(true)
		start(&archive.Store{Open: r.Store.Open}, time.Hour)
		pass(time.Minute)
		assert.Len(t, r.archived(), 1)
		r.down.Store(false)
		pass(expiryRetry)
		assert.Empty(t, r.archived())
	})
}
