package cloudformation

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/plandoc"
)

// properties is the field of a resource's values that has its properties. Its policies and metadata lie beside that.
const properties = "Properties"

var unknown = plandoc.Value{Kind: plandoc.Unknown}

// action returns what the entry does, and whether AWS decides only during the update that it replaces. An action that
// is not known here counts as such a replacement.
func (en *entry) action() (action plandoc.Action, conditional bool) {
	switch {
	case en.Action == cfntypes.ChangeActionAdd:
		return plandoc.Create, false
	case en.Action == cfntypes.ChangeActionImport:
		return plandoc.Import, false
	case en.Action == cfntypes.ChangeActionRemove && en.PolicyAction == cfntypes.PolicyActionRetain:
		return plandoc.Forget, false
	case en.Action == cfntypes.ChangeActionRemove:
		return plandoc.Delete, false
	case en.Replacement == cfntypes.ReplacementTrue:
		return plandoc.Replace, false
	case en.Action == cfntypes.ChangeActionModify && en.Replacement != cfntypes.ReplacementConditional:
		return plandoc.Update, false
	}
	return plandoc.Replace, true
}

// onlyRecorded reports whether AWS leaves the resource alone, and only records it as it is.
func (en *entry) onlyRecorded() bool { return en.Action == cfntypes.ChangeActionSyncWithActual }

// change is the entry as a part of the plan document.
func (en *entry) change() plandoc.Change {
	c := plandoc.Change{Address: en.address, Type: aws.ToString(en.ResourceType), Before: en.before, After: en.after}
	c.Action, c.Conditional = en.action()
	c.KeepsOld = c.Action == plandoc.Replace && en.PolicyAction == cfntypes.PolicyActionReplaceAndRetain
	if c.Action != plandoc.Create { // A nested stack in review has an id, which is another in each plan.
		c.ID = aws.ToString(en.PhysicalResourceId)
	}
	for _, t := range en.targets() {
		if t.in(en.before).Equal(t.in(en.after)) {
			c.Paths = append(c.Paths, t.path())
		}
		if t.replaces && c.Action == plandoc.Replace {
			c.ReplacePaths = append(c.ReplacePaths, t.path())
		}
	}
	return withSides(c)
}

// withSides gives a change the values that its action has. One that AWS has not told is unknown, and not absent.
func withSides(c plandoc.Change) plandoc.Change {
	side := func(v plandoc.Value, exists bool) plandoc.Value {
		switch {
		case !exists:
			return plandoc.Value{}
		case v.IsZero():
			return unknown
		}
		return v
	}
	c.Before = side(c.Before, c.Action != plandoc.Create)
	c.After = side(c.After, c.Action != plandoc.Delete && c.Action != plandoc.Forget)
	return c
}

// target is a property, or another attribute of a resource, that an entry changes.
type target struct {
	// property is empty for another attribute.
	attribute, property string
	// dynamic says that AWS finds out the new value only during the update.
	dynamic, replaces bool
}

func (en *entry) targets() (targets []target) {
	for _, detail := range en.Details {
		d := detail.Target
		if d == nil || d.AttributeChangeType == cfntypes.AttributeChangeTypeSyncWithActual ||
			detail.ChangeSource == cfntypes.ChangeSourceNoModification || detail.ChangeSource == cfntypes.ChangeSourceAutomatic {
			continue
		}
		t := target{
			attribute: string(d.Attribute), dynamic: detail.Evaluation == cfntypes.EvaluationTypeDynamic,
			replaces: d.RequiresRecreation == cfntypes.RequiresRecreationAlways || d.RequiresRecreation == cfntypes.RequiresRecreationConditionally,
		}
		if d.Attribute == cfntypes.ResourceAttributeProperties {
			t.property = aws.ToString(d.Name)
		}
		if d.Attribute == cfntypes.ResourceAttributeTags {
			t.attribute, t.property = properties, "Tags"
		}
		targets = append(targets, t)
	}
	return targets
}

// changesPath reports whether the entry has a target with the path.
func (en *entry) changesPath(path plandoc.Path) bool {
	return slices.ContainsFunc(en.targets(), func(t target) bool { return t.path() == path })
}

func (t target) path() plandoc.Path {
	if t.property == "" {
		return plandoc.Path(t.attribute)
	}
	return plandoc.Path(t.attribute).Field(t.property)
}

// in returns what a resource's values have at the target.
func (t target) in(resource plandoc.Value) plandoc.Value {
	if t.property == "" {
		return resource.Fields[t.attribute]
	}
	return resource.Fields[t.attribute].Fields[t.property]
}
