package steps

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/internal/plandoc"
)

// Preview gathers from a preview's events what its plan document needs.
type Preview struct {
	Steps List
	// importing has the index of each import's step, by URN.
	importing map[string]int
	Providers ProviderUse
	// outputs has the stack's outputs, before and after, in the place of inputs.
	outputs  step
	Warnings []plandoc.Warning
	// warned is the size of the text of Pulumi's warnings.
	warned int
	// MayQuoteSecret says that the state may have a secret, which a warning could repeat.
	MayQuoteSecret bool
}

// NewPreview has no steps yet.
func NewPreview() *Preview {
	return &Preview{importing: map[string]int{}, Providers: NewProviderUse()}
}

// Begin notes a step as it begins, when its inputs are the program's.
func (p *Preview) Begin(event apitype.StepEventMetadata) {
	p.Providers.Note(event)
	if Imports(event.Op) {
		p.importing[event.URN] = len(p.Steps)
	}
	if changesState(event) {
		p.Steps = append(p.Steps, newPlannedStep(event))
	}
}

// End notes what is known only when a step ends: the resource that an import has found, and the stack's outputs.
func (p *Preview) End(event apitype.StepEventMetadata) {
	if at, begun := p.importing[event.URN]; begun && Imports(event.Op) {
		found := newPlannedStep(event)
		p.Steps[at].Old, p.Steps[at].oldInputs = found.Old, found.oldInputs
	}
	if event.Type == string(resource.RootStackType) {
		p.outputs.oldInputs, p.outputs.newInputs = outputsOf(event.Old), outputsOf(event.New)
	}
}

func outputsOf(stack *apitype.StepEventStateMetadata) json.RawMessage {
	if stack == nil {
		return EncodeProperties(nil)
	}
	return EncodeProperties(stack.Outputs)
}

// Refreshed warns of what a refresh has found changed. The plan's steps then start from that.
func (p *Preview) Refreshed(event apitype.StepEventMetadata) {
	if !InCloud(event.Type) || event.Old == nil || event.Old.External {
		return
	}
	warning := plandoc.Warning{Summary: "Changed outside Pulumi", Address: event.URN}
	var paths []string
	for _, path := range newStep(event).diffPaths() {
		paths = append(paths, string(documentPath(path[:1]))) // The rest may lead into a secret.
	}
	switch slices.Sort(paths); {
	case event.New == nil:
		warning.Summary = "Deleted outside Pulumi"
	case len(paths) > 0:
		warning.Detail = "A refresh found a change in " + strings.Join(slices.Compact(paths), ", ") + "."
	default:
		return
	}
	p.Warnings = append(p.Warnings, warning)
}

// pluginOnPath matches a warning that is about the worker's image, and not about the plan.
var pluginOnPath = regexp.MustCompile(`^using pulumi-\S+ from \$PATH at `)

// maxWarned bounds the text of the warnings that are kept. The log has them all.
const maxWarned = 1 << 20

// Warn notes a warning. Pulumi's have no titles, and any part of their text may quote a value.
func (p *Preview) Warn(d *apitype.DiagnosticEvent) {
	if text := plainText(d.Message); text != "" && !d.Ephemeral && !pluginOnPath.MatchString(text) && p.warned < maxWarned {
		p.warned += len(text)
		p.Warnings = append(p.Warnings, plandoc.Warning{Summary: "Pulumi warns", Detail: text, Address: addressOf(d.URN)})
	}
}

// Advise notes a violation of a policy that does not fail the preview.
func (p *Preview) Advise(v *apitype.PolicyEvent) {
	p.Warnings = append(p.Warnings, plandoc.Warning{
		Summary: fmt.Sprintf("The policy %s of %s is violated", v.PolicyName, v.PolicyPackName),
		Detail:  plainText(v.Message), Address: addressOf(v.ResourceURN),
	})
}

func plainText(message string) string { return strings.TrimSpace(colors.Never.Colorize(message)) }

// addressOf is empty for the stack as a whole.
func addressOf(urn string) string {
	if SubjectOf(urn) == "" {
		return ""
	}
	return urn
}

// CompareWith tells the preview of an earlier one of the same program, so that what differs between them counts as unknown.
func (p *Preview) CompareWith(earlier *Preview) {
	p.Steps.compareWith(earlier.Steps)
	p.outputs.earlierInputs = earlier.outputs.newInputs
}

// OutputChanges cannot tell whether a secret changes, as events blank both its values.
func (p *Preview) OutputChanges() (changes []plandoc.Change) {
	before, after := decodeProperties(p.outputs.oldInputs), p.outputs.inputs()
	if after.Kind != plandoc.Object {
		return nil
	}
	for _, name := range plandoc.Keys(before, after) {
		c := plandoc.Change{Address: name, Action: plandoc.Update, Before: before.Fields[name], After: after.Fields[name]}
		switch {
		case c.Before.Equal(c.After):
			continue
		case c.Before.IsZero():
			c.Action = plandoc.Create
		case c.After.IsZero():
			c.Action = plandoc.Delete
		}
		changes = append(changes, c)
	}
	return changes
}
