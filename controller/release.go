package controller

import (
	"bytes"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// release lets a deleted object go, at its workflow's request.
func (c *controller) release(ctx context.Context, request contract.FinalizeRequest) (contract.Reply, error) {
	return c.judge(ctx, request.Report, func(s *subject) (contract.Reply, error) {
		if confirmed, err := c.confirms(s, request.Record.Generation, request.Desired, true); !confirmed {
			return contract.Reply{}, err
		}
		before := s.record
		if request.Record.Destroyed && request.Record.Leftovers == "" {
			if err := c.dropDestroyedOrphans(ctx, request.Record.Identity()); err != nil {
				return contract.Reply{}, err
			}
		}
		if err := c.letGo(ctx, s, request.Record, request.Orphan); err != nil {
			return contract.Reply{}, err
		}
		// The object is going, so its last events are emitted without a write of its status.
		request.Record.History = nil
		c.announce(s, before, request.Report)
		return contract.Reply{Granted: true}, nil
	})
}

// letGo is ordered so that a crash at any point loses nothing: first nothing more
// can run, then what is left is on record, and only then does the object go.
func (c *controller) letGo(ctx context.Context, s *subject, record contract.Record, orphan *contract.Orphan) error {
	if err := c.ledgers.Close(ctx, s.ref, orphan != nil && !orphan.NoDestroy); err != nil {
		return err
	}
	orphan, err := c.orUnsaved(ctx, s, record, orphan)
	if err != nil {
		return err
	}
	if err := c.reclaimOrphan(ctx, s); err != nil {
		return err
	}
	if orphan != nil {
		if err := c.abandon(ctx, s, *orphan); err != nil {
			return err
		}
	}
	if d := record.Deployed; d != nil && d.MayHaveState() && (!record.Destroyed || record.Leftovers != "") || record.FoundResources() && !s.spec.Policy.Preview {
		if err := c.noteLeft(ctx, s, record.Identity(), !s.spec.Policy.DestroyOnDelete); err != nil {
			return err
		}
	}
	for _, stack := range identities(s) {
		if err := c.freeState(ctx, s.ref, stack); err != nil {
			return err
		}
	}
	if err := ignoreGone(c.patchFinalizers(ctx, s, controllerutil.RemoveFinalizer)); err != nil {
		return err
	}
	c.log.Info("Released", "object", s.ref.String(), "orphaned", orphan != nil)
	c.collectReleased(ctx, s.ref)
	return nil
}

// orUnsaved returns the orphan, or where there is none, one for a state that the object's backend never took.
func (c *controller) orUnsaved(ctx context.Context, s *subject, record contract.Record, orphan *contract.Orphan) (*contract.Orphan, error) {
	if orphan != nil && !orphan.NoDestroy || record.Deployed == nil {
		return orphan, nil
	}
	if unsaved, err := c.hasUnsaved(ctx, s.ref, record.Identity()); err != nil || !unsaved {
		return orphan, err
	}
	return &contract.Orphan{
		Reason: contract.ReasonStateUnsaved, Deployment: record.Deployed.WithoutSnapshots(), Interrupted: record.Interrupted, NoDestroy: true, InFlight: orphan != nil && orphan.InFlight,
		Message: "Its backend did not take the state of its last apply. The next object of its namespace on that stack saves it, and `holdfast orphans state` prints it.",
	}, nil
}

// heedForceFinalize acts on the annotation without the workflow, so that it works
// while Temporal is down. It reports whether the object was released.
func (c *controller) heedForceFinalize(ctx context.Context, s *subject) (released bool, err error) {
	if forceFinalized(s) {
		return true, ignoreGone(c.withLive(ctx, s.ref, func(s *subject) error {
			const message = "It was released by the force-finalize annotation."
			if s.recordUnreadable {
				return c.letGo(ctx, s, s.record, unreadableOrphan(s, message))
			}
			return c.letGo(ctx, s, s.record, s.record.Orphan(s.spec.Policy, c.snapshotsLost(ctx, s), contract.ReasonForceFinalized, message))
		}))
	}

	value, shared := s.annotation(holdfastv1.ForceFinalizeAnnotation), s.Lifecycle()
	if value == shared.IgnoredForceFinalize {
		return false, nil
	}
	shared.IgnoredForceFinalize = value
	if err := c.writeStatus(ctx, s); err != nil || value == "" {
		return false, err
	}
	c.events.emit(s, contract.Event{
		Warning: true, Reason: contract.ReasonRequestIgnored,
		Message: "Ignored force-finalize: it was set before the object was deleted. Give it a new value once the deletion has begun.",
	})
	return false, nil
}

// snapshotsLost reports whether the deployed snapshots are known to be gone. A failure to
// read them must not hold a forced release up.
func (c *controller) snapshotsLost(ctx context.Context, s *subject) bool {
	if s.record.Deployed == nil {
		return false
	}
	lost, _ := c.cannotDestroy(ctx, *s.record.Deployed)
	return lost
}

// forceFinalized reports whether the annotation got its value after the deletion
// began. One left in a manifest must not turn every later deletion into an orphan.
func forceFinalized(s *subject) bool {
	value := s.annotation(holdfastv1.ForceFinalizeAnnotation)
	return value != "" && value != s.Lifecycle().IgnoredForceFinalize && setDuringDeletion(s, holdfastv1.ForceFinalizeAnnotation)
}

// setDuringDeletion goes by the last change of the annotation's writer, as the controller may have been away when it was set.
func setDuringDeletion(s *subject, annotation string) bool {
	return s.deleting() && !slices.ContainsFunc(s.object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+annotation+`"`)) &&
			entry.Time.Before(s.object.GetDeletionTimestamp())
	})
}
