package operation_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/operation"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
)

var app = contract.ObjectRef{Kind: "Terraform", Namespace: controllertest.Namespace, Name: "app"}

type cluster struct {
	*controllertest.Fixture

	t        *testing.T
	workflow workflow.State
}

// withApp returns a cluster with an object that has run.
func withApp(t *testing.T, f *controllertest.Fixture, edits ...func(*terraformv1.Terraform)) *cluster {
	c := &cluster{Fixture: f, t: t}
	c.Create(app.Name, edits...)
	c.record(func(*contract.Record) {})
	return c
}

func newCluster(t *testing.T) *cluster { return withApp(t, controllertest.New(t)) }

// record gives the object the record of one that has run, after an edit.
func (c *cluster) record(edit func(*contract.Record)) {
	record := contract.Record{History: []contract.Run{{Operation: contract.Apply, Outcome: contract.Failed, EndedAt: time.Now()}}}
	edit(&record)
	c.SetRecord(c.Live(app).Ref, record)
}

// recreateApp replaces the object by another of its name, which has yet to run.
func (c *cluster) recreateApp() {
	c.ForceFinalize(c.Live(app).Ref)
	c.Create(app.Name, func(tf *terraformv1.Terraform) { tf.UID = "later" })
}

func (c *cluster) ask(name string, edits ...func(*holdfastv1.StackOperation)) *holdfastv1.StackOperation {
	op := &holdfastv1.StackOperation{
		ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: name},
		Spec:       holdfastv1.StackOperationSpec{StackRef: holdfastv1.StackRef{Kind: "Terraform", Name: app.Name}, Replace: []string{"a.b"}},
	}
	for _, edit := range edits {
		edit(op)
	}
	require.NoError(c.t, c.Cluster.Create(c.t.Context(), op))
	return op
}

func (c *cluster) remove(op *holdfastv1.StackOperation) {
	require.NoError(c.t, c.Cluster.Delete(c.t.Context(), op))
}

func (c *cluster) reconcile(name contract.ObjectRef) error {
	r := &operation.Reconciler{Queue: c.Operations, Workflow: func(contract.ObjectRef) workflow.State { return c.workflow }, Events: c.Events}
	return controllertest.Err(r.Reconcile(c.t.Context(), name))
}

// expect reconciles, reads the operation again and checks its condition.
func (c *cluster) expect(op *holdfastv1.StackOperation, status metav1.ConditionStatus, reason, phrase string) {
	c.t.Helper()
	require.NoError(c.t, c.reconcile(operation.StackOf(op)))
	require.NoError(c.t, c.Cluster.Get(c.t.Context(), client.ObjectKeyFromObject(op), op))
	condition := op.Succeeded()
	require.NotNil(c.t, condition)
	assert.Equal(c.t, string(status)+" "+reason, string(condition.Status)+" "+condition.Reason, condition.Message)
	assert.Contains(c.t, condition.Message, phrase)
}

func (c *cluster) queue() contract.OperationQueue { return c.Observe(c.Live(app)).Operations }

func keyOf(op *holdfastv1.StackOperation) contract.OperationKey { return kinds.OperationOf(op).Key() }

func active(op *holdfastv1.StackOperation) *contract.ActiveOperation {
	return &contract.ActiveOperation{OperationKey: keyOf(op), UID: string(op.UID), Action: contract.ActionReplace}
}

func ended(op *holdfastv1.StackOperation, outcome contract.Outcome, reason contract.Reason) func(*contract.Record) {
	return func(r *contract.Record) {
		r.EndedOperations = []contract.EndedOperation{{
			OperationKey: keyOf(op), UID: string(op.UID), Outcome: outcome, Reason: reason,
			OperationReport: contract.OperationReport{Message: "So it ended.", PlanID: "plan-1", PlanRun: "app-1", Run: "app-2", StateBackup: "backup"},
		}}
	}
}

// begin asks, as the workflow does, for an attempt at the operation.
func (c *cluster) begin(op *holdfastv1.StackOperation) (contract.Reply, error) {
	o := c.Live(app)
	record := o.Record
	record.Operation = active(op)
	record.Current = &contract.Run{Name: "run", Operation: contract.PlanOperation, StackOperation: op.Name, Ticket: "ticket"}
	return c.Begin.Begin(c.t.Context(),
		contract.BeginRequest{Report: c.NextReport(o.Ref, record), Desired: controllertest.DesiredDigest, Ticket: "ticket"})
}

func (c *cluster) mayBegin(op *holdfastv1.StackOperation) bool {
	reply, err := c.begin(op)
	require.NoError(c.t, err)
	return reply.Granted
}

