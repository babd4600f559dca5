package queries_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/queries"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// rig is a reconciler with an archive in memory. The fixture's namespaces have their names as their UIDs.
type rig struct {
	*controllertest.Fixture

	t          *testing.T
	store      *archive.Store
	outbox     *archive.Outbox
	reconciler *queries.Reconciler
	now        time.Time
}

func newRig(t *testing.T) *rig {
	f := controllertest.New(t)
	r := &rig{Fixture: f, t: t, store: archive.New(memblob.OpenBucket(nil)), outbox: &archive.Outbox{Client: f.Cluster, Namespace: "outbox"}, now: epoch}
	r.store.Now = func() time.Time { return epoch.Add(24 * time.Hour) }
	r.reconciler = &queries.Reconciler{Clients: f.Clients, Now: func() time.Time { return r.now }, Log: logr.Discard(), Answerer: &queries.Answerer{
		Clients: f.Clients, Objects: f.Objects, Snapshots: f.Snapshots, Archive: r.store, Log: logr.Discard(),
	}}
	return r
}

// archive stores a run of the Terraform "app" that began some minutes after the epoch, with all else that is in the outbox.
func (r *rig) archive(namespace, namespaceUID string, minute int, edits ...func(archive.Key, *runrecord.Run)) string {
	start := epoch.Add(time.Duration(minute) * time.Minute)
	key := archive.Key{
		Object: contract.ObjectRef{Kind: "Terraform", Namespace: namespace, Name: "app", UID: "uid"}, NamespaceUID: namespaceUID,
		Run: fmt.Sprintf("app-%x", start.UnixMilli()),
	}
	run := runrecord.Run{Run: contract.Run{Operation: contract.Apply, Outcome: contract.Succeeded, StartedAt: start, EndedAt: start}}
	for _, edit := range edits {
		edit(key, &run)
	}
	require.NoError(r.t, r.outbox.PutRun(r.t.Context(), key, run))
	var entries corev1.SecretList
	require.NoError(r.t, r.Cluster.List(r.t.Context(), &entries, client.InNamespace("outbox")))
	for _, entry := range entries.Items {
		require.NoError(r.t, errors.Join(r.store.Deliver(r.t.Context(), &entry), r.Cluster.Delete(r.t.Context(), &entry)))
	}
	return key.Run
}

func (r *rig) reconcile(query *holdfastv1.StackQuery) reconcile.Result {
	result, err := r.reconciler.Reconcile(r.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(query)})
	require.NoError(r.t, err)
	return result
}

func (r *rig) create(namespace string, spec holdfastv1.StackQuerySpec) *holdfastv1.StackQuery {
	query := &holdfastv1.StackQuery{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "q-"}, Spec: spec}
	require.NoError(r.t, r.Cluster.Create(r.t.Context(), query))
	r.reconcile(query)
	return query
}

func (r *rig) await(query *holdfastv1.StackQuery) *holdfastv1.StackQuery {
	require.Eventually(r.t, func() bool {
		return r.Cluster.Get(r.t.Context(), client.ObjectKeyFromObject(query), query) == nil && query.Status.Result != ""
	}, time.Minute, time.Millisecond)
	encoded, _ := json.Marshal(query)
	require.Less(r.t, len(encoded), 1<<20)
	return query
}

func (r *rig) delete(query *holdfastv1.StackQuery) {
	require.NoError(r.t, r.Cluster.Delete(r.t.Context(), query))
	r.reconcile(query)
}

func (r *rig) ask(namespace string, spec holdfastv1.StackQuerySpec) holdfastv1.StackQueryStatus {
	query := r.await(r.create(namespace, spec))
	r.delete(query)
	return query.Status
}

func (r *rig) get(name string, into client.Object) error {
	return r.Cluster.Get(r.t.Context(), client.ObjectKey{Namespace: "team", Name: name}, into)
}

