package tofu

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/address"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/document"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
)

// importFile has an import block for as long as that is being planned.
const importFile = "zzzz_holdfast_import.tf"

var (
	notConfigured = regexp.MustCompile(`(?i)import (block )?target does not exist|Invalid import 'to' expression`)
	// flagLike matches the ids that the CLI may take for a flag wherever they stand, as it does -version.
	flagLike    = regexp.MustCompile(`^--?[a-z][a-z-]*(=.*)?$`)
	idSeparator = regexp.MustCompile(`[/,:|@]`)
	notInCloud  = regexp.MustCompile(`Cannot import non-existent remote object|Import returned no resources`)
)

// planImport plans the import of one resource.
//
// The plan comes from an import block, which checks the instance's key as well as the id, and writes nothing. The import
// itself is made by the command, since applying that block would also make the resource match the module.
func (e *tofuEngine) planImport(ctx context.Context, at address.Address) (*plan, error) {
	operation := e.job.StackOperation
	take := edit{command: []string{"import", "-input=false"}, arguments: [][]string{{at.String(), operation.ImportID}}}
	take.done = func(instances []address.Address) bool { return slices.ContainsFunc(instances, at.Equal) }
	switch taken := take.done(e.state.addresses()); {
	case at.IsModule() || at.Data:
		return nil, engine.Refused("Cannot import %s: only a resource can be imported, and not a module or a data source.", at)
	case operation.ImportType != "" && operation.ImportType != at.Type:
		return nil, engine.Refused("Cannot import %s as a %s: its address says that it is a %s.", at, operation.ImportType, at.Type)
	case operation.ImportID == "":
		return nil, engine.Refused("Cannot import %s with no id.", at)
	case flagLike.MatchString(operation.ImportID):
		return nil, engine.Refused("Cannot import %s: the CLI would take its id for a flag. Use an import block in the module.", at)
	case taken && e.mayRepeat() && e.state.instances()[at.String()].answersTo(operation.ImportID):
		return editPlan(take, nil), nil
	case taken:
		return nil, engine.Refused("Cannot import %s: the state already has it. To import another resource in its place, forget it first.", at)
	}

	e.cli.hide = hiderOf(operation.ImportID, at.String())
	p, err := e.previewImport(ctx, at)
	if err != nil {
		return nil, e.explainImport(ctx, at, err)
	}
	i := slices.IndexFunc(p.resources, func(r *tfjson.ResourceChange) bool { return r.Address == at.String() && r.Change.Importing != nil })
	if i < 0 {
		return nil, e.unconfigured(ctx, at)
	}
	imported := p.resources[i]
	return &plan{
		edit: &take, document: document.OfImport(imported, p.document.Providers), approvalCause: e.describeDuplicate(imported),
	}, nil
}

// answersTo reports whether an import with the id may have found this instance. Such an id is one of the attributes, or
// has the instance's own id as a part.
func (i instance) answersTo(importID string) bool {
	parts := append(idSeparator.Split(importID, -1), importID)
	for name := range i.Attributes {
		if value := i.attribute(name); value == importID || name == "id" && value != "" && slices.Contains(parts, value) {
			return true
		}
	}
	return false
}

func (e *tofuEngine) previewImport(ctx context.Context, at address.Address) (*plan, error) {
	id := hclwrite.TokensForValue(cty.StringVal(e.job.StackOperation.ImportID)).Bytes()
	block := fmt.Appendf(nil, "import {\n  to = %s\n  id = %s\n}\n", at, id)
	defer os.Remove(filepath.Join(e.job.Dir, importFile))
	if err := writeWithin(e.job.Dir, map[string][]byte{importFile: block}); err != nil {
		return nil, err
	}
	e.planFlags = []string{"-target=" + at.String()}
	return e.planAfresh(ctx)
}

func (e *tofuEngine) explainImport(ctx context.Context, at address.Address, err error) error {
	switch {
	case !isPlainFailure(err):
		return err
	case notConfigured.MatchString(err.Error()):
		return e.unconfigured(ctx, at)
	case notInCloud.MatchString(err.Error()):
		return engine.Refused("Cannot import %s: its provider finds nothing with that id. Check the id, and the region or the account.", at)
	}
	return engine.Failed(tofuopts.PlanFailed, "Cannot import %s: %v", at, err)
}

// unconfigured refuses an import to an address that the module lacks, as the next apply would delete the resource.
func (e *tofuEngine) unconfigured(ctx context.Context, at address.Address) error {
	const remedy = "An import needs an address that the module has and the state lacks"
	if vacant := e.addressesToCreate(ctx); len(vacant) > 0 {
		return engine.Refused("%v %s.", engine.UnknownAddress(at.String(), vacant), remedy)
	}
	return engine.Refused("The module has no resource %s. %s: add its block first.", at, remedy)
}

// describeDuplicate says so if the state seems to have the imported resource already. Two regions may use one id, so that
// calls for a person and is no reason to refuse.
func (e *tofuEngine) describeDuplicate(imported *tfjson.ResourceChange) string {
	if stateOnly(imported.Type) {
		return ""
	}
	var others []string
	identifier := instanceOf(imported.Type, imported.Change.Before).identifier()
	for other, i := range e.state.instances() {
		if i.resourceType == imported.Type && i.identifier() == identifier {
			others = append(others, other)
		}
	}
	if others == nil {
		return ""
	}
	return fmt.Sprintf("The state already has a resource with that id, as %s. To give that another address, move it.", slices.Min(others))
}

// hiderOf returns a function that takes an import's id out of a text, since the id may be a secret. The run's masker is
// not told of it: most ids are names, which plans and outputs must show. An id may also be a part of its address.
func hiderOf(id, at string) func(string) string {
	masker := mask.New(id)
	return func(text string) string {
		parts := strings.Split(strings.ReplaceAll(text, strconv.Quote(id), mask.Placeholder), at)
		for i, part := range parts {
			parts[i] = masker.Hide(part)
		}
		return strings.Join(parts, at)
	}
}
