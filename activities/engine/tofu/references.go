package tofu

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
)

// references says what the parts of the root module refer to, directly or through locals, by names such as var.token.
type references struct {
	// connecting is what the provider and terraform blocks refer to, and deploying what all the others do.
	connecting, deploying map[string]bool
	// secret has the variables that are declared sensitive or ephemeral.
	secret map[string]bool
	// complete is false if a file could not be searched, as one in JSON cannot.
	complete bool
}

func (e *tofuEngine) references() references {
	r := references{connecting: map[string]bool{}, deploying: map[string]bool{}, secret: map[string]bool{}, complete: true}
	var connecting, deploying []string
	locals := map[string][]string{}
	files, _ := e.moduleFiles() // Finding the backend has reported any error.
	for _, file := range files {
		parsed, diagnostics := file.parse()
		body, native := parsed.Body.(*hclsyntax.Body)
		if !native || diagnostics.HasErrors() {
			r.complete = false
			continue
		}
		for _, block := range body.Blocks {
			switch block.Type {
			case "provider", "terraform":
				connecting = append(connecting, namesIn(block)...)
			case "locals":
				for name, attribute := range block.Body.Attributes {
					locals["local."+name] = append(locals["local."+name], namesIn(attribute)...)
				}
			case "variable":
				if isTrue(block, "sensitive") || isTrue(block, "ephemeral") {
					r.secret["var."+strings.Join(block.Labels, "")] = true
				}
			default:
				deploying = append(deploying, namesIn(block)...)
			}
		}
	}
	follow(r.connecting, connecting, locals)
	follow(r.deploying, deploying, locals)
	return r
}

// namesIn lists the first two steps of each reference within a node.
func namesIn(node hclsyntax.Node) (names []string) {
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics { // The visitor reports nothing.
		if reference, is := node.(*hclsyntax.ScopeTraversalExpr); is && len(reference.Traversal) > 1 {
			switch step := reference.Traversal[1].(type) {
			case hcl.TraverseAttr:
				names = append(names, reference.Traversal.RootName()+"."+step.Name)
			case hcl.TraverseIndex:
				if step.Key.Type() == cty.String {
					names = append(names, reference.Traversal.RootName()+"."+step.Key.AsString())
				}
			}
		}
		return nil
	})
	return names
}

func follow(reached map[string]bool, names []string, locals map[string][]string) {
	for _, name := range names {
		if !reached[name] {
			reached[name] = true
			follow(reached, locals[name], locals)
		}
	}
}

func isTrue(block *hclsyntax.Block, name string) bool {
	flag := block.Body.Attributes[name]
	if flag == nil {
		return false
	}
	value, _ := flag.Expr.Value(nil) // The plan reports a flag that is no constant.
	return value.RawEquals(cty.True)
}

// isCredential reports whether a variable can change with no effect on what is deployed. That holds for a secret that
// only serves to connect, and for one that nothing refers to, as when varsFrom takes a whole Secret.
func (r references) isCredential(variable string) bool {
	name := "var." + variable
	isSecret := r.secret[name] || mask.CredentialName.MatchString(variable)
	return r.complete && !r.deploying[name] && (isSecret || !r.connecting[name])
}

// describeConfig says what a plan's id must cover beyond the inputs' config, and what it must leave out of that.
func (e *tofuEngine) describeConfig(outcome *engine.Outcome) {
	r := e.references()
	for variable := range e.job.Inputs.Scoped(tofuopts.Variable) {
		if r.isCredential(variable) {
			outcome.Credentials = append(outcome.Credentials, engine.ConfigName{Scope: tofuopts.Variable, Name: variable})
		}
	}
	// A template may put any variable into the module, even one that is left out as a credential.
	covered := map[string][]byte{renderedModule: e.files[renderedModule]}
	for name, value := range e.job.Environment() {
		if variable, is := strings.CutPrefix(name, "TF_VAR_"); is && !r.isCredential(variable) {
			covered[name] = []byte(value)
		}
	}
	outcome.Config = []byte(digestFiles(covered))
}

// providersReadData reports whether a provider's settings may come from a data source.
func (e *tofuEngine) providersReadData(p *tfjson.Plan) bool {
	names := slices.Collect(maps.Keys(e.references().connecting))
	if p.Config != nil { // The plan also knows the providers of child modules and of JSON files, but not the locals.
		for _, provider := range p.Config.ProviderConfigs {
			found := referencesOf(provider.Expressions)
			if provider.ModuleAddress != "" && len(found) > 0 {
				return true // A child module's variable may come from anywhere.
			}
			names = append(names, found...)
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "data.") || strings.HasPrefix(name, "module.") })
}

func referencesOf(expressions map[string]*tfjson.Expression) (names []string) {
	for _, expression := range expressions {
		if expression != nil && expression.ExpressionData != nil {
			names = append(names, expression.References...)
			for _, block := range expression.NestedBlocks {
				names = append(names, referencesOf(block)...)
			}
		}
	}
	return names
}
