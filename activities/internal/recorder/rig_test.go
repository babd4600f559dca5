package recorder

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/runrecord"
)

// testRun starts with the fake clock.
const testRun = "app-dc6acfac00"

var (
	object  = contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid"}
	testKey = archive.Key{Object: object, NamespaceUID: "team-uid", Run: testRun}
)

// rig is a worker's recorder, with a fake cluster and a bucket, on a fake clock.
type rig struct {
	*Recorder

	t    *testing.T
	stop context.CancelFunc
	// writes counts the creates in the cluster. refusal, if set, is their answer.
	writes  atomic.Int64
	refusal atomic.Pointer[error]
	// readsFail has the cluster fail each get.
	readsFail atomic.Bool
	// hangs keeps the worker from reaching the bucket, which reader always can.
	hangs  atomic.Bool
	reader *archive.Store
}

func withRig(t *testing.T, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		bucket := memblob.OpenBucket(nil)
		r := &rig{t: t, reader: archive.New(bucket)}
		funcs := interceptor.Funcs{Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			if r.writes.Add(1); r.refusal.Load() != nil {
				return *r.refusal.Load()
			}
			return c.Create(ctx, o)
		}}
		funcs.Get = func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			if r.readsFail.Load() {
				return errors.New("down")
			}
			return c.Get(ctx, key, o)
		}
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", UID: "team-uid"}}
		cluster := fake.NewClientBuilder().WithObjects(namespace).WithInterceptorFuncs(funcs).Build()
		r.start(Options{
			Worker: "worker-0", OperatorNamespace: "operator", Dir: t.TempDir(), Cluster: cluster, Log: logr.Discard(),
			RunLogs: runlogtest.NewStore(t, funcs), Outbox: &archive.Outbox{Client: cluster, Namespace: "operator"},
			Archive: &archive.Store{Open: func(context.Context) (*blob.Bucket, error) {
				if r.hangs.Load() {
					time.Sleep(time.Minute)
					return nil, errors.New("no answer")
				}
				return bucket, nil
			}},
		})
		test(t, r)
		r.stop()
		pass(2 * time.Hour)
	})
}

// start starts a worker's process, in the place of any earlier one.
func (r *rig) start(o Options) {
	if r.stop != nil {
		r.stop()
		synctest.Wait()
	}
	var err error
	r.Recorder, err = New(o)
	require.NoError(r.t, err)
	var ctx context.Context
	ctx, r.stop = context.WithCancel(r.t.Context())
	r.t.Cleanup(r.stop)
	go r.Maintain(ctx)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func jobOf(operation contract.Operation) *runnerapi.Job {
	request := &contract.RunRequest{Object: object, Operation: operation, Run: testRun, Ticket: "ticket"}
	if operation == contract.CheckDrift || operation == contract.PlanHeld {
		request.Run, request.Ticket, request.RecordAs = "", "", testRun
	}
	return &runnerapi.Job{Run: request}
}

// started begins an attempt, whose runner prints the lines.
func (r *rig) started(job *runnerapi.Job, lines ...string) *Attempt {
	a := r.Begin(job)
	a.Start(ledger.Place{Pod: "runner-0"})
	for _, line := range lines {
		a.Observe(runnerapi.Message{Log: line})
	}
	return a
}

func resultOf(outcome contract.Outcome, message string) runnerapi.Result {
	return runnerapi.Result{Result: contract.Result{Outcome: outcome, Message: message}}
}

// kept returns the one run that has a log in the cluster.
func (r *rig) kept() *runlog.Log {
	logs := runlog.Join(runlogtest.Chunks(r.t, r.options.RunLogs.Client)...)
	require.Len(r.t, logs, 1)
	return logs[0]
}

// deliver does the controller's part, and returns the run as the archive has it.
func (r *rig) deliver(key archive.Key) runrecord.Run {
	synctest.Wait()
	ctx, outbox := r.t.Context(), r.options.Outbox
	require.NoError(r.t, outbox.PutRun(ctx, key, runrecord.Run{}))
	var entries corev1.SecretList
	require.NoError(r.t, outbox.Client.List(ctx, &entries))
	for _, entry := range entries.Items {
		require.NoError(r.t, r.reader.Deliver(ctx, &entry))
	}
	run, err := r.reader.Get(ctx, key)
	require.NoError(r.t, err)
	return run
}

// archived returns the run's log as the archive has it, with each gap as one line.
func (r *rig) archived(key archive.Key) (lines []string) {
	synctest.Wait()
	for cursor := ""; ; {
		page, err := r.reader.Log(r.t.Context(), key, cursor, 1<<20)
		require.NoError(r.t, err)
		for _, segment := range page.Segments {
			if segment.Gap != "" {
				lines = append(lines, "<"+string(segment.Gap)+">")
				continue
			}
			zipped, err := gzip.NewReader(bytes.NewReader(segment.Data))
			require.NoError(r.t, err)
			text, err := io.ReadAll(zipped)
			require.NoError(r.t, err)
			lines = append(lines, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
		}
		if cursor = page.Next; cursor == "" {
			return lines
		}
	}
}

// asJSON lets times be compared whatever their zones.
func asJSON(t *testing.T, attempts []runrecord.Attempt) string {
	text, err := json.MarshalIndent(attempts, "", " ")
	require.NoError(t, err)
	return regexp.MustCompile(`"\d{4}-[^"]*"`).ReplaceAllStringFunc(string(text), func(quoted string) string {
		at, err := time.Parse(`"`+time.RFC3339+`"`, quoted)
		require.NoError(t, err)
		return at.UTC().String()
	})
}