func TestTheStatusNamesARunThatMadeNoPlan(t *testing.T) {
	c := newCluster(t)
	op := c.ask("op")
	c.record(func(r *contract.Record) {
		ended(op, contract.Failed, contract.ReasonRunFailed)(r)
		r.EndedOperations[0].OperationReport = contract.OperationReport{Message: "It failed.", PlanRun: "app-1"}
	})
	c.expect(op, metav1.ConditionFalse, holdfastv1.OperationFailed, "It failed.")
	assert.Equal(t, "app-1", op.Status.PlanRun)
}

func TestOperationsTakeTurnsInTheOrderOfTheirCreation(t *testing.T) {
	c := newCluster(t)
	idle := c.Observe(c.Live(app)).Digest
	first, second := c.ask("z"), c.ask("a")
	c.expect(second, metav1.ConditionUnknown, holdfastv1.OperationQueued, "StackOperation z")
	c.expect(first, metav1.ConditionUnknown, holdfastv1.OperationPending, "workflow")
	assert.EqualValues(t, "uid-app", first.Status.StackUID)
	assert.Equal(t, contract.OperationQueue{Next: new(kinds.OperationOf(first)), More: true}, c.queue())

	c.record(ended(first, contract.Succeeded, ""))
	assert.Equal(t, contract.OperationQueue{Next: new(kinds.OperationOf(second))}, c.queue())
	c.expect(first, metav1.ConditionTrue, holdfastv1.OperationDone, "So it ended.")
	assert.Equal(t, []string{"plan-1", "app-1", "app-2", "backup"},
		[]string{first.Status.PlanID, first.Status.PlanRun, first.Status.Run, first.Status.StateBackup})
	assert.Contains(t, c.Emitted, contract.Event{Reason: holdfastv1.OperationDone, Message: "So it ended."})

	c.remove(second)
	assert.Equal(t, idle, c.Observe(c.Live(app)).Digest, "an operation that has ended is no news")
	defer c.BeforeWrites(func(o client.Object) error { return errors.New("wrote " + o.GetName()) })()
	assert.NoError(t, c.reconcile(app))
}

func TestAnOperationThatHasBeenTakenUpKeepsItsTurn(t *testing.T) {
	c := newCluster(t)
	c.ask("older")
	takenUp := c.ask("newer")
	c.record(func(r *contract.Record) { r.Operation = active(takenUp) })
	assert.Equal(t, "newer", c.queue().Next.Name)
}

func TestEachWaitIsNamed(t *testing.T) {
	c := newCluster(t)
	op := c.ask("op")
	running := contract.Status{Phase: contract.PhaseRunning, Message: "At work."}
	attempt := func(operation contract.Operation) *contract.Run {
		return &contract.Run{Operation: operation, StackOperation: "op"}
	}
	plan := &contract.PendingPlan{Planned: contract.Planned{ID: "plan-1"}, NeedsApproval: true}
	for _, test := range []struct {
		reason, phrase string
		current        *contract.Run
		status         contract.Status
	}{
		{holdfastv1.OperationWaitingForRun, "the apply app-1", &contract.Run{Name: "app-1", Operation: contract.Apply}, running},
		{holdfastv1.OperationPlanning, "At work.", attempt(contract.PlanOperation), running},
		{holdfastv1.OperationAwaitingApproval, "plan-1", nil, contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonAwaitingApproval}},
		{"StackLocked", "By Kim.", attempt(contract.Operate), contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonLocked, Message: "By Kim."}},
		{holdfastv1.OperationRunning, "At work.", attempt(contract.Operate), running},
	} {
		c.record(func(r *contract.Record) {
			r.Operation, r.Current, r.Status = active(op), test.current, test.status
			r.Operation.Plan = plan
		})
		c.expect(op, metav1.ConditionUnknown, test.reason, test.phrase)
	}
	assert.Equal(t, "plan-1", op.Status.PlanID)

	c.workflow.Outage = errors.New("connection refused")
	c.expect(op, metav1.ConditionUnknown, "TemporalUnavailable", "connection refused")

	c = withApp(t, controllertest.New(t), func(tf *terraformv1.Terraform) { tf.Spec.Suspend = true })
	c.expect(c.ask("op"), metav1.ConditionUnknown, "Suspended", "goes first")
}

func TestEachEndIsNamed(t *testing.T) {
	for reason, end := range map[string]contract.EndedOperation{
		holdfastv1.OperationRefused:     {Outcome: contract.Failed, Reason: contract.ReasonOperationRefused},
		holdfastv1.OperationInterrupted: {Outcome: contract.Failed, Reason: contract.ReasonInterrupted},
		holdfastv1.OperationFailed:      {Outcome: contract.Failed, Reason: contract.ReasonRunFailed},
		holdfastv1.OperationCancelled:   {Outcome: contract.Cancelled, Reason: contract.ReasonCancelled},
	} {
		c := newCluster(t)
		op := c.ask("op")
		c.record(ended(op, end.Outcome, end.Reason))
		c.expect(op, metav1.ConditionFalse, reason, "So it ended.")
	}
}

