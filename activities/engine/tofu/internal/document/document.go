// Package document turns the JSON of a plan, as OpenTofu and Terraform print it, into the plan document.
package document

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// Plan is what the CLI has said of a plan.
type Plan struct {
	Whole *tfjson.Plan
	// Resources and Outputs are the plan's changes, without the no-ops.
	Resources []*tfjson.ResourceChange
	Outputs   map[string]*tfjson.Change
	// Warnings are those that planning printed, which the JSON lacks.
	Warnings []tfjson.Diagnostic
	// RefreshOnly says that Resources come from Refreshed.
	RefreshOnly bool
}

// Of makes a plan's document. providers has the version of each provider.
func Of(p Plan, providers map[string]string) *plandoc.Document {
	d := plandoc.Document{Engine: tofuopts.Engine, Providers: providers, Warnings: warningsOf(p)}
	assigned := map[string][]plandoc.Path{}
	if p.Whole.Config != nil {
		noteAssigned(assigned, "", p.Whole.Config.RootModule)
	}
	for _, r := range p.Resources {
		c := changeOf(r.Change)
		c.Address, c.Type, c.Assigned = r.Address, r.Type, assigned[instanceKeys.ReplaceAllString(r.Address, "")]
		c.Vanished = p.RefreshOnly && c.Action == plandoc.Forget
		if r.DeposedKey != "" {
			c.Address += " (deposed " + r.DeposedKey + ")"
		}
		if r.PreviousAddress != r.Address {
			c.PreviousAddress = r.PreviousAddress
		}
		if id := c.Before.Fields["id"]; id.Kind == plandoc.String {
			c.ID = id.Text
		}
		if imported := r.Change.Importing; imported != nil {
			c.Importing, c.ID = true, cmp.Or(c.ID, imported.ID)
		}
		d.Changes = append(d.Changes, c)
	}
	for name, change := range p.Outputs {
		c := changeOf(change)
		c.Address = name
		d.Outputs = append(d.Outputs, c)
	}
	for _, invoked := range p.Whole.ActionInvocations {
		d.Notes = append(d.Notes, "The action "+invoked.Address+" is invoked.")
	}
	slices.Sort(d.Notes)
	return plandoc.New(d)
}

// instanceKeys matches what an instance's address has beyond that of its block.
var instanceKeys = regexp.MustCompile(`\[(\d+|"(?:[^"\\]|\\.)*")\]`)

// noteAssigned lists, by the address of each resource's block, the attributes that it sets. Nested blocks are left out, as
// they have computed attributes too.
func noteAssigned(into map[string][]plandoc.Path, prefix string, module *tfjson.ConfigModule) {
	if module == nil {
		return
	}
	for _, r := range module.Resources {
		for name, expression := range r.Expressions {
			if expression != nil && expression.ExpressionData != nil && expression.NestedBlocks == nil {
				into[prefix+r.Address] = append(into[prefix+r.Address], plandoc.Path("").Field(name))
			}
		}
	}
	for name, call := range module.ModuleCalls {
		noteAssigned(into, prefix+"module."+name+".", call.Module)
	}
}

func changeOf(change *tfjson.Change) plandoc.Change {
	has := func(action tfjson.Action) bool { return slices.Contains(change.Actions, action) }
	var c plandoc.Change
	switch {
	case has(tfjson.ActionCreate) && (has(tfjson.ActionDelete) || has(tfjson.ActionForget)):
		c.Action, c.KeepsOld = plandoc.Replace, has(tfjson.ActionForget)
	case has(tfjson.ActionCreate):
		c.Action = plandoc.Create
	case has(tfjson.ActionDelete):
		c.Action = plandoc.Delete
	case has(tfjson.ActionForget):
		c.Action = plandoc.Forget
	case !change.Actions.NoOp():
		c.Action = plandoc.Update
	case change.Importing != nil:
		c.Action = plandoc.Import
	default:
		c.Action = plandoc.Move
	}
	if c.Action != plandoc.Create {
		c.Before = valueOf(change.Before, nil, change.BeforeSensitive)
	}
	if c.Action != plandoc.Delete && c.Action != plandoc.Forget {
		c.After = valueOf(change.After, change.AfterUnknown, change.AfterSensitive)
	}
	for _, steps := range change.ReplacePaths {
		c.ReplacePaths = append(c.ReplacePaths, pathOf(steps))
	}
	return c
}

// valueOf joins a value with its marks, which have the value's shape, with true for each part that is unknown or sensitive.
func valueOf(value, unknown, sensitive any) plandoc.Value {
	if unknown == true {
		return plandoc.Value{Kind: plandoc.Unknown}
	}
	var joined plandoc.Value
	switch node := value.(type) {
	case map[string]any:
		joined = plandoc.Value{Kind: plandoc.Object, Fields: map[string]plandoc.Value{}}
		unknownFields, _ := unknown.(map[string]any)
		sensitiveFields, _ := sensitive.(map[string]any)
		for key, field := range node {
			joined.Fields[key] = valueOf(field, unknownFields[key], sensitiveFields[key])
		}
		for key, mark := range unknownFields {
			if mark == true { // The value lacks the fields that are unknown.
				joined.Fields[key] = plandoc.Value{Kind: plandoc.Unknown}
			}
		}
	case []any:
		joined = plandoc.Value{Kind: plandoc.List, Items: make([]plandoc.Value, len(node))}
		for i, item := range node {
			joined.Items[i] = valueOf(item, markAt(unknown, i), markAt(sensitive, i))
		}
	default:
		joined = plandoc.FromJSON(value)
	}
	if sensitive == true {
		return joined.Concealed()
	}
	return joined
}

func markAt(marks any, index int) any {
	if list, _ := marks.([]any); index < len(list) {
		return list[index]
	}
	return nil
}

// pathOf converts a list of keys and indexes. It ends at an element of a set, which the CLI names by its whole value.
func pathOf(steps any) (path plandoc.Path) {
	list, _ := steps.([]any)
	for _, step := range list {
		switch step := step.(type) {
		case string:
			path = path.Field(step)
		case json.Number:
			index, _ := step.Int64() // An index is a whole number.
			path = path.Item(int(index))
		default:
			return path
		}
	}
	return path
}

// warningsOf lists the failed checks and the warnings. The CLI also warns of each failed check, with the check's place
// and without its name, so the two are joined.
func warningsOf(p Plan) (warnings []plandoc.Warning) {
	for _, check := range p.Whole.Checks {
		for _, instance := range check.Instances {
			failure := plandoc.Warning{Summary: "Check failed", Address: instance.Address.ToDisplay, FailedCheck: true}
			for _, problem := range instance.Problems {
				failure.Detail = problem.Message
				warnings = append(warnings, failure)
			}
			if len(instance.Problems) == 0 && (instance.Status == tfjson.CheckStatusFail || instance.Status == tfjson.CheckStatusError) {
				warnings = append(warnings, failure)
			}
		}
	}
	for _, d := range p.Warnings {
		warning := plandoc.Warning{Summary: d.Summary, Detail: d.Detail, Address: d.Address}
		if d.Range != nil {
			warning.Location = fmt.Sprintf("%s:%d", d.Range.Filename, d.Range.Start.Line)
		}
		same := func(w plandoc.Warning) bool { return w.FailedCheck && w.Location == "" && w.Detail == d.Detail }
		if i := slices.IndexFunc(warnings, same); i >= 0 {
			warnings[i].Location = warning.Location
		} else {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
