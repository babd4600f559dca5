package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// shortfall is what a destroy would lack if the deployed revision were gone.
type shortfall struct {
	reason string
	// kept says what is retained and why no more, and cure how to have all of the next revision retained.
	kept, cure string
}

const shrinkOrRaise = "make the source smaller or raise --max-snapshot-bytes, and deploy a change"

var shortfalls = map[contract.Retention]*shortfall{
	contract.RetainedProject: {
		"ProjectOnly", "The source is too large, so its files outside the project's folder and what that refers to are not retained", shrinkOrRaise,
	},
	contract.RetainedSmallFiles: {
		"SmallFilesOnly", "The source is too large, so only the project's small files are retained", shrinkOrRaise,
	},
	contract.RetainedNothing: {
		"NothingRetained", "Nothing of the source is retained, as it was too large or already gone", shrinkOrRaise,
	},
	contract.RetainedOverBudget: {
		"OverBudget", "Nothing of the source is retained, as the operator's snapshots had used up their budget",
		"have the administrator raise --snapshot-budget-bytes, and deploy a change",
	},
	retainedSettings: {
		"SettingsOnly", "An earlier release of Holdfast retained the project's settings, and not its program or dependencies", "deploy a change",
	},
}

// shortfallOf returns nil for a deployment whose destroy does not depend on its source.
func (c *controller) shortfallOf(ctx context.Context, owner contract.ObjectRef, deployed *contract.Deployment) (*shortfall, error) {
	if deployed == nil {
		return nil, nil
	}
	if deployed.Retention != "" {
		return shortfalls[deployed.Retention], nil
	}
	retention, err := c.legacyRetentionOf(ctx, owner, deployed.Fetched)
	return shortfalls[retention], err
}

func (s *shortfall) describe(revision string) string {
	if revision == "" {
		revision = "that was deployed"
	}
	return fmt.Sprintf("%s. A destroy fetches the revision %s again, and has only what is retained if that is gone.", s.kept, revision)
}

// showRetention says beforehand what a destroy would lack. If that cannot be told just
// now, it leaves the condition as it is: no status should wait for it.
func (c *controller) showRetention(ctx context.Context, s *subject, record contract.Record) {
	toDestroy := record.Deployed
	if !s.spec.Policy.DestroyOnDelete || record.Destroyed {
		toDestroy = nil
	}
	lack, err := c.shortfallOf(ctx, s.ref, toDestroy)
	switch {
	case err != nil:
		c.log.Error(err, "Cannot tell how much of the source is retained", "object", s.ref.String())
	case lack == nil:
		meta.RemoveStatusCondition(s.Conditions(), holdfastv1.DestroyNeedsSourceCondition)
	default:
		message := fmt.Sprintf("%s To retain it all, %s.", lack.describe(record.Deployed.Change.Revision), lack.cure)
		if s.deleting() {
			message = fmt.Sprintf("%s To destroy with the source's present revision instead, name that in the annotation %s.",
				lack.describe(record.Deployed.Change.Revision), holdfastv1.DestroyRevisionAnnotation)
		}
		meta.SetStatusCondition(s.Conditions(), metav1.Condition{
			Type: holdfastv1.DestroyNeedsSourceCondition, Status: metav1.ConditionTrue, Reason: lack.reason, Message: message,
		})
	}
}

// orphanShortfall is what an orphan record's message must add about the destroy that it can finish.
func (c *controller) orphanShortfall(ctx context.Context, owner contract.ObjectRef, left contract.Orphan) string {
	lack, _ := c.shortfallOf(ctx, owner, &left.Deployment) // A release must not wait for it.
	if lack == nil || left.NoDestroy || destroyedAlready(left.Reason) {
		return ""
	}
	return " " + lack.describe(left.Deployment.Change.Revision) +
		" If that is not enough, serve the revision again, or create the object again and delete it."
}

// destroyedAlready is true of an orphan that left only what no destroy removes.
func destroyedAlready(reason contract.Reason) bool {
	return reason == contract.ReasonInterruptedCreates || reason == contract.ReasonOutsideTargets || reason == contract.ReasonStateBehind
}
