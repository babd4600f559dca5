package view

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// Node is an object in a tree of blockers, prerequisites or dependents. Scripts read its JSON.
type Node struct {
	Summary

	// Repeated says that the object appears earlier, and that its children are only there.
	Repeated bool `json:"repeated,omitempty"`
	// Cycle says that the object is among its own ancestors.
	Cycle    bool    `json:"cycle,omitempty"`
	Children []*Node `json:"children,omitempty"`

	// Object is nil in the phases Missing and Unknown.
	Object *Object `json:"-"`
	// Err says why the phase is Unknown. Its text may contain control characters.
	Err error `json:"-"`
}

// edges lists the objects that belong below an object in a tree.
type edges func(*Object) []contract.ObjectRef

// graph follows references between objects, and reads each object once.
type graph struct {
	reader *Reader
	edges  edges
	nodes  map[contract.ObjectRef]Node
}

func (r *Reader) newGraph(edges edges, known ...*Object) *graph {
	g := &graph{reader: r, edges: edges, nodes: map[contract.ObjectRef]Node{}}
	for _, o := range known {
		g.nodes[o.Ref] = Node{Summary: o.Summary(), Object: o}
	}
	return g
}

// expand returns the tree below ref. An object that is in seen gets no children, and every other is added to seen.
func (g *graph) expand(ctx context.Context, ref contract.ObjectRef, seen map[contract.ObjectRef]bool, path ...contract.ObjectRef) *Node {
	ref.UID = ""
	n := g.lookUp(ctx, ref)
	n.Repeated = seen[ref]
	n.Cycle = slices.Contains(path, ref)
	seen[ref] = true
	if n.Object != nil && !n.Repeated {
		for _, next := range g.edges(n.Object) {
			n.Children = append(n.Children, g.expand(ctx, next, seen, append(path, ref)...))
		}
	}
	return &n
}

// lookUp never fails, since a tenant's object may well wait for an object that the tenant cannot read.
func (g *graph) lookUp(ctx context.Context, ref contract.ObjectRef) Node {
	n, known := g.nodes[ref]
	if known {
		return n
	}
	n.ObjectRef = ref
	switch o, err := g.reader.Get(ctx, ref); {
	case apierrors.IsNotFound(err):
		n.Status = contract.Status{Phase: PhaseMissing, Message: "It does not exist."}
	case err != nil:
		n.Status = contract.Status{Phase: PhaseUnknown, Message: mask.Plain(err.Error())}
		n.Err = err
	default:
		n = Node{Summary: o.Summary(), Object: o}
	}
	g.nodes[ref] = n
	return n
}
