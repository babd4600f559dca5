// Package runlogtest makes logs as a worker does, for the tests of those who trim and read them.
package runlogtest

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
)

// NewStore returns a Store on a fake cluster, whose requests go through funcs.
func NewStore(t testing.TB, funcs interceptor.Funcs) *runlog.Store {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, holdfastv1.AddToScheme(scheme))
	return &runlog.Store{Client: fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(funcs).Build(), Log: logr.Discard()}
}

// Chunks lists all that a cluster has.
func Chunks(t testing.TB, cluster client.Reader) []holdfastv1.RunLog {
	t.Helper()
	var list holdfastv1.RunLogList
	require.NoError(t, cluster.List(t.Context(), &list))
	return list.Items
}

// Run names a run of an object as its workflow does.
func Run(object contract.ObjectRef, operation contract.Operation, startedAt time.Time) runlog.Run {
	return runlog.Run{Object: object, Name: fmt.Sprintf("%s-%x", object.Name, startedAt.UnixMilli()), Operation: operation}
}

// Write writes a whole attempt.
func Write(store *runlog.Store, run runlog.Run, startedAt time.Time, outcome contract.Outcome, lines ...string) {
	w := store.NewWriter(run, startedAt)
	for _, line := range lines {
		w.Line(line)
	}
	w.Close(runrecord.Attempt{Format: runrecord.Format, StartedAt: startedAt, Outcome: outcome})
}

// Noise returns numbered lines, each of which takes about 40 bytes compressed.
func Noise(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = NoiseLine(i)
	}
	return lines
}

// NoiseLine is one line of Noise.
func NoiseLine(i int) string { return fmt.Sprintf("%d %x", i, sha256.Sum256(fmt.Append(nil, i))) }
