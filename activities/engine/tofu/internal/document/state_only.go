package document

import (
	"fmt"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// Refreshed returns what a refresh-only plan does to the state. The CLI calls it a delete if a resource has vanished, but
// only the state loses anything.
func Refreshed(p *tfjson.Plan) (changes []*tfjson.ResourceChange) {
	for _, drifted := range p.ResourceDrift {
		r, change := *drifted, *drifted.Change
		if change.Actions.Delete() {
			change.Actions = tfjson.Actions{tfjson.ActionForget}
		}
		r.Change = &change
		changes = append(changes, &r)
	}
	return changes
}

// OfImport makes the document of an import alone, from the change that an import block would lead to. The rest of that
// change becomes a warning. The id that was asked for is left out, as it may be a secret.
func OfImport(r *tfjson.ResourceChange, providers map[string]string) *plandoc.Document {
	next := changeOf(r.Change)
	next.Address, next.Type = r.Address, r.Type
	imported := plandoc.Change{Address: r.Address, Type: r.Type, Action: plandoc.Import, Importing: true}
	imported.Before, imported.After = next.Before, next.Before
	if id := next.Before.Fields["id"]; id.Kind == plandoc.String {
		imported.ID = id.Text
	}
	d := plandoc.Document{Engine: tofuopts.Engine, Providers: providers, Changes: []plandoc.Change{imported}}
	if next.Action != plandoc.Import {
		paths := next.ReplacePaths
		if len(paths) == 0 {
			paths = plandoc.New(plandoc.Document{Changes: []plandoc.Change{next}}).Changes[0].Paths
		}
		var names []string
		for _, path := range paths {
			names = append(names, string(path))
		}
		d.Warnings = []plandoc.Warning{{
			Address: r.Address, Summary: fmt.Sprintf("The stack's next apply would %s it", next.Action),
			Detail: "It differs from the module in " + strings.Join(names, ", ") + ".",
		}}
	}
	return plandoc.New(d)
}
