package prerequisite

import (
	"context"
	"slices"
	"strings"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
)

// Dependents lists, in a fixed order, what had the object as a prerequisite when it last deployed, and still has
// resources. A dependent that the object itself depends on is left out, or neither could be destroyed.
func (c *Checker) Dependents(ctx context.Context, o *object.Object) ([]contract.Dependent, error) {
	live, err := c.Objects.List(ctx, object.DeployedAfter(o.Ref))
	if err != nil {
		return nil, err
	}
	var dependents []contract.Dependent
	for _, other := range live {
		if c.path(ctx, o, other.Ref, (*object.Object).DeployedPrerequisites) == nil {
			dependents = append(dependents, contract.Dependent{Object: other.Ref})
		}
	}

	// The orphan record of a dependent that has just gone may not be in the cache yet.
	records, err := orphan.List(ctx, c.Cluster, c.Namespace)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		// An orphan record that is older than the object depended on an earlier object of that name.
		dependsOnIt := slices.Contains(r.Deployment.Prerequisites, o.Ref.WithoutUID()) && !r.CreationTimestamp.Time.Before(o.CreatedAt())
		inCycle := r.Owner.UID == o.Ref.UID || slices.Contains(o.DeployedPrerequisites(), r.Owner.WithoutUID())
		if dependsOnIt && !inCycle && !r.AlreadyDestroyed() {
			dependents = append(dependents, contract.Dependent{Object: r.Owner, OrphanRecord: r.Name})
		}
	}
	slices.SortFunc(dependents, func(a, b contract.Dependent) int {
		return strings.Compare(a.Object.String()+a.OrphanRecord, b.Object.String()+b.OrphanRecord)
	})
	return dependents, nil
}