func (r *rig) runs(status holdfastv1.StackQueryStatus) []runrecord.Run {
	require.Equal(r.t, holdfastv1.QueryAnswered, status.Result, status.Message)
	runs := make([]runrecord.Run, len(status.Runs))
	for i, encoded := range status.Runs {
		require.NoError(r.t, json.Unmarshal(encoded.Raw, &runs[i]))
	}
	return runs
}

func (r *rig) names(status holdfastv1.StackQueryStatus) (names []string) {
	for _, run := range r.runs(status) {
		names = append(names, run.Name)
	}
	return names
}

func ref(run string) *holdfastv1.RunRef {
	return &holdfastv1.RunRef{ObjectFilter: holdfastv1.ObjectFilter{Kind: "Terraform", Name: "app"}, Run: run}
}

func (r *rig) withPlan(key archive.Key, run *runrecord.Run) {
	run.Operation, run.PlanID = contract.Plan, "plan-abc"
	var document plandoc.Document
	require.NoError(r.t, json.Unmarshal([]byte(`{"changes": [{"address": "db.main", "action": "create", "after": {"size": "enormous"}}]}`), &document))
	require.NoError(r.t, r.outbox.PutPlan(r.t.Context(), key, run.StartedAt, plandoc.New(document)))
}

// withAttempt adds an attempt that printed the texts, one segment each, and then lost some lines.
func (r *rig) withAttempt(second int, outcome contract.Outcome, lost int, texts ...string) func(archive.Key, *runrecord.Run) {
	return func(key archive.Key, run *runrecord.Run) {
		start := run.StartedAt.Add(time.Duration(second) * time.Second)
		attempt := runrecord.Attempt{StartedAt: start, EndedAt: start, Outcome: outcome, Message: "It " + string(outcome)}
		for _, text := range texts {
			part := runlog.NewPart(0, []byte(text))
			segment := archive.Segment{Attempt: start, First: attempt.Log.Lines, Lines: int(part.Lines), Data: part.Data}
			require.NoError(r.t, r.store.PutLog(r.t.Context(), key, segment))
			attempt.Log.Lines += segment.Lines
		}
		attempt.Log.Lines += lost
		require.NoError(r.t, r.outbox.PutAttempt(r.t.Context(), key, attempt))
	}
}

func TestAQuerySeesOnlyItsOwnNamespace(t *testing.T) {
	r := newRig(t)
	whole := []func(archive.Key, *runrecord.Run){r.withPlan, r.withAttempt(0, contract.Succeeded, 0, "private\n")}
	own, foreign, former := r.archive("team", "team", 1, whole...), r.archive("other", "other", 2, whole...), r.archive("team", "before", 3, whole...)
	all := &holdfastv1.RunFilter{}
	assert.Equal(t, []string{own}, r.names(r.ask("team", holdfastv1.StackQuerySpec{Runs: all})))
	for run, result := range map[string]holdfastv1.QueryResult{own: "Answered", foreign: "NotFound", former: "NotFound"} {
		for _, spec := range []holdfastv1.StackQuerySpec{{Run: ref(run)}, {Plan: ref(run)}, {Log: ref(run)}} {
			assert.Equal(t, result, r.ask("team", spec).Result, "%+v", spec)
		}
	}
	assert.Equal(t, holdfastv1.QueryRefused, r.ask("team", holdfastv1.StackQuerySpec{Runs: all, AllNamespaces: true}).Result)
	assert.Equal(t, holdfastv1.QueryRefused, r.ask("team", holdfastv1.StackQuerySpec{Run: ref(former), OfNamespace: "team"}).Result)

	assert.Equal(t, []string{former, foreign, own}, r.names(r.ask("system", holdfastv1.StackQuerySpec{Runs: all, AllNamespaces: true})))
	assert.Equal(t, []string{former, own}, r.names(r.ask("system", holdfastv1.StackQuerySpec{Runs: all, OfNamespace: "team"})))
	assert.Equal(t, []string{former}, r.names(r.ask("system", holdfastv1.StackQuerySpec{Run: ref(former), OfNamespace: "team"})))
}

