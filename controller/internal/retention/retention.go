// Package retention says what is still stored of a deployment: which of its snapshots are
// lost, and what its destroy would lack if the deployed revision could no longer be fetched.
package retention

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Checker reads snapshots, and changes none.
type Checker struct {
	kube.Clients
	Snapshots *snapshot.Store

	// legacy has a legacyRetention for each object that release 0.1.0 deployed.
	legacy sync.Map
}

// Lost returns those of the named snapshots that no longer exist.
func (c *Checker) Lost(ctx context.Context, names ...string) (lost []string, err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if name == "" {
			continue
		}
		if exists, err := c.Snapshots.Exists(ctx, c.Cache, name); err != nil {
			return nil, err
		} else if !exists {
			lost = append(lost, name)
		}
	}
	return lost, nil
}

// CannotDestroy reports whether the snapshots that a destroy of the deployment needs are known to be gone.
func (c *Checker) CannotDestroy(ctx context.Context, deployed contract.Deployment) (bool, error) {
	lost, err := c.Lost(ctx, deployed.Change.Inputs, deployed.DestroyFiles)
	return deployed.Change.Inputs == "" || len(lost) > 0, err
}

// Shortfall is what a destroy would lack if the deployed revision were gone.
type Shortfall struct {
	// Reason is that of the DestroyNeedsSource condition.
	Reason string
	// retained says what is retained, and why no more.
	retained string
	// Remedy says how to have all of the next revision retained.
	Remedy string
}

const shrinkOrRaise = "make the source smaller or raise --max-snapshot-bytes, and deploy a change"

var shortfalls = map[contract.Retention]*Shortfall{
	contract.RetainedProject: {
		"ProjectOnly", "The source is too large, so its files outside the project's folder and what that refers to are not retained",
		shrinkOrRaise,
	},
	contract.RetainedSmallFiles: {
		"SmallFilesOnly", "The source is too large, so only the project's small files are retained",
		shrinkOrRaise,
	},
	contract.RetainedNothing: {
		"NothingRetained", "Nothing of the source is retained, as it was too large or already gone",
		shrinkOrRaise,
	},
	contract.RetainedOverBudget: {
		"OverBudget", "Nothing of the source is retained, as the operator's snapshots had used up their budget",
		"have the administrator raise --snapshot-budget-bytes, and deploy a change",
	},
	retainedSettings: {
		"SettingsOnly", "An earlier release of Holdfast retained the project's settings, and not its program or dependencies",
		"deploy a change",
	},
}

// Shortfall returns nil for no deployment, and for one whose destroy does not depend on its source.
func (c *Checker) Shortfall(ctx context.Context, owner contract.ObjectRef, deployed *contract.Deployment) (*Shortfall, error) {
	if deployed == nil {
		return nil, nil
	}
	if deployed.Retention != "" {
		return shortfalls[deployed.Retention], nil
	}
	degree, err := c.legacyRetention(ctx, owner, deployed.Fetched)
	return shortfalls[degree], err
}

// Describe says what is retained of the revision, and what a destroy does about the rest.
func (s *Shortfall) Describe(revision string) string {
	return fmt.Sprintf("%s. A destroy fetches the revision %s again, and has only what is retained if that is gone.",
		s.retained, cmp.Or(revision, "that was deployed"))
}
