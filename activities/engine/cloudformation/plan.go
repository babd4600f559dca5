package cloudformation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// plan is a change set or, for a stack that accepts none, its recreation or the rest of its rollback.
type plan struct {
	template template
	tags     map[string]string

	// changeSet is empty if there is nothing to execute, or nothing yet.
	changeSet, stackID string
	// recreate says that the stack with stackID must be deleted first.
	recreate bool
	// rollBack says that all that can be planned is the rest of a rollback.
	rollBack bool
	// done says that the change set has been executed.
	done bool
	// nested says that the change set lists nested stacks. certain says that the root stack has a change that is not
	// guessed.
	nested, certain bool

	counts contract.Counts
	// steps describe the changes, one resource each.
	steps []string
	// outline has only the steps' addresses and actions.
	outline []engine.Step
}

// differs reports whether the stack is known not to match its template. A change set with nested stacks is never empty,
// since AWS lists as changed every resource that uses a nested stack's output, in any of the stacks.
func (p *plan) differs() bool { return p.changeSet != "" && (p.certain || !p.nested) }

func (p *plan) add(parent string, change cfntypes.ResourceChange) {
	var verb string
	switch {
	case change.Action == cfntypes.ChangeActionAdd:
		verb, p.counts.Create = "create", p.counts.Create+1
	case change.Action == cfntypes.ChangeActionRemove:
		verb, p.counts.Delete = "delete", p.counts.Delete+1
	case change.Replacement == cfntypes.ReplacementTrue:
		verb, p.counts.Replace = "replace", p.counts.Replace+1
	case change.Replacement == cfntypes.ReplacementConditional, change.Action == cfntypes.ChangeActionDynamic:
		verb, p.counts.Replace = "perhaps replace", p.counts.Replace+1
	case change.Action == cfntypes.ChangeActionModify:
		verb, p.counts.Update = "update", p.counts.Update+1
	default:
		verb, p.counts.Other = strings.ToLower(string(change.Action)), p.counts.Other+1
	}

	var details []string
	for _, detail := range change.Details {
		if target := detail.Target; target != nil {
			details = append(details, "\n    "+cmp.Or(aws.ToString(target.Name), string(target.Attribute)))
		}
	}
	slices.Sort(details)
	resource := fmt.Sprintf("%s%s (%s)", parent, aws.ToString(change.LogicalResourceId), aws.ToString(change.ResourceType))
	step := verb + " " + resource + " " + aws.ToString(change.PhysicalResourceId)
	p.steps = append(p.steps, strings.TrimSpace(step)+strings.Join(slices.Compact(details), ""))
	p.outline = append(p.outline, engine.Step{Action: verb, Resource: resource})
}

// recreation is the plan for a stack that can only be deleted. A stack whose creation was rolled back has no resource
// to lose, so its plan counts creates and not replacements.
func (e *cfnEngine) recreation(t template) *plan {
	p := &plan{template: t, tags: e.tags(), stackID: aws.ToString(e.stack.StackId), recreate: true}
	p.counts = contract.Counts{Replace: t.resources}
	if e.stack.StackStatus == cfntypes.StackStatusRollbackComplete {
		p.counts = contract.Counts{Create: t.resources}
	}
	p.steps = []string{fmt.Sprintf("delete the stack %s, which is %s, and create it anew with the template's %d resources",
		p.stackID, e.stack.StackStatus, t.resources)}
	p.outline = []engine.Step{{Action: "replace", Resource: "the stack " + e.options.StackName}}
	return p
}

func (p *plan) text() struct{ Text, Outline string } {
	var head engine.Head
	for _, step := range slices.Sorted(slices.Values(p.steps)) {
		_, _ = fmt.Fprintln(&head, step)
	}
	const none = "No resource changes; the outputs, tags or other parts of the template do.\n"
	return struct{ Text, Outline string }{Text: cmp.Or(head.String(), none), Outline: cmp.Or(engine.Outline(p.outline), none)}
}

// fingerprint covers the template too, since a change set does not say all that a new resource will be.
func (p *plan) fingerprint() []byte {
	if p.counts == (contract.Counts{}) {
		return nil
	}
	return fmt.Appendf(nil, "%x %q %q", p.template.digest, p.tags, slices.Sorted(slices.Values(p.steps)))
}