func TestPagesOfRunsAreBoundedAndMissNothing(t *testing.T) {
	r := newRig(t)
	var archived []string
	for minute := range 9 {
		name := r.archive("team", "team", minute*25, func(_ archive.Key, run *runrecord.Run) { run.Message = strings.Repeat("x", 300<<10) })
		archived = append([]string{name}, archived...)
	}
	spec := holdfastv1.StackQuerySpec{Runs: &holdfastv1.RunFilter{
		Since: &metav1.Time{Time: epoch.Add(25 * time.Minute)}, Until: &metav1.Time{Time: epoch.Add(150 * time.Minute)},
	}}
	var listed []string
	for more := true; more; more = spec.Continue != "" {
		page := r.ask("team", spec)
		listed, spec.Continue = append(listed, r.names(page)...), page.Continue
	}
	assert.Equal(t, archived[3:8], listed)
}

func TestOnlyItsOwnNamespaceHearsOfADroppedRecord(t *testing.T) {
	r := newRig(t)
	dropped := fmt.Sprintf("app-%x", epoch.UnixMilli())
	r.archive("team", "team", 3*24*60, func(key archive.Key, _ *runrecord.Run) {
		key.Run = dropped
		require.NoError(t, r.outbox.PutRun(t.Context(), key, runrecord.Run{}))
		var entries corev1.SecretList
		require.NoError(t, r.Cluster.List(t.Context(), &entries, client.InNamespace("outbox")))
		require.NoError(t, errors.Join(r.outbox.MarkLost(t.Context(), &entries.Items[0]), r.Cluster.Delete(t.Context(), &entries.Items[0])))
	})
	told := []string{"Runs that began on 2030-01-01 may be missing or incomplete, as the archive was down and its outbox was full."}
	all, nextDay := &holdfastv1.RunFilter{}, &metav1.Time{Time: epoch.Add(24 * time.Hour)}
	assert.Equal(t, told, r.ask("team", holdfastv1.StackQuerySpec{Runs: all}).Incomplete)
	assert.Equal(t, told, r.ask("system", holdfastv1.StackQuerySpec{Runs: all, AllNamespaces: true}).Incomplete)
	assert.Contains(t, r.ask("team", holdfastv1.StackQuerySpec{Run: ref(dropped)}).Message, "lost records of that day")
	assert.Empty(t, r.ask("other", holdfastv1.StackQuerySpec{Runs: all}).Incomplete)
	assert.Empty(t, r.ask("team", holdfastv1.StackQuerySpec{Runs: &holdfastv1.RunFilter{Since: nextDay}}).Incomplete)
	assert.Empty(t, r.ask("team", holdfastv1.StackQuerySpec{Runs: &holdfastv1.RunFilter{Until: &metav1.Time{Time: epoch}}}).Incomplete)
}

func TestALargeRecordKeepsWhatFailed(t *testing.T) {
	r := newRig(t)
	name := r.archive("team", "team", 0, func(key archive.Key, _ *runrecord.Run) {
		attempt := runrecord.Attempt{StartedAt: epoch}
		for i := range 8000 {
			attempt.Resources = append(attempt.Resources, runrecord.Resource{Address: fmt.Sprintf("%0100d", i), Outcome: contract.Succeeded})
		}
		attempt.Resources = append(attempt.Resources, runrecord.Resource{Address: "broken", Outcome: contract.Failed})
		require.NoError(t, r.outbox.PutAttempt(t.Context(), key, attempt))
	})
	status := r.ask("team", holdfastv1.StackQuerySpec{Run: ref(name)})
	resources := r.runs(status)[0].Attempts[0].Resources
	assert.Equal(t, "broken", resources[len(resources)-1].Address)
	assert.Equal(t, []string{fmt.Sprintf("The record is too large, so %d of its 8001 resources are left out.", 8001-len(resources))}, status.Incomplete)
}

