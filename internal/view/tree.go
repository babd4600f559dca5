package view

import (
	"context"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// TreeOptions shapes the result of Trees.
type TreeOptions struct {
	// Top, if set, is the top of the only tree.
	Top *Object
	// Dependents puts an object's dependents below it, in place of its prerequisites.
	Dependents bool
}

// Trees arranges objects by the prerequisites in their specs. It reads a prerequisite that is not among the objects,
// but knows of no other dependents. The result is never nil.
func (r *Reader) Trees(ctx context.Context, objects []*Object, options TreeOptions) []*Node {
	below := edges((*Object).prerequisites)
	if options.Dependents {
		below = dependentsAmong(objects)
	}
	tops := []*Object{options.Top}
	if options.Top == nil {
		tops = topsFirst(objects, below)
	}

	g := r.newGraph(below, objects...)
	seen := map[contract.ObjectRef]bool{}
	trees := []*Node{}
	for _, o := range tops {
		if !seen[o.Ref] {
			trees = append(trees, g.expand(ctx, o.Ref, seen))
		}
	}
	return trees
}

func dependentsAmong(objects []*Object) edges {
	dependents := map[contract.ObjectRef][]contract.ObjectRef{}
	for _, o := range objects {
		for _, prerequisite := range o.prerequisites() {
			dependents[prerequisite] = append(dependents[prerequisite], o.Ref)
		}
	}
	return func(o *Object) []contract.ObjectRef { return dependents[o.Ref] }
}

// topsFirst lists the objects that are below no other, and then all objects again, since a cycle has no top.
func topsFirst(objects []*Object, below edges) []*Object {
	hasParent := map[contract.ObjectRef]bool{}
	for _, o := range objects {
		for _, ref := range below(o) {
			hasParent[ref] = true
		}
	}
	tops := slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return hasParent[o.Ref] })
	return append(tops, objects...)
}
