package runlog_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
)

var (
	began = time.UnixMilli(1_900_000_000_000)
	run   = runlogtest.Run(contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid"}, contract.Apply, began)
)

// rig is a fake cluster that notes what is asked of it.
type rig struct {
	*runlog.Store
	t *testing.T

	mu sync.Mutex
	// fail, if set, is asked before each write, with its verb.
	fail func(verb string) error
	// created has every chunk in order, as a watch would give them.
	created  []holdfastv1.RunLog
	requests int
	logged   int
	// present has the size of each chunk that exists. mostChunks and mostBytes are the most that there have been.
	present               map[string]int64
	mostChunks, mostBytes int64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, present: map[string]int64{}}
	r.Store = runlogtest.NewStore(t, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return r.write("create", func() error { return c.Create(ctx, o) }, func() {
				summary, _ := runlog.SummaryOf(o)
				r.created, r.present[o.GetName()] = append(r.created, *o.(*holdfastv1.RunLog)), summary.LogBytes
			})
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
			return r.write("delete", func() error { return c.Delete(ctx, o) }, func() { delete(r.present, o.GetName()) })
		},
	})
	r.Log = funcr.New(func(string, string) { r.locked(func() { r.logged++ }) }, funcr.Options{})
	return r
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) failWith(fail func(verb string) error) { r.locked(func() { r.fail = fail }) }

func (r *rig) write(verb string, do func() error, note func()) error {
	var fail func(string) error
	r.locked(func() { r.requests++; fail = r.fail })
	if fail != nil {
		if err := fail(verb); err != nil {
			return err
		}
	}
	if err := do(); err != nil {
		return err
	}
	r.locked(func() {
		note()
		var bytes int64
		for _, n := range r.present {
			bytes += n
		}
		r.mostChunks, r.mostBytes = max(r.mostChunks, int64(len(r.present))), max(r.mostBytes, bytes)
	})
	return nil
}

func (r *rig) chunks() []holdfastv1.RunLog { return runlogtest.Chunks(r.t, r.Client) }

func (r *rig) names() (names []string) {
	for _, chunk := range r.chunks() {
		names = append(names, chunk.Name)
	}
	return names
}

func (r *rig) log() *runlog.Log {
	logs := runlog.Join(r.chunks()...)
	require.Len(r.t, logs, 1)
	return logs[0]
}

// followed is what a watch from the start has read.
func (r *rig) followed() []string {
	var logs []*runlog.Log
	for _, chunk := range r.created {
		logs = append(logs, runlog.Join(chunk)...)
	}
	return read(r.t, logs...)
}

// read reads logs with one cursor, and spells each mark in angle brackets.
func read(t *testing.T, logs ...*runlog.Log) (text []string) {
	t.Helper()
	var cursor runlog.Cursor
	for _, l := range logs {
		require.NoError(t, l.Read(&cursor, func(e runlog.Entry) error {
			switch e.Type {
			case runlog.Began:
				text = append(text, "<began>")
			case runlog.Line:
				text = append(text, e.Text)
			case runlog.Cut:
				text = append(text, fmt.Sprintf("<cut %d>", e.Lines))
			case runlog.Lost:
				text = append(text, fmt.Sprintf("<lost %d>", e.Lines))
			case runlog.Ended:
				text = append(text, "<"+string(e.Outcome)+">")
			}
			return nil
		}))
	}
	return text
}

func attempt(outcome contract.Outcome, lines ...string) []string {
	return slices.Concat([]string{"<began>"}, lines, []string{"<" + string(outcome) + ">"})
}

// requireNoise checks that text accounts for each of n lines of noise once, and returns the number of cuts.
func requireNoise(t *testing.T, text []string, n int) (cuts int) {
	t.Helper()
	next := 0
	for _, line := range text {
		var lines int
		if line[0] != '<' {
			require.Equal(t, runlogtest.NoiseLine(next), line)
			next++
		} else if _, err := fmt.Sscanf(line, "<cut %d>", &lines); err == nil {
			next, cuts = next+lines, cuts+1
		}
	}
	require.Equal(t, n, next)
	return cuts
}