func TestAPlansValuesAreOnlyInASecretThatGoesWithTheQuery(t *testing.T) {
	r := newRig(t)
	r.archive("team", "team", 0, r.withPlan)
	apply := r.archive("team", "team", 70, func(_ archive.Key, run *runrecord.Run) { run.PlanID = "plan-abc" })
	query := r.await(r.create("team", holdfastv1.StackQuerySpec{Plan: ref(apply)}))
	require.NotNil(t, query.Status.Plan, query.Status.Message)
	assert.Equal(t, &holdfastv1.PlanSummary{Create: 1}, query.Status.Plan.Summary)

	var outline corev1.ConfigMap
	var values corev1.Secret
	require.NoError(t, r.get(query.Status.Plan.ConfigMap, &outline))
	require.NoError(t, r.get(outline.Data[holdfastv1.PlanSecretKey], &values))
	assert.Contains(t, string(values.Data[holdfastv1.PlanKey]), "enormous")
	assert.Equal(t, query.UID, values.OwnerReferences[0].UID)
	document, err := plandoc.Unpack(outline.BinaryData[holdfastv1.PlanDocumentKey])
	require.NoError(t, err)
	public, _ := json.Marshal([]any{query, outline.Data, document})
	assert.Contains(t, string(public), "db.main")
	assert.NotContains(t, string(public), "enormous")

	// The client has died, and someone's finalizer keeps the query.
	query.Finalizers = []string{"example.com/keep"}
	require.NoError(t, r.Cluster.Update(t.Context(), query))
	r.now = r.now.Add(r.reconcile(query).RequeueAfter)
	assert.Equal(t, epoch.Add(time.Minute), r.now)
	r.reconcile(query)
	r.reconcile(query)
	require.NoError(t, r.get(query.Name, query))
	assert.NotNil(t, query.DeletionTimestamp)
	assert.Zero(t, query.Status)
	assert.Eventually(t, func() bool {
		return apierrors.IsNotFound(r.get(outline.Name, &outline)) && apierrors.IsNotFound(r.get(values.Name, &values))
	}, time.Minute, time.Millisecond)

	unplanned := r.ask("team", holdfastv1.StackQuerySpec{Plan: ref(r.archive("team", "team", 80))})
	assert.Contains(t, unplanned.Message, "made no plan")
}

func TestAnAnswerThatTheClusterRefusesIsReported(t *testing.T) {
	r := newRig(t)
	name := r.archive("team", "team", 0, r.withPlan)
	r.BeforeWrites(func(o client.Object) error {
		if _, ok := o.(*corev1.ConfigMap); ok {
			return apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("exceeded quota"))
		}
		return nil
	})
	status := r.ask("team", holdfastv1.StackQuerySpec{Plan: ref(name)})
	assert.Equal(t, holdfastv1.QueryFailed, status.Result)
	assert.Contains(t, status.Message, "exceeded quota")
	assert.Nil(t, status.Plan)
}

func TestALogIsPagedThroughItsAttempts(t *testing.T) {
	r := newRig(t)
	noise := func() string { // Two of these do not fit in one page.
		var text bytes.Buffer
		for range 25_000 {
			text.WriteString(rand.Text() + "\n")
		}
		return text.String()
	}
	first, second, third := noise(), noise(), noise()
	name := r.archive("team", "team", 0,
		r.withAttempt(0, contract.Interrupted, 0, first), r.withAttempt(1, contract.Blocked, 0), r.withAttempt(2, contract.Failed, 7, second, third))

	var text strings.Builder
	var cursor runlog.Cursor
	pages, lost := 0, false
	for spec, more := (holdfastv1.StackQuerySpec{Log: ref(name)}), true; more; more = spec.Continue != "" {
		query := r.await(r.create("team", spec))
		var chunk holdfastv1.RunLog
		require.NoError(t, r.get(query.Status.RunLogs[0], &chunk))
		require.NoError(t, runlog.Join(chunk)[0].Read(&cursor, func(e runlog.Entry) error {
			if e.Type == runlog.Lost {
				fmt.Fprintf(&text, "%d lost\n", e.Lines)
			} else if e.Type != runlog.Began {
				text.WriteString(e.Text + "\n")
			}
			return nil
		}))
		pages, lost, spec.Continue = pages+1, lost || query.Status.LogLost, query.Status.Continue
		r.delete(query)
	}
	assert.Equal(t, 3, pages)
	assert.True(t, lost)
	assert.Equal(t, "first\nIt interrupted\nIt blocked\nsecond\nthird\n7 lost\nIt failed\n",
		strings.NewReplacer(first, "first\n", second, "second\n", third, "third\n").Replace(text.String()))
}

