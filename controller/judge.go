package controller

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"

	"holdfast.dev/holdfast/internal/contract"
)

// These fail a workflow's call, which Temporal repeats until their cause has gone.
var (
	errBehind     = errors.New("the workflow is older than its object's status, as after a restore of Temporal, and is about to be replaced")
	errUnobserved = errors.New("the controller has yet to resolve the object's desired state")
)

// judge answers a request that carries a record. The status is changed only by compare and swap, as either side may have
// been restored: act is called only if the status has the version that the workflow expects, or this very record from an earlier try.
func (c *controller) judge(ctx context.Context, report contract.Report, act func(*subject) (contract.Reply, error)) (contract.Reply, error) {
	var verdict contract.Reply
	err := c.withLive(ctx, report.Object, func(s *subject) (err error) {
		verdict = contract.Reply{Stored: report.After}
		switch own := s.ref.UID; {
		case s.unreadable:
			return errUnreadable
		case s.stored == report.After || s.holds(report.Record):
			verdict, err = act(s)
			verdict.Stored = s.stored
		case s.stored.UID == own && (report.After.UID != own || s.stored.Sequence > report.After.Sequence):
			if activity.IsActivity(ctx) {
				c.doubtWorkflow(s.ref, activity.GetInfo(ctx).WorkflowExecution.RunID)
			}
			return errBehind
		default:
			if err = c.recordPassedOver(ctx, s, report.Record); err == nil {
				verdict = contract.Reply{Stored: s.stored, Older: &s.record, StateWentBack: c.stateWentBack(ctx, s, report.Record)}
				c.doubtWorkflow(s.ref, "")
			}
		}
		if refusal := lastingRefusalOf(ctx, err); refusal != nil {
			verdict, err = contract.Reply{Stored: verdict.Stored, Refusal: refusal}, nil
		}
		return err
	})
	if errors.Is(err, errGone) {
		return contract.Reply{Gone: true}, nil
	}
	return verdict, err
}

// confirms reports whether the live object asks for what the workflow decided on.
func (c *controller) confirms(s *subject, generation int64, desired string, deleting bool) (bool, error) {
	if s.object.GetGeneration() != generation || s.deleting() != deleting {
		c.doubtWorkflow(s.ref, "")
		return false, nil
	}
	switch c.sightings.of(s.ref).digest {
	case desired:
		return true, nil
	case "":
		return false, errUnobserved
	}
	c.doubtWorkflow(s.ref, "")
	return false, nil
}

// doubtWorkflow has the object's workflow sent its desired state again, or replaced if it is the named run.
func (c *controller) doubtWorkflow(ref contract.ObjectRef, behindRun string) {
	c.link.doubt(ref, behindRun)
	c.queue.add(named(ref))
}

// recordPassedOver is for a backup's status that comes late, when its object has already deployed another stack.
func (c *controller) recordPassedOver(ctx context.Context, s *subject, own contract.Record) error {
	backup := s.record.Deployed
	if backup == nil || !backup.Unclaimed || own.Deployed == nil || !own.Deployed.Confirmed || backup.Identity.CouldBe(own.Deployed.Identity) {
		return nil
	}
	return c.abandon(ctx, s, contract.Orphan{
		Reason: contract.ReasonIdentityChanged, Message: "Its object was restored from a backup, and names another stack.", Deployment: *backup, Interrupted: s.record.Interrupted,
	})
}
