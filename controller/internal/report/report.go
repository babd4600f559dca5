// Package report serves the Report activity, by which a workflow's record reaches its object's status.
// Begin and Finalize carry a record too, and use this package to check and store it.
package report

import (
	"context"
	"errors"

	"holdfast.dev/holdfast/controller/internal/events"
	"holdfast.dev/holdfast/controller/internal/gc"
	"holdfast.dev/holdfast/controller/internal/metrics"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/observe"
	"holdfast.dev/holdfast/controller/internal/ownership"
	"holdfast.dev/holdfast/controller/internal/publish"
	"holdfast.dev/holdfast/controller/internal/queue"
	"holdfast.dev/holdfast/controller/internal/statesecret"
	"holdfast.dev/holdfast/controller/internal/status"
	"holdfast.dev/holdfast/controller/internal/ticket"
	"holdfast.dev/holdfast/controller/internal/workflow"
	"holdfast.dev/holdfast/internal/contract"
)

// These errors fail a workflow's activity, which Temporal repeats until their cause has gone.
var (
	errUnreadable = errors.New("the object's record is damaged, or was written by a later release of Holdfast")
	ErrBehind     = errors.New("the workflow is older than its object's status, as after a restore of Temporal, and is about to be replaced")
	ErrUnobserved = errors.New("the controller has yet to resolve the object's desired state")
)

// Handler checks a workflow's record against the live object, and stores it.
type Handler struct {
	Objects   *object.Store
	Status    *status.Writer
	Publisher *publish.Publisher
	Tickets   *ticket.Issuer
	States    *statesecret.Keeper
	Ownership *ownership.Registry
	Observed  *observe.Latest
	Workflows *workflow.Client
	Queue     *queue.Objects
	Collect   *gc.Scheduler
	Events    events.Emitter
	Runs      *metrics.Runs
	Recorder  *RunRecorder
}

// Report is the activity. It changes nothing when it is called again after a success.
func (h *Handler) Report(ctx context.Context, report contract.Report) (contract.Reply, error) {
	reply, err := h.Guard(ctx, report, func(o *object.Object) (contract.Reply, error) {
		return contract.Reply{Granted: true}, h.Store(ctx, o, report)
	})
	if reply.Refusal != nil {
		h.Status.ShowRefusedReport(ctx, report.Object, reply.Refusal)
	}
	return reply, err
}

// Store copies a report into the status, unless it is there, and then emits the events that are new.
// All other writes come before that of the status, so a Store that stops half way is repeated whole.
func (h *Handler) Store(ctx context.Context, o *object.Object, report contract.Report) error {
	before, record := o.Record, report.Record
	if o.HasRecord(record) {
		return nil
	}
	if err := h.Tickets.RevokeIfGivenUp(ctx, o, record); err != nil {
		return err
	}
	newOutputs := status.OutputsOutdated(o, record)
	published, err := h.Publisher.Publish(ctx, o, record)
	if err := errors.Join(err, h.States.CopyAfterRun(ctx, o, record), h.Ownership.ConfirmTakeOver(ctx, record)); err != nil {
		return err
	}
	if err := h.Status.WriteRecord(ctx, o, record, published); err != nil {
		return err
	}

	h.Collect.RecordChanged(o.Ref, before, record)
	if newOutputs && o.Outputs() != nil {
		h.Queue.Add(o.Ref.WithoutUID()) // The workflow waits to hear, in its desired state, whether the outputs were written.
	}
	h.EmitEvents(o, before, report)
	h.warnOfPod(o, before, record)
	for _, run := range record.History {
		if run.Name == before.LastRun().Name {
			break
		}
		h.Runs.Observe(o.Ref, run)
	}
	return nil
}

// EmitEvents emits those of a report's events that came after the record that the status had before.
func (h *Handler) EmitEvents(o *object.Object, before contract.Record, report contract.Report) {
	for _, e := range report.Events {
		if e.Sequence > before.Sequence {
			h.Events.Emit(o, e)
		}
	}
}

// warnOfPod tells an object that asks for the sandbox why it got a pod. Only a worker can know that it will.
func (h *Handler) warnOfPod(o *object.Object, before, record contract.Record) {
	editNeededNoRun := record.Generation != before.Generation && record.Readiness == contract.Idle
	if site := record.Site; o.Spec.WantsSandbox && site.Place == contract.InPod && (site != before.Site || editNeededNoRun) {
		h.Events.Emit(o, events.Warning(contract.ReasonFieldIgnored,
			"spec.isolation: Sandbox has no effect: runs take place %s, because %s.", site.Where(), site.Why()))
	}
}
