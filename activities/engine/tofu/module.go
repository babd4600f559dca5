package tofu

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/backendonly"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// variableBlock is the header of a variable's declaration.
var variableBlock = hcl.BlockHeaderSchema{Type: "variable", LabelNames: []string{"name"}}

type moduleFile struct {
	name    string
	content []byte
}

// configFile matches the name of a module's file, and gives its stem, its language and any .json.
var configFile = regexp.MustCompile(`^([^.].*)\.(tf|tofu)(\.json)?$`)

// moduleFiles lists the files of the root module that the run's CLI will read, in the order in which it merges them.
func (e *tofuEngine) moduleFiles() ([]moduleFile, error) {
	view := e.runFiles()
	names := view.list(e.job.Dir)
	var plain, overrides []moduleFile
	for _, name := range names {
		parts := configFile.FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		// OpenTofu reads a .tofu file in place of the .tf file of the same name. Terraform ignores it.
		stem, isTofu := parts[1], parts[2] == "tofu"
		if slices.Contains(names, stem+".tofu"+parts[3]) {
			readsTofu, err := e.readsTofuFiles()
			if err != nil {
				return nil, err
			} else if isTofu != readsTofu {
				continue
			}
		}
		content, err := view.read(filepath.Join(e.job.Dir, name))
		if err != nil {
			return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed, "Cannot read the module: %v.", err)
		}
		if e.needsOnlyBackend() && name != overrideFile {
			content = backendonly.Cut(name, content)
		}
		if stem == "override" || strings.HasSuffix(stem, "_override") {
			overrides = append(overrides, moduleFile{name, content})
		} else {
			plain = append(plain, moduleFile{name, content})
		}
	}
	// A plan of an empty folder would delete everything.
	if len(plain) == 0 {
		return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed,
			"The source has no .tf file in %q. Set spec.path to the root module's folder.", cmp.Or(e.job.Inputs.Dir, "."))
	}
	return append(plain, overrides...), nil
}

// readsTofuFiles reports whether the run's CLI is OpenTofu. Only a module with .tofu files needs to know that before init.
func (e *tofuEngine) readsTofuFiles() (bool, error) {
	if e.tool.name == "" {
		found, err := newCLI(e.job, e.options.CLI, e.job.Environment())
		if err == nil {
			e.tool, err = found.detectTool(context.Background())
		}
		if err != nil {
			return false, err
		}
	}
	return e.tool.name == tofuopts.OpenTofu, nil
}

// declaredVariables says, for each variable that a module declares, whether its type is a collection or a structure.
func declaredVariables(module []moduleFile) map[string]bool {
	structured := map[string]bool{}
	for _, file := range module {
		parsed, _ := file.parse()
		for _, block := range blocksOf(parsed.Body, variableBlock) {
			name := block.Labels[0]
			// An override that names no type leaves the earlier one.
			if attributes, _ := block.Body.JustAttributes(); attributes["type"] != nil {
				structured[name] = isStructuredType(attributes["type"].Expr)
			} else if !structured[name] {
				structured[name] = false
			}
		}
	}
	return structured
}

func isStructuredType(constraint hcl.Expression) bool {
	keyword := hcl.ExprAsKeyword(constraint)
	if call, diagnostics := hcl.ExprCall(constraint); !diagnostics.HasErrors() {
		keyword = call.Name
	}
	return slices.Contains([]string{"list", "set", "tuple", "map", "object"}, keyword)
}

func blocksOf(body hcl.Body, wanted ...hcl.BlockHeaderSchema) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: wanted}) // Init reports what is wrong with them.
	return content.Blocks
}

func (f moduleFile) parse() (*hcl.File, hcl.Diagnostics) {
	content := bytes.TrimPrefix(f.content, []byte("\ufeff"))
	if strings.HasSuffix(f.name, ".json") {
		return hclparse.NewParser().ParseJSON(content, f.name)
	}
	return hclparse.NewParser().ParseHCL(content, f.name)
}

// scope returns the variables and locals that OpenTofu offers to a backend's arguments, as far as they need no
// function. It ignores errors in their files, which init reports.
func (e *tofuEngine) scope(module []moduleFile) *hcl.EvalContext {
	variables, locals, definitions := map[string]cty.Value{}, map[string]cty.Value{}, hcl.Attributes{}
	for _, file := range module {
		parsed, _ := file.parse()
		for _, block := range blocksOf(parsed.Body, variableBlock, hcl.BlockHeaderSchema{Type: "locals"}) {
			if attributes, _ := block.Body.JustAttributes(); block.Type == "locals" {
				maps.Copy(definitions, attributes)
			} else if fallback := attributes["default"]; fallback != nil {
				evaluate(variables, hcl.Attributes{block.Labels[0]: fallback}, nil)
			}
		}
	}
	for name, value := range e.job.Environment() {
		if variable, is := strings.CutPrefix(name, "TF_VAR_"); is {
			variables[variable] = cty.StringVal(value)
		}
	}
	for _, file := range e.variableFiles() {
		parsed, _ := file.parse()
		attributes, _ := parsed.Body.JustAttributes()
		evaluate(variables, attributes, nil)
	}

	// Each round evaluates the locals that depend only on those of earlier rounds, until one adds none.
	scope := &hcl.EvalContext{}
	for known := -1; known < len(locals); {
		known = len(locals)
		scope.Variables = map[string]cty.Value{"var": cty.ObjectVal(variables), "local": cty.ObjectVal(locals)}
		evaluate(locals, definitions, scope)
	}
	return scope
}

// evaluate stores the value of each attribute that can be evaluated in the scope.
func evaluate(into map[string]cty.Value, attributes hcl.Attributes, scope *hcl.EvalContext) {
	for name, attribute := range attributes {
		if value, diagnostics := attribute.Expr.Value(scope); !diagnostics.HasErrors() {
			into[name] = value
		}
	}
}

// variableFiles lists the variable files that the CLI reads by itself. Later ones override earlier ones.
func (e *tofuEngine) variableFiles() (files []moduleFile) {
	view := e.runFiles()
	automatic := slices.DeleteFunc(view.list(e.job.Dir), func(name string) bool {
		return !strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".auto.tfvars")
	})
	for _, name := range append([]string{"terraform.tfvars", "terraform.tfvars.json"}, automatic...) {
		if content, err := view.read(filepath.Join(e.job.Dir, name)); err == nil {
			files = append(files, moduleFile{name, content})
		}
	}
	return files
}
