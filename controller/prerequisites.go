package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxRelatives bounds the dependents and peers in a signal. Any one is reason
// enough to wait, and the rest come into view as those go.
const maxRelatives = 20

// prerequisites says how each of the object's prerequisites stands.
func (c *controller) prerequisites(ctx context.Context, s *subject, own source.Resolved) ([]contract.Prerequisite, error) {
	if s.staged() {
		own = source.Resolved{} // Its revision is the one released, and rollouts keep those in order.
	}
	var all []contract.Prerequisite
	for _, wanted := range s.spec.Prerequisites {
		p := contract.Prerequisite{Object: wanted.Object, Within: wanted.Within}
		if s.releases.RollingBack(s.record) {
			// Its prerequisites go back after it, and may be failing until then.
			all = append(all, contract.Prerequisite{Object: wanted.Object})
			continue
		}
		if _, served := c.kinds[wanted.Object.Kind]; !served {
			p.Unmet = "is of a kind that is not served"
			all = append(all, p)
			continue
		}
		switch other, err := c.read(ctx, c.cache, wanted.Object); {
		case errors.Is(err, errGone):
			p.Unmet = "does not exist"
		case err != nil:
			return nil, err
		default:
			if back := c.path(ctx, other, s.ref, specPrerequisites); back != nil {
				p.Cycle = strings.Join(append([]string{s.ref.Name}, back...), " -> ")
			}

			if p.Unmet, err = c.unmet(ctx, other, own); err != nil {
				return nil, err
			}
			if p.Within > 0 && p.Unmet == "" {
				p.SucceededAt, p.LastRun = other.record.Reconciled.RanAt, lastRun(other.record).Name
			}
		}
		all = append(all, p)
	}
	return all, nil
}

func lastRun(record contract.Record) contract.Run {
	if len(record.History) == 0 {
		return contract.Run{}
	}
	return record.History[0]
}

// unmet says why a prerequisite does not count as succeeded. Its status may not
// yet show a commit or Secret that both share, so its inputs are resolved afresh.
func (c *controller) unmet(ctx context.Context, other *subject, own source.Resolved) (string, error) {
	switch status := other.record.Status; {
	case other.deleting():
		return "is being deleted", nil
	case other.spec.Policy.Preview && !previewIsEmpty(other):
		return "only previews, so it deploys nothing", nil
	case status.Phase == contract.PhaseStalled:
		return fmt.Sprintf("is stalled (%s)", status.Reason), nil
	case !other.record.IsIdle():
		return "is not ready", nil
	case other.staged():
		return unmetRelease(other, own), nil
	}

	change, resolved, err := c.resolve(ctx, other, func(doc snapshot.Document) (string, error) { return snapshot.Name(c.key, other.ref, doc) })
	if _, isProblem := errors.AsType[*contract.Problem](err); isProblem || errors.Is(err, source.ErrPending) {
		return "is not ready", nil
	} else if err != nil {
		return "", err
	}
	if !other.record.Reconciled.Change.Equivalent(change) {
		return "is not ready", nil
	}
	// With different credentials, the two have different polls of one repository.
	if own.Stream != "" && own.Stream == resolved.Stream && own.Revision != resolved.Revision {
		return "is not at revision " + own.Revision, nil
	}
	return "", nil
}

// previewIsEmpty reports whether the last preview found nothing to change. The last plan
// of a kind that shows only plans to approve is not that of a preview.
func previewIsEmpty(s *subject) bool {
	return s.spec.Inputs.ShowPlans && s.record.LastPlan != nil && s.record.LastPlan.Changes == contract.Counts{}
}

// unmetRelease is unmet for a prerequisite that runs only what is released.
func unmetRelease(other *subject, own source.Resolved) string {
	switch {
	case other.record.PromotionToken != other.releases.Token:
		return "is not ready"
	case own.Stream != "" && own.Stream == other.spec.Source.Stream() && own.Revision != other.record.Reconciled.Change.Revision:
		return "holds revision " + own.Revision + " for a rollout"
	}
	return ""
}

func specPrerequisites(s *subject) []contract.ObjectRef {
	refs := make([]contract.ObjectRef, len(s.spec.Prerequisites))
	for i, p := range s.spec.Prerequisites {
		refs[i] = p.Object
	}
	return refs
}

func deployedPrerequisites(s *subject) []contract.ObjectRef {
	if s.record.Deployed == nil {
		return nil
	}
	return s.record.Deployed.Prerequisites
}

// path returns the names along the edges from one object to another, both
// included, or nil if there is no way.
func (c *controller) path(ctx context.Context, from *subject, to contract.ObjectRef, edges func(*subject) []contract.ObjectRef) []string {
	seen := map[contract.ObjectRef]bool{}
	var walk func(*subject) []string
	walk = func(s *subject) []string {
		if named(s.ref) == named(to) {
			return []string{s.ref.Name}
		}
		for _, ref := range edges(s) {
			if seen[ref] {
				continue
			}
			seen[ref] = true
			if next, err := c.read(ctx, c.cache, ref); err == nil {
				if rest := walk(next); rest != nil {
					return append([]string{s.ref.Name}, rest...)
				}
			}
		}
		return nil
	}
	return walk(from)
}