func TestWhatCannotBeDoneIsRefusedAtOnce(t *testing.T) {
	for _, test := range []struct {
		reason, phrase string
		edit           func(*holdfastv1.StackOperation)
	}{
		{holdfastv1.OperationUnsupported, `cannot do "replace". Give the resource`, func(o *holdfastv1.StackOperation) { o.Spec.StackRef.Kind = "CloudFormationStack" }},
		{holdfastv1.OperationStackNotFound, "There is no Terraform absent", func(o *holdfastv1.StackOperation) { o.Spec.StackRef.Name = "absent" }},
		{holdfastv1.OperationStackNotFound, "There is no Stack app", func(o *holdfastv1.StackOperation) { o.Spec.StackRef.Kind = "Stack" }},
		{holdfastv1.OperationStackNotFound, "another UID", func(o *holdfastv1.StackOperation) { o.Spec.StackRef.UID = "earlier" }},
		{holdfastv1.OperationRefused, "none of replace", func(o *holdfastv1.StackOperation) { o.Spec.Replace = nil }},
	} {
		c := newCluster(t)
		c.expect(c.ask("op", test.edit), metav1.ConditionFalse, test.reason, test.phrase)
		assert.Nil(t, c.queue().Next)
	}

	c := withApp(t, controllertest.New(t), func(tf *terraformv1.Terraform) { tf.Spec.PlanOnly = true })
	c.expect(c.ask("op"), metav1.ConditionFalse, holdfastv1.OperationRefused, "only previews")
}

func TestAManifestThatComesAgainDoesNothing(t *testing.T) {
	c := newCluster(t)
	op := c.ask("op")
	c.record(ended(op, contract.Succeeded, ""))
	c.expect(op, metav1.ConditionTrue, holdfastv1.OperationDone, "")

	c.remove(op)
	again := c.ask("op")
	assert.Zero(t, c.queue())
	assert.False(t, c.mayBegin(again))
	c.expect(again, metav1.ConditionTrue, holdfastv1.OperationDone, "has ended already")

	c.record(func(*contract.Record) {}) // The record has forgotten it, and `kubectl replace` drops the annotation.
	again.Annotations = nil
	require.NoError(t, c.Cluster.Update(t.Context(), again))
	c.expect(again, metav1.ConditionTrue, holdfastv1.OperationDone, "")
	assert.Zero(t, c.queue())

	copied := c.ask("copy", func(o *holdfastv1.StackOperation) { o.Annotations = again.Annotations })
	c.expect(copied, metav1.ConditionUnknown, holdfastv1.OperationPending, "")
	c.remove(copied)

	c.record(ended(op, contract.Succeeded, ""))
	c.remove(again)
	c.ask("op", func(o *holdfastv1.StackOperation) { o.Spec.Replace = []string{"a.other"} })
	assert.NotNil(t, c.queue().Next, "another spec is another operation")
}

func TestAnOperationFromABackupDoesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		hadEnded, wasSeen bool
		status            metav1.ConditionStatus
		reason            string
	}{
		"that had ended":          {true, true, metav1.ConditionTrue, holdfastv1.OperationDone},
		"that was waiting":        {false, true, metav1.ConditionFalse, holdfastv1.OperationRestored},
		"that had yet to be seen": {false, false, metav1.ConditionFalse, holdfastv1.OperationRestored},
	} {
		t.Run(name, func(t *testing.T) {
			old := newCluster(t)
			saved := old.ask("op")
			if test.hadEnded {
				old.record(ended(saved, contract.Succeeded, ""))
			}
			if test.wasSeen {
				require.NoError(t, old.reconcile(app))
				require.NoError(t, old.Cluster.Get(t.Context(), client.ObjectKeyFromObject(saved), saved))
			} else {
				saved.Labels = map[string]string{"velero.io/restore-name": "restore"}
			}

			c := withApp(t, controllertest.New(t), func(tf *terraformv1.Terraform) { tf.UID = "restored" })
			op := c.ask("op", func(o *holdfastv1.StackOperation) { o.Annotations, o.Labels = saved.Annotations, saved.Labels })
			assert.Equal(t, contract.OperationQueue{Barred: []contract.OperationKey{keyOf(op)}}, c.queue())
			c.expect(op, test.status, test.reason, "under another name")
		})
	}
}

func TestAnEndThatWasWrittenByHandStillGivesAValidStatus(t *testing.T) {
	c := newCluster(t)
	op := c.ask("op")
	key := keyOf(op)
	op.Annotations = map[string]string{
		holdfastv1.BindingAnnotation: `{"name": "` + key.Name + `", "digest": "` + key.Digest + `", "ended": "no condition's reason"}`,
	}
	require.NoError(t, c.Cluster.Update(t.Context(), op))
	c.expect(op, metav1.ConditionFalse, holdfastv1.OperationRestored, "under another name")
}

