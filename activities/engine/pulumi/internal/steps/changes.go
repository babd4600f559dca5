package steps

import (
	"cmp"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

// Counts counts the changes that the steps make. A plan and an apply are counted alike.
func (all List) Counts() contract.Counts {
	var bare plandoc.Document
	for _, c := range all.group() {
		bare.Changes = append(bare.Changes, c.Change)
	}
	return bare.Counts()
}

// Changes returns the changes with their values.
func (all List) Changes() []plandoc.Change {
	grouped := all.group()
	changes := make([]plandoc.Change, len(grouped))
	for i, c := range grouped {
		changes[i] = c.withValues()
	}
	return changes
}

// change is a change without its values, and the steps that have those.
type change struct {
	plandoc.Change

	// from has the resource as it is, and to as it becomes. One of them is nil if it is new, or goes away.
	from, to *step
}

// stateEntry tells apart the resources that have one URN, as those that are replaced and not yet deleted do.
type stateEntry struct{ urn, id string }

// group makes one change of all the steps on one resource. It leaves out what exists only in the state.
func (all List) group() (changes []change) {
	registered := map[string]stepsByOp{}
	var removals []*step
	for i := range all {
		switch s := &all[i]; {
		case !InCloud(s.Type):
		case s.Op == apitype.OpDelete || s.Op == apitype.OpDeleteReplaced:
			removals = append(removals, s)
		case registered[s.URN] == nil:
			registered[s.URN] = stepsByOp{s.Op: s}
		default:
			registered[s.URN][s.Op] = s
		}
	}

	addresses, replaced := map[string]bool{}, map[stateEntry]bool{}
	for urn, ops := range registered {
		if c := ops.change(); c.Action != "" {
			changes, addresses[urn] = append(changes, c), true
			if c.Action == plandoc.Replace {
				replaced[stateEntry{c.from.Old.URN, c.from.Old.ID}] = true
			}
		}
	}
	for _, s := range removals {
		if old := (stateEntry{s.URN, s.oldID()}); s.Op == apitype.OpDeleteReplaced && replaced[old] {
			delete(replaced, old)
			continue
		}
		c := removal(s, addresses)
		changes, addresses[c.Address] = append(changes, c), true
	}
	return changes
}

// stepsByOp has the steps on one resource that the program registers.
type stepsByOp map[apitype.OpType]*step

// change has no action if the steps only tidy the state.
func (ops stepsByOp) change() (c change) {
	created, updated := ops[apitype.OpCreate], ops[apitype.OpUpdate]
	imported := cmp.Or(ops[apitype.OpImport], ops[apitype.OpImportReplacement])
	// Only the step that creates the replacement always says what forces it.
	replaced := cmp.Or(ops[apitype.OpCreateReplacement], ops[apitype.OpReplace])
	if replaced != nil && (replaced.Old == nil || replaced.Old.External) { // The program only read the old one.
		created, replaced = replaced, nil
	}
	switch moved, released := ops[apitype.OpSame], ops[apitype.OpRead]; {
	case replaced != nil:
		c.Action, c.from, c.to = plandoc.Replace, replaced, cmp.Or(updated, replaced)
		c.KeepsOld = replaced.Old.RetainOnDelete
	case updated != nil:
		c.Action, c.from, c.to = plandoc.Update, updated, updated
	case imported != nil:
		c.Action, c.from, c.to = plandoc.Import, imported, imported
	case created != nil:
		c.Action, c.to = plandoc.Create, created
	case moved != nil:
		c.Action, c.from, c.to = plandoc.Move, moved, moved
	case released != nil:
		c.Action, c.from = plandoc.Forget, released
	default:
		return c
	}
	s := cmp.Or(c.to, c.from)
	c.Address, c.Name, c.Type, c.Importing = s.URN, ShortName(s.URN), s.Type, imported != nil
	if c.from != nil && c.from.Old != nil {
		c.ID = c.from.Old.ID
		if c.from.Old.URN != s.URN {
			c.PreviousAddress = c.from.Old.URN
		}
	}
	return c
}

// removal is the change of a resource that goes away and is not replaced. If an earlier replacement has left the resource
// behind, its URN is now another's, so its address also has its id.
func removal(s *step, taken map[string]bool) change {
	var suffix string
	if s.Old != nil && s.Old.Delete {
		suffix = fmt.Sprintf(" (replaced %s)", s.oldID())
	}
	for n := 2; taken[s.URN+suffix]; n++ {
		suffix = fmt.Sprintf(" (replaced %s, %d)", s.oldID(), n)
	}
	c := plandoc.Change{Address: s.URN + suffix, Name: ShortName(s.URN) + suffix, Type: s.Type, Action: plandoc.Delete, ID: s.oldID()}
	if s.Old != nil && s.Old.RetainOnDelete {
		c.Action = plandoc.Forget
	}
	return change{Change: c, from: s}
}

// withValues completes the change. A resource's values are its inputs: of its outputs a preview knows little.
func (c change) withValues() plandoc.Change {
	if c.from != nil {
		c.Before = withoutInternals(decodeProperties(c.from.oldInputs))
	}
	switch c.Action {
	case plandoc.Import, plandoc.Move:
		c.After = c.Before
	case plandoc.Create:
		c.After = withoutInternals(c.to.inputs())
	case plandoc.Update, plandoc.Replace:
		c.After = withoutInternals(c.to.inputs())
		c.from.addDiff(&c.Change)
	case plandoc.Delete, plandoc.Forget:
	}
	return c.Change
}

// ChangeOf is the change of a resource as the state has it.
func ChangeOf(r stackop.Resource, action plandoc.Action) plandoc.Change {
	return plandoc.Change{
		Address: r.Address(), Name: r.Label(), Type: r.Type(), Action: action, ID: r.ID, Before: withoutInternals(decodeProperties(r.Inputs)),
	}
}
