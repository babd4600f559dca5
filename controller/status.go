package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxStatusOutputs keeps an object well within what etcd accepts.
const maxStatusOutputs = 256 << 10

// store copies a report into the status, unless it is there, and then emits the events that are new.
func (c *controller) store(ctx context.Context, s *subject, report contract.Report) error {
	before, record := s.record, report.Record
	if s.holds(record) {
		return nil
	}
	if err := c.revokeTicket(ctx, s, record); err != nil {
		return err
	}
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	shared := s.Lifecycle()
	shared.Lifecycle = &apiextensionsv1.JSON{Raw: encoded}
	showRecord(shared, record)

	newOutputs := record.OutputsVersion() != before.OutputsVersion() || s.stored.UID != s.ref.UID && s.stored.UID != "" || isShed(s)
	if newOutputs {
		if err := c.showOutputs(ctx, s, record); err != nil {
			return err
		}
		// Before the status, so that whoever sees Ready finds the Secret current.
		if _, err := c.deliverOutputs(ctx, s, record); err != nil {
			return err
		}
	}
	showChecks(s.Conditions(), record)
	c.showRetention(ctx, s, record)
	if err := errors.Join(c.showPlan(ctx, s, record), c.storePlan(ctx, s, record), c.showInventory(ctx, s, record, newOutputs), c.trackState(ctx, s, record), c.heedTakeOver(ctx, record)); err != nil {
		return err
	}
	s.ShowRecord(record)
	if record.Status.Phase != "" {
		s.ShowStatus(record.Status, record.Generation)
	}
	if err := c.writeStatus(ctx, s); err != nil {
		return err
	}
	s.record, s.stored = record, record.Version()
	c.unreported.Delete(named(s.ref))
	c.noteSettled(s.ref, before, record)
	if newOutputs && s.spec.Outputs != nil {
		c.queue.add(named(s.ref)) // The workflow waits to hear through its desired state whether they were delivered.
	}
	c.announce(s, before, report)
	return nil
}

// announce emits the events and counts the runs that came after the earlier record.
func (c *controller) announce(s *subject, before contract.Record, report contract.Report) {
	for _, event := range report.Events {
		if event.Sequence > before.Sequence {
			c.events.emit(s, event)
		}
	}
	for _, run := range report.Record.History {
		if run.Name == lastRun(before).Name {
			break
		}
		c.metrics.observe(s.ref, run)
	}
}

// revokeTicket takes back the ticket of an attempt that the record has given up, in case it never started.
func (c *controller) revokeTicket(ctx context.Context, s *subject, record contract.Record) error {
	attempt, ended := s.record.Current, lastRun(record)
	if !s.record.AttemptInFlight() || record.AttemptInFlight() || ended.Name == attempt.Name && ended.Outcome == contract.Succeeded {
		return nil
	}
	if err := c.ledgers.Revoke(ctx, s.ref, attempt.Ticket); !refused(err) {
		return err
	}
	return nil // No worker can enter the ledger either.
}

// writeStatus gives up what is only there to be read, if the object would be too large with it.
func (c *controller) writeStatus(ctx context.Context, s *subject) error {
	err := c.cluster.Status().Update(ctx, s.object)
	if tooLarge(err) {
		shed(s)
		err = c.cluster.Status().Update(ctx, s.object)
	}
	if err != nil {
		return fmt.Errorf("writing the status of %s: %w", s.ref, err)
	}
	c.clearRefusal(ctx, s)
	return nil
}

const objectTooLarge = "ObjectTooLarge"

func shed(s *subject) {
	s.ShowOutputs(nil)
	if holder, holds := s.Object.(kind.Inventoried); holds {
		holder.ShowInventory(nil)
	}
	s.Lifecycle().History, s.Lifecycle().Progress = nil, nil
	meta.SetStatusCondition(s.Conditions(), metav1.Condition{
		Type: holdfastv1.OutputsOmittedCondition, Status: metav1.ConditionTrue, Reason: objectTooLarge,
		Message: "The object is too large for the cluster to store it with its outputs, inventory and history. Make its spec or its annotations smaller.",
	})
}

func isShed(s *subject) bool {
	omitted := meta.FindStatusCondition(*s.Conditions(), holdfastv1.OutputsOmittedCondition)
	return omitted != nil && omitted.Reason == objectTooLarge
}

func showRecord(shared *holdfastv1.LifecycleStatus, record contract.Record) {
	shared.Identity, shared.History = nil, nil
	if identity := record.Identity(); identity.Resolved() {
		shared.Identity = new(holdfastv1.Identity(identity))
	}
	if !record.AttemptInFlight() {
		shared.Progress = nil
	}
	shared.InterruptedCreates = interruptedCreates(record.Interrupted)
	for _, run := range record.History {
		shared.History = append(shared.History, holdfastv1.Run{
			Name: run.Name, Operation: string(run.Operation), Outcome: string(run.Outcome), Revision: run.Revision,
			Generation: run.Generation, Message: run.Message, StartedAt: kind.Time(run.StartedAt), EndedAt: kind.Time(run.EndedAt),
		})
	}
}

