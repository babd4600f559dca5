package waitview

import (
	"context"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// TreeOptions shapes the result of Trees.
type TreeOptions struct {
	// Top, if set, is the top of the only tree.
	Top *view.Object
	// Dependents puts an object's dependents below it, in place of its prerequisites.
	Dependents bool
}

// Trees arranges objects by the prerequisites in their specs. It reads a prerequisite that is not among the objects,
// but knows of no other dependents. The result is never nil.
func Trees(ctx context.Context, r *view.Reader, objects []*view.Object, options TreeOptions) []*Node {
	below := edges((*view.Object).Prerequisites)
	if options.Dependents {
		below = dependentsAmong(objects)
	}
	tops := []*view.Object{options.Top}
	if options.Top == nil {
		tops = topsFirst(objects, below)
	}

	g := newGraph(r, below, objects...)
	seen := map[contract.ObjectRef]bool{}
	trees := []*Node{}
	for _, o := range tops {
		if !seen[o.Ref] {
			trees = append(trees, g.expand(ctx, o.Ref, seen))
		}
	}
	return trees
}

func dependentsAmong(objects []*view.Object) edges {
	dependents := map[contract.ObjectRef][]contract.ObjectRef{}
	for _, o := range objects {
		for _, prerequisite := range o.Prerequisites() {
			dependents[prerequisite] = append(dependents[prerequisite], o.Ref)
		}
	}
	return func(o *view.Object) []contract.ObjectRef { return dependents[o.Ref] }
}

// topsFirst lists the objects that are below no other, and then all objects again, since a cycle has no top.
func topsFirst(objects []*view.Object, below edges) []*view.Object {
	hasParent := map[contract.ObjectRef]bool{}
	for _, o := range objects {
		for _, ref := range below(o) {
			hasParent[ref] = true
		}
	}
	tops := slices.DeleteFunc(slices.Clone(objects), func(o *view.Object) bool { return hasParent[o.Ref] })
	return append(tops, objects...)
}
