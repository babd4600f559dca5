package tofu

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// variableBlock is the header of a variable's declaration.
var variableBlock = hcl.BlockHeaderSchema{Type: "variable", LabelNames: []string{"name"}}

type moduleFile struct {
	name    string
	content []byte
}

var (
	configFile   = regexp.MustCompile(`^[^.].*\.(tf|tofu)(\.json)?$`)
	overrideName = regexp.MustCompile(`(^|_)override\.`)
)

// moduleFiles lists the root module's files, with overrides last.
func (e *tofuEngine) moduleFiles() ([]moduleFile, error) {
	entries, err := os.ReadDir(e.job.Dir)
	if err != nil {
		return nil, err
	}
	contents := maps.Clone(e.files)
	for _, entry := range entries {
		if name := entry.Name(); configFile.MatchString(name) && contents[name] == nil && !entry.IsDir() {
			if contents[name], err = os.ReadFile(filepath.Join(e.job.Dir, name)); err != nil {
				return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed, "Cannot read the module: %v.", err)
			}
		}
	}

	var plain, overrides []moduleFile
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		// OpenTofu ignores a .tf file that has a .tofu file of the same name beside it.
		twin := strings.Replace(name, ".tf", ".tofu", 1)
		shadowed := twin != name && contents[twin] != nil
		switch {
		case !configFile.MatchString(name) || filepath.Base(name) != name || shadowed:
		case overrideName.MatchString(name):
			overrides = append(overrides, moduleFile{name, contents[name]})
		default:
			plain = append(plain, moduleFile{name, contents[name]})
		}
	}
	// A plan of an empty folder would delete everything.
	if len(plain) == 0 {
		return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed,
			"The source has no .tf file in %q. Set spec.path to the root module's folder.", cmp.Or(e.job.Inputs.Dir, "."))
	}
	return append(plain, overrides...), nil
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
	names, _ := fs.Glob(os.DirFS(e.job.Dir), "*.auto.tfvars*") // The pattern is valid.
	names = slices.DeleteFunc(slices.AppendSeq(names, maps.Keys(e.files)), func(name string) bool {
		return !strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".auto.tfvars") || filepath.Base(name) != name
	})
	slices.Sort(names)
	for _, name := range append([]string{"terraform.tfvars", "terraform.tfvars.json"}, names...) {
		content, generated := e.files[name]
		if !generated {
			content, _ = readWithin(e.job.Dir, name)
		}
		if content != nil {
			files = append(files, moduleFile{name, content})
		}
	}
	return files
}