// showChecks sets the conditions that drift checks, health checks and a restore own.
func showChecks(conditions *[]metav1.Condition, record contract.Record) {
	set := func(name string, status metav1.ConditionStatus, reason contract.Reason, message string) {
		meta.SetStatusCondition(conditions, metav1.Condition{Type: name, Status: status, Reason: string(reason), Message: message, ObservedGeneration: record.Generation})
	}
	if record.StateIsBehind() {
		set(holdfastv1.StateBehindCondition, metav1.ConditionTrue, contract.ReasonRestored,
			"The state was restored from an older copy, and lacks what was created after that. A plan that creates something waits for approval.")
	} else {
		meta.RemoveStatusCondition(conditions, holdfastv1.StateBehindCondition)
	}
	switch drift := record.Drift; {
	case drift == nil:
		meta.RemoveStatusCondition(conditions, holdfastv1.DriftedCondition)
	case drift.Error != "":
		set(holdfastv1.DriftedCondition, metav1.ConditionUnknown, contract.ReasonDriftUnknown, drift.Error)
	case drift.Count > 0:
		set(holdfastv1.DriftedCondition, metav1.ConditionTrue, contract.ReasonDrifted, drift.String())
	default:
		set(holdfastv1.DriftedCondition, metav1.ConditionFalse, "NoDrift", "The cloud matches the state.")
	}
	switch health := record.Health; {
	case health == nil:
		meta.RemoveStatusCondition(conditions, holdfastv1.HealthyCondition)
	case health.Failure != "":
		set(holdfastv1.HealthyCondition, metav1.ConditionFalse, contract.ReasonUnhealthy, health.Failure)
	default:
		set(holdfastv1.HealthyCondition, metav1.ConditionTrue, "HealthChecksPassed", "All health checks pass.")
	}
}

func interruptedCreates(creates []contract.InterruptedCreate) []holdfastv1.InterruptedCreate {
	var shown []holdfastv1.InterruptedCreate
	for _, create := range creates {
		shown = append(shown, holdfastv1.InterruptedCreate{Resource: create.Resource, Type: create.Type, Progress: string(create.Progress), ID: create.ID})
	}
	return shown
}

// showOutputs puts outputs that cannot be shown down to a condition. The apply
// succeeded, and repeating it would not make them smaller.
func (c *controller) showOutputs(ctx context.Context, s *subject, record contract.Record) error {
	var outputs snapshot.Outputs
	var trouble string
	if record.OutputsLost {
		trouble = "The outputs are over the limit of a snapshot (--max-snapshot-bytes)."
	}
	if record.Outputs != "" {
		if err := c.snapshots.Get(ctx, s.ref, record.Outputs, &outputs); errors.Is(err, snapshot.ErrUnusable) {
			trouble = fmt.Sprintf("The outputs cannot be read: %v.", err)
		} else if err != nil {
			return err
		}
	}
	size := 0
	for name, output := range outputs {
		size += len(name) + len(output.Shown)
	}
	if size > maxStatusOutputs && !s.kind.OutputNamesOnly {
		outputs, trouble = nil, fmt.Sprintf("The outputs are %d bytes, and the status holds at most %d.", size, maxStatusOutputs)
	}

	s.ShowOutputs(outputs)
	meta.RemoveStatusCondition(s.Conditions(), holdfastv1.OutputsOmittedCondition)
	if trouble != "" {
		meta.SetStatusCondition(s.Conditions(), metav1.Condition{
			Type: holdfastv1.OutputsOmittedCondition, Status: metav1.ConditionTrue, Reason: string(contract.ReasonOutputsTooLarge), Message: trouble,
		})
	}
	return nil
}

// showInventory lists as many resources as the status has room for.
func (c *controller) showInventory(ctx context.Context, s *subject, record contract.Record, newOutputs bool) error {
	const overhead = len(`{"n":"","t":"","id":""},`)
	holder, holds := s.Object.(kind.Inventoried)
	if !holds || record.Inventory == s.record.Inventory && !newOutputs {
		return nil
	}
	var inventory snapshot.Inventory
	if record.Inventory != "" {
		if err := c.snapshots.Get(ctx, s.ref, record.Inventory, &inventory); err != nil && !errors.Is(err, snapshot.ErrUnusable) {
			return err
		}
	}
	size := 0
	for i, resource := range inventory {
		if size += overhead + len(resource.Name) + len(resource.Type) + len(resource.ID); size > maxStatusOutputs {
			c.events.emit(s, contract.Event{Warning: true, Reason: contract.ReasonOutputsTooLarge, Message: fmt.Sprintf(
				"status.inventory has room for %d of the %d resources.", i, len(inventory))})
			inventory = inventory[:i]
			break
		}
	}
	holder.ShowInventory(inventory)
	return nil
}

// overlay shows a status of the controller's own in place of the workflow's, or
// with nil, the workflow's again. It writes only if that changes anything.
func (c *controller) overlay(ctx context.Context, s *subject, status *contract.Status) error {
	before := s.object.DeepCopyObject()
	switch {
	case status != nil:
		shown := *status
		if shown.Since.IsZero() {
			shown.Since = time.Now()
		}
		s.ShowStatus(shown, s.object.GetGeneration())
	case s.record.Sequence > 0 && s.record.Status.Phase != "":
		s.ShowStatus(s.record.Status, s.record.Generation)
	}
	if !s.unreadable {
		c.showRetention(ctx, s, s.record) // An earlier release's status lacks it, and an idle workflow reports nothing.
	}
	if equality.Semantic.DeepEqual(before, s.object) && s.annotation(holdfastv1.WriteRefusedAnnotation) == "" {
		return nil
	}
	return c.writeStatus(ctx, s)
}
