package waitview

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// Node is an object in a tree of blockers, prerequisites or dependents. Scripts read its JSON.
type Node struct {
	view.Summary

	// Repeated says that the object appears earlier, and that its children are only there.
	Repeated bool `json:"repeated,omitempty"`
	// Cycle says that the object is among its own ancestors.
	Cycle    bool    `json:"cycle,omitempty"`
	Children []*Node `json:"children,omitempty"`

	// Object is nil for a rollout, and in the phases Missing and Unknown.
	Object *view.Object `json:"-"`
	// Rollout is set for a rollout that could be read.
	Rollout *holdfastv1.StackRollout `json:"-"`
	// Err says why the phase is Unknown. Its text may contain control characters.
	Err error `json:"-"`

	// below names the children. hold is set for a held object in a tree of blockers.
	below []contract.ObjectRef
	hold  *rolloutview.Hold
}

// edges lists the objects that belong below an object in a tree.
type edges func(*view.Object) []contract.ObjectRef

// graph follows references between objects, and reads each object once.
type graph struct {
	reader *view.Reader
	edges  edges
	known  map[contract.ObjectRef]*view.Object
	nodes  map[contract.ObjectRef]Node
	// rollouts is set in a graph of blockers, where a held object has its rollout below it.
	rollouts *rolloutview.Index
}

func newGraph(r *view.Reader, edges edges, known ...*view.Object) *graph {
	g := &graph{reader: r, edges: edges, known: map[contract.ObjectRef]*view.Object{}, nodes: map[contract.ObjectRef]Node{}}
	for _, o := range known {
		g.known[o.Ref] = o
	}
	return g
}

func newBlockerGraph(r *view.Reader, known ...*view.Object) *graph {
	g := newGraph(r, func(o *view.Object) []contract.ObjectRef { return o.State().Blockers }, known...)
	g.rollouts = rolloutview.NewIndex(r, slices.ContainsFunc(known, func(o *view.Object) bool { return o.Namespace != known[0].Namespace }))
	return g
}

// expand returns the tree below ref. An object that is in seen gets no children, and every other is added to seen.
func (g *graph) expand(ctx context.Context, ref contract.ObjectRef, seen map[contract.ObjectRef]bool, path ...contract.ObjectRef) *Node {
	ref.UID = ""
	n := g.lookUp(ctx, ref)
	n.Repeated = seen[ref]
	n.Cycle = slices.Contains(path, ref)
	seen[ref] = true
	if n.Rollout != nil {
		// What holds a rollout up does not make those stuck that wait their turn, so it must not count as seen for others.
		seen = maps.Clone(seen)
	}
	if !n.Repeated {
		for _, next := range n.below {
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
	n, err := g.read(ctx, ref)
	n.ObjectRef = ref
	switch {
	case apierrors.IsNotFound(err):
		n.Status = contract.Status{Phase: view.PhaseMissing, Message: "It does not exist."}
	case err != nil:
		n.Status = contract.Status{Phase: view.PhaseUnknown, Message: mask.Plain(err.Error())}
		n.Err = err
	}
	g.nodes[ref] = n
	return n
}

func (g *graph) read(ctx context.Context, ref contract.ObjectRef) (n Node, err error) {
	if ref.Kind == rolloutview.Kind && g.rollouts != nil {
		rollout, err := g.rollouts.Get(ctx, ref)
		if err != nil {
			return Node{}, err
		}
		return rolloutNode(rollout), nil
	}
	o := g.known[ref]
	if o == nil {
		if o, err = g.reader.Get(ctx, ref); err != nil {
			return Node{}, err
		}
	}
	n = Node{Summary: o.Summary(), Object: o, below: g.edges(o)}
	if g.rollouts != nil && o.Held() {
		n.hold = new(g.rollouts.HoldOf(ctx, o))
		n.Next, n.below = n.hold.Next, nil
		if n.hold.Rollout.Name != "" {
			n.below = append(n.below, n.hold.Rollout)
		}
		n.Blockers = n.below
	}
	return n, nil
}

// rolloutNode has the first few targets that hold the rollout up below it.
func rolloutNode(rollout *holdfastv1.StackRollout) Node {
	const mostTargets = 3
	n := Node{Summary: rolloutview.Summary(rollout), Rollout: rollout}
	troubled := rolloutview.TroubledTargets(rollout)
	for _, target := range troubled[:min(len(troubled), mostTargets)] {
		n.below = append(n.below, target.Ref())
	}
	return n
}
