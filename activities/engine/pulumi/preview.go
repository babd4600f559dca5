package pulumi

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

// preview gathers from a preview's events what its plan document needs.
type preview struct {
	steps steps
	// importing has the index of each import's step, by URN.
	importing map[string]int
	providers providerUse
	// outputs has the stack's outputs, before and after, in the place of inputs.
	outputs  step
	warnings []plandoc.Warning
	// warned is the size of the text of Pulumi's warnings.
	warned int
	// mayQuoteSecret says that the state may have a secret, which a warning could repeat.
	mayQuoteSecret bool
}

func newPreview() *preview {
	return &preview{importing: map[string]int{}, providers: newProviderUse()}
}

// begin notes a step as it begins, when its inputs are the program's.
func (p *preview) begin(event apitype.StepEventMetadata) {
	p.providers.note(event)
	if imports(event.Op) {
		p.importing[event.URN] = len(p.steps)
	}
	if changesState(event) {
		p.steps = append(p.steps, newPlannedStep(event))
	}
}

// end notes what is known only when a step ends: the resource that an import has found, and the stack's outputs.
func (p *preview) end(event apitype.StepEventMetadata) {
	if at, begun := p.importing[event.URN]; begun && imports(event.Op) {
		found := newPlannedStep(event)
		p.steps[at].Old, p.steps[at].oldInputs = found.Old, found.oldInputs
	}
	if event.Type == string(resource.RootStackType) {
		p.outputs.oldInputs, p.outputs.newInputs = outputsOf(event.Old), outputsOf(event.New)
	}
}

func outputsOf(stack *apitype.StepEventStateMetadata) json.RawMessage {
	if stack == nil {
		return encodeProperties(nil)
	}
	return encodeProperties(stack.Outputs)
}

// refreshed warns of what a refresh has found changed. The plan's steps then start from that.
func (p *preview) refreshed(event apitype.StepEventMetadata) {
	if !inCloud(event.Type) || event.Old == nil || event.Old.External {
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
	p.warnings = append(p.warnings, warning)
}

// pluginOnPath matches a warning that is about the worker's image, and not about the plan.
var pluginOnPath = regexp.MustCompile(`^using pulumi-\S+ from \$PATH at `)

// maxWarned bounds the text of the warnings that are kept. The log has them all.
const maxWarned = 1 << 20

// warn notes a warning. Pulumi's have no titles, and any part of their text may quote a value.
func (p *preview) warn(d *apitype.DiagnosticEvent) {
	if text := plainText(d.Message); text != "" && !d.Ephemeral && !pluginOnPath.MatchString(text) && p.warned < maxWarned {
		p.warned += len(text)
		p.warnings = append(p.warnings, plandoc.Warning{Summary: "Pulumi warns", Detail: text, Address: addressOf(d.URN)})
	}
}

// advise notes a violation of a policy that does not fail the preview.
func (p *preview) advise(v *apitype.PolicyEvent) {
	p.warnings = append(p.warnings, plandoc.Warning{
		Summary: fmt.Sprintf("The policy %s of %s is violated", v.PolicyName, v.PolicyPackName),
		Detail:  plainText(v.Message), Address: addressOf(v.ResourceURN),
	})
}

func plainText(message string) string { return strings.TrimSpace(colors.Never.Colorize(message)) }

// addressOf is empty for the stack as a whole.
func addressOf(urn string) string {
	if subjectOf(urn) == "" {
		return ""
	}
	return urn
}

// compareWith tells the preview of an earlier one of the same program, so that what differs between them counts as unknown.
func (p *preview) compareWith(earlier *preview) {
	p.steps.compareWith(earlier.steps)
	p.outputs.earlierInputs = earlier.outputs.newInputs
}

// outputChanges cannot tell whether a secret changes, as events blank both its values.
func (p *preview) outputChanges() (changes []plandoc.Change) {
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
