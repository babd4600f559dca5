package logbudget

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
)

// rig is a running Keeper, whose inventory hears of each write as it would from an informer.
type rig struct {
	*Keeper
	t        *testing.T
	requests atomic.Int64
	// refusing, if set, is a namespace in which deletions fail.
	refusing atomic.Value
}

func withKeeper(t *testing.T, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		store := runlogtest.NewStore(t, interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
				r.requests.Add(1)
				o.SetCreationTimestamp(metav1.Now())
				r.inventory.addChunk(o)
				return c.Create(ctx, o)
			},
			Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
				if r.requests.Add(1); r.refusing.Load() == o.GetNamespace() {
					return errors.New("refused")
				}
				r.inventory.removeChunk(keyOf(o))
				return c.Delete(ctx, o)
			},
		})
		r.Keeper = New(store, nil, nil, DefaultBytes)
		r.counted.Store(true)
		go r.keep(t.Context())
		test(t, r)
	})
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// run has an object, which exists, make a run with an attempt for each outcome. Each attempt prints line.
func (r *rig) run(path, line string, outcomes ...contract.Outcome) {
	r.inventory.addObject(&metav1.ObjectMeta{UID: types.UID(path)})
	run := runlogtest.Run(object(path), apply, time.Now().AddDate(40, 0, 0))
	for _, outcome := range outcomes {
		runlogtest.Write(r.store, run, time.Now(), outcome, line)
		r.pass(5 * time.Second)
	}
}

func (r *rig) lines() string {
	var lines []string
	for _, l := range runlog.Join(runlogtest.Chunks(r.t, r.store.Client)...) {
		require.NoError(r.t, l.Read(&runlog.Cursor{}, func(e runlog.Entry) error {
			if e.Type == runlog.Line {
				lines = append(lines, e.Text)
			}
			return nil
		}))
	}
	return strings.Join(lines, " ")
}

func (r *rig) metrics() map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(r.Keeper)
	families, err := registry.Gather()
	require.NoError(r.t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := family.GetName()
			for _, label := range m.GetLabel() {
				name = label.GetValue()
			}
			values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return values
}

func TestTheLifeOfAnObjectsLogs(t *testing.T) {
	withKeeper(t, func(t *testing.T, r *rig) {
		r.run("a/x", "first", ok)
		r.run("a/x", "failure", failed)
		r.run("a/x", "locked", slices.Repeat([]contract.Outcome{contract.Blocked}, 9)...)
		assert.Equal(t, "failure"+strings.Repeat(" locked", 9), r.lines())
		assert.Equal(t, 2.0, r.metrics()["holdfast_log_chunks"])
		assert.Equal(t, 1.0, r.metrics()["superseded"])

		before := r.requests.Load()
		r.pass(30 * 24 * time.Hour)
		assert.Equal(t, before, r.requests.Load(), "an idle object causes no request")

		r.run("a/x", "destroy", ok)
		r.inventory.removeObject(&metav1.ObjectMeta{UID: "a/x"})
		r.pass(23 * time.Hour)
		assert.Equal(t, "failure destroy", r.lines())
		r.pass(time.Hour)
		assert.Empty(t, r.lines())
		assert.Zero(t, r.metrics()["holdfast_log_bytes"])
	})
}

func TestANamespaceThatRefusesHoldsUpNoOther(t *testing.T) {
	withKeeper(t, func(t *testing.T, r *rig) {
		r.refusing.Store("a")
		for _, line := range []string{"a1", "a2", "b1", "b2"} {
			r.run(line[:1]+"/x", line, ok)
		}
		assert.Equal(t, "a1 a2 b2", r.lines())
		assert.EqualValues(t, 4+2, r.requests.Load(), "the refused deletion is not repeated at each change")

		r.refusing.Store("")
		r.pass(retryPause)
		assert.Equal(t, "a2 b2", r.lines())
	})
}

func TestAnAnswerIsDeletedOnlyIfNothingOwnsIt(t *testing.T) {
	withKeeper(t, func(t *testing.T, r *rig) {
		query := &metav1.ObjectMeta{Namespace: "a", Name: "query", UID: "query"}
		answer := runlog.Answer(query, 0, runlogtest.Run(object("a/x"), apply, now))
		require.NoError(t, r.store.Client.Create(t.Context(), answer))
		r.pass(48 * time.Hour)
		assert.Len(t, runlogtest.Chunks(t, r.store.Client), 1)

		answer.OwnerReferences = nil
		r.inventory.addChunk(answer)
		r.pass(time.Minute)
		assert.Empty(t, runlogtest.Chunks(t, r.store.Client))
	})
}

type noCRD struct{}

func (noCRD) GetInformer(context.Context, client.Object, ...cache.InformerGetOption) (cache.Informer, error) {
	return nil, errors.New("no matches for kind RunLog")
}

func TestAMissingCRDIsLoggedOnceAndStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logged := 0
		store := &runlog.Store{Log: funcr.New(func(string, string) { logged++ }, funcr.Options{})}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		assert.NoError(t, New(store, noCRD{}, nil, DefaultBytes).Start(ctx))
		assert.Error(t, ctx.Err())
		assert.Equal(t, 1, logged)
	})
}