func TestAddressesComeOnlyFromTheObjectsOwnSnapshot(t *testing.T) {
	r := newRig(t)
	r.reconciler.Answerer.Archive = nil
	assert.Equal(t, holdfastv1.QueryNoArchive, r.ask("team", holdfastv1.StackQuerySpec{Runs: &holdfastv1.RunFilter{}}).Result)

	var managed snapshot.Managed
	for i := range 10_000 {
		managed.Addresses = append(managed.Addresses, fmt.Sprintf("%0100d", i))
	}
	app, thief := r.Create("app"), r.Create("thief")
	record := contract.Record{Managed: r.Put(app, &managed)}
	r.SetRecord(app, record)
	r.SetRecord(thief, record)
	of := func(name string) holdfastv1.StackQuerySpec {
		return holdfastv1.StackQuerySpec{Addresses: &holdfastv1.StackRef{Kind: "Terraform", Name: name}}
	}
	spec := of("app")
	first := r.ask("team", spec)
	spec.Continue = first.Continue
	second := r.ask("team", spec)
	assert.Equal(t, managed.Addresses, append(first.Addresses, second.Addresses...))
	assert.Empty(t, second.Continue)

	assert.Equal(t, holdfastv1.QueryNotFound, r.ask("team", of("thief")).Result)
	assert.Equal(t, holdfastv1.QueryNotFound, r.ask("other", of("app")).Result)
}

func TestABucketThatHangsDelaysNothingElse(t *testing.T) {
	r := newRig(t)
	r.store.Open = func(context.Context) (*blob.Bucket, error) {
		<-t.Context().Done()
		return nil, errors.New("the test has ended")
	}
	r.reconciler.Answerer.Timeout = time.Hour
	for range 20 {
		defer r.delete(r.create("other", holdfastv1.StackQuerySpec{Runs: &holdfastv1.RunFilter{}}))
	}
	r.Create("app")
	addresses := holdfastv1.StackQuerySpec{Addresses: &holdfastv1.StackRef{Kind: "Terraform", Name: "app"}}
	assert.Equal(t, holdfastv1.QueryAnswered, r.ask("team", addresses).Result)
}

func TestAnArchiveThatIsDownIsNamedWithoutItsDetails(t *testing.T) {
	for message, open := range map[string]func(context.Context) (*blob.Bucket, error){
		"the archive is down: its requests fail":  func(context.Context) (*blob.Bucket, error) { return nil, errors.New("s3://private: no") },
		"the archive is down: it does not answer": func(context.Context) (*blob.Bucket, error) { <-t.Context().Done(); return nil, errors.New("late") },
	} {
		r := newRig(t)
		r.store.Open = open
		if strings.HasSuffix(message, "answer") {
			r.reconciler.Answerer.Timeout = time.Millisecond
		}
		status := r.ask("team", holdfastv1.StackQuerySpec{Runs: &holdfastv1.RunFilter{}})
		assert.Equal(t, holdfastv1.StackQueryStatus{Result: holdfastv1.QueryArchiveDown, Message: message}, status)
	}
}