func TestARecordFromABackupBarsTheOperationsThatItKnew(t *testing.T) {
	c := newCluster(t)
	done, begun := c.ask("done"), c.ask("begun")
	c.record(func(r *contract.Record) {
		ended(done, contract.Succeeded, "")(r)
		r.Operation = active(begun)
	})
	backup := c.Live(app).Status().Lifecycle.Raw
	c.recreateApp()
	c.SetRawRecord(app, backup)
	assert.NotNil(t, c.Live(app).Record.EndOf(keyOf(done)))
	assert.NotNil(t, c.Live(app).Record.EndOf(keyOf(begun)))
}

func TestAnOperationThatComesWithANewObjectDoesNothing(t *testing.T) {
	c := newCluster(t)
	c.recreateApp()
	op := c.ask("op")
	assert.Equal(t, contract.OperationQueue{Barred: []contract.OperationKey{keyOf(op)}}, c.queue())
	c.expect(op, metav1.ConditionFalse, holdfastv1.OperationStackNotFound, "first run")

	named := c.ask("named", func(o *holdfastv1.StackOperation) { o.Spec.StackRef.UID = "later" })
	c.expect(named, metav1.ConditionUnknown, holdfastv1.OperationPending, "")

	c.record(func(r *contract.Record) { r.EndedOperations = []contract.EndedOperation{{OperationKey: keyOf(op)}} })
	c.remove(op)
	c.expect(c.ask("op"), metav1.ConditionFalse, holdfastv1.OperationStackNotFound, "not known to be meant for this object")
}

func TestAnOperationThatIsOlderThanItsObjectDoesNothing(t *testing.T) {
	c := newCluster(t)
	op := c.ask("op")
	op.CreationTimestamp = metav1.NewTime(time.Now().Add(-time.Hour))
	require.NoError(t, c.Cluster.Update(t.Context(), op))
	c.expect(op, metav1.ConditionFalse, holdfastv1.OperationStackNotFound, "older")
}

func TestAnOperationThatHasBegunIsBoundWhereverTheControllerStops(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		c := withApp(t, f)
		op := c.ask("op")
		return func() error { return errors.Join(controllertest.Err(c.begin(op)), c.reconcile(app)) }, func(finished bool) {
			begun := c.Live(app).Record.Current != nil
			assert.True(t, begun || !finished)
			if !begun {
				return
			}
			c.recreateApp()
			c.record(func(*contract.Record) {})
			assert.Nil(t, c.queue().Next)
			assert.False(t, c.mayBegin(op))
			c.expect(op, metav1.ConditionFalse, holdfastv1.OperationStackNotFound, "has been deleted")
		}
	})
}

func TestAnEndIsShownWhereverTheControllerStops(t *testing.T) {
	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		c := withApp(t, f)
		op, next := c.ask("op"), c.ask("next")
		c.record(ended(op, contract.Succeeded, ""))
		return func() error { return c.reconcile(app) }, func(bool) {
			assert.Equal(t, next.Name, c.queue().Next.Name)
			c.expect(op, metav1.ConditionTrue, holdfastv1.OperationDone, "So it ended.")
		}
	})
}

func TestBeginRefusesAnOperationThatIsGone(t *testing.T) {
	c := newCluster(t)
	deleted := c.ask("deleted")
	c.remove(deleted)
	assert.False(t, c.mayBegin(deleted))
	c.ask("deleted")
	assert.False(t, c.mayBegin(deleted), "it is another object now")

	kept := c.ask("kept", func(o *holdfastv1.StackOperation) { o.Finalizers = []string{"test/keep"} })
	c.remove(kept)
	assert.False(t, c.mayBegin(kept))
	assert.True(t, c.mayBegin(c.ask("live")))
}

func TestAnOperationsPlanIsPublishedInPlaceOfTheStacksOwn(t *testing.T) {
	c := newCluster(t)
	op, ref := c.ask("op"), c.Live(app).Ref
	record := contract.Record{Plan: &contract.PendingPlan{Planned: contract.Planned{ID: "own", Fingerprint: "f"}, NeedsApproval: true}}
	published := func() holdfastv1.Plan {
		require.NoError(t, controllertest.Err(c.Report.Report(t.Context(), c.NextReport(ref, record))))
		return *c.Live(app).Status().Plan
	}
	record.Operation = active(op)
	record.Operation.Plan = &contract.PendingPlan{Planned: contract.Planned{ID: "plan-1"}, NeedsApproval: true}
	plan := published()
	assert.Equal(t, []string{"plan-1", "op", "app-terraform-plan"}, []string{plan.Pending, plan.StackOperation, plan.ConfigMap})
	record.Operation = nil
	assert.Equal(t, "own", published().Pending)
}
