// Package runsummary gives a run the form that it has in status.history, for the controller and the read model alike.
package runsummary

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// Of summarises a run.
func Of(run contract.Run) holdfastv1.Run {
	return holdfastv1.Run{
		Name: run.Name, Operation: string(run.Operation), Outcome: string(run.Outcome), Revision: run.Revision,
		Generation: run.Generation, Message: run.Message, StartedAt: optional(run.StartedAt), EndedAt: optional(run.EndedAt),
		Site: Site(run.Site), Cause: run.Cause, StackOperation: run.StackOperation, PlanID: run.PlanID, ApprovedBy: run.Approver.String(),
	}
}

// Site describes a site, or returns nil if it has no place.
func Site(site contract.Site) *holdfastv1.Site {
	if site.Place == "" {
		return nil
	}
	shown := &holdfastv1.Site{Place: string(site.Place), Reason: string(site.Reason), Message: site.Sentence()}
	if site.Reason != contract.SiteAccountGone {
		shown.ServiceAccount = site.Account
	}
	return shown
}

// optional keeps whole seconds, as the API server does.
func optional(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t.Truncate(time.Second)))
}
