package report_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/memblob"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
)

// withArchive returns a fixture that has an outbox, and whose tenant's namespace was made at the given time.
func withArchive(t *testing.T, made time.Time) *controllertest.Fixture {
	t.Helper()
	f := controllertest.New(t)
	f.Report.Recorder.Outbox = &archive.Outbox{Client: f.Cluster, Namespace: f.Namespace}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: controllertest.Namespace}}
	namespace.UID, namespace.CreationTimestamp = "namespace-uid", metav1.NewTime(made)
	f.Report.Recorder.Cluster = fake.NewClientBuilder().WithObjects(namespace).Build()
	return f
}

// archived delivers the outbox, and lists the runs that the namespace's tenants, or else administrators, then see.
func archived(t *testing.T, f *controllertest.Fixture, administrator bool) (runs []contract.Run) {
	t.Helper()
	store := archive.New(memblob.OpenBucket(nil))
	var entries corev1.SecretList
	require.NoError(t, f.Cluster.List(t.Context(), &entries, client.HasLabels{archive.OutboxLabel}))
	for _, entry := range entries.Items {
		require.NoError(t, store.Deliver(t.Context(), &entry))
	}
	scope := archive.Scope{Administrator: administrator, Namespace: controllertest.Namespace, NamespaceUID: "namespace-uid"}
	page, err := store.List(t.Context(), archive.Query{Scope: scope})
	require.NoError(t, err)
	for _, listed := range page.Runs {
		runs = append(runs, listed.Run.Run)
	}
	return runs
}

func runAt(start time.Time) contract.Run {
	start = start.UTC().Truncate(time.Second)
	return contract.Run{
		Name: fmt.Sprintf("app-%x", start.UnixMilli()), Operation: contract.Plan, Outcome: contract.Succeeded, StartedAt: start, EndedAt: start,
	}
}

func TestAReportPutsItsRunsOnRecordOnce(t *testing.T) {
	f := withArchive(t, time.Now().Add(time.Hour)) // The API server's clock is ahead.
	request := f.NextReport(f.Create("app"), contract.Record{})
	request.EndedRuns = []contract.Run{runAt(time.Now())}
	for range 2 {
		require.NoError(t, controllertest.Err(f.Report.Report(t.Context(), request)))
	}
	assert.Equal(t, request.EndedRuns, archived(t, f, false))
}

func TestALateReportShowsNothingToALaterNamespaceOfThatName(t *testing.T) {
	f := withArchive(t, time.Now())
	gone := contract.ObjectRef{Kind: "Terraform", Namespace: controllertest.Namespace, Name: "app", UID: "gone"}
	outlasting := runAt(time.Now().Add(-2 * time.Minute))
	outlasting.EndedAt = outlasting.EndedAt.Add(time.Hour)
	runs := []contract.Run{runAt(time.Now().Add(-time.Minute)), outlasting}
	request := contract.Report{Object: gone, EndedRuns: runs}
	reply, err := f.Report.Report(t.Context(), request)
	require.NoError(t, err)
	assert.True(t, reply.Gone)
	assert.Empty(t, archived(t, f, false))
	assert.Equal(t, request.EndedRuns, archived(t, f, true))
}

func TestAnOutboxThatIsRefusedDelaysNothing(t *testing.T) {
	for name, test := range map[string]struct {
		err     error
		granted bool
	}{
		"a quota":   {apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("exceeded quota")), true},
		"a timeout": {apierrors.NewTimeoutError("slow", 1), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := withArchive(t, time.Time{})
			request := f.NextReport(f.Create("app"), contract.Record{})
			request.EndedRuns = []contract.Run{runAt(time.Now())}
			f.BeforeWrites(func(o client.Object) error {
				if archive.PartOf(o) != "" {
					return test.err
				}
				return nil
			})
			reply, err := f.Report.Report(t.Context(), request)
			assert.Equal(t, test.granted, reply.Granted)
			assert.Equal(t, test.granted, err == nil, "only what may pass is tried again")
		})
	}
}

func TestARunThatAFinalizeCutsShortIsOnRecord(t *testing.T) {
	f := withArchive(t, time.Time{})
	ref, current := f.Create("app"), runAt(time.Now())
	current.Operation, current.Outcome, current.Ticket = contract.Destroy, "", "ticket"
	f.Delete(ref, nil)
	request := contract.FinalizeRequest{Report: f.NextReport(ref, contract.Record{Current: &current}), Desired: controllertest.DesiredDigest}
	reply, err := f.Finalize.Finalize(t.Context(), request)
	require.NoError(t, err)
	require.True(t, reply.Granted)

	runs := archived(t, f, false)
	require.Len(t, runs, 1)
	assert.Equal(t, current.Name, runs[0].Name)
	assert.Equal(t, contract.Cancelled, runs[0].Outcome)
}
