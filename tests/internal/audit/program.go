package audit

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"holdfast.dev/holdfast/tests/localaws"
)

// program holds the value of each thing that a program declares, by its name, or nil where only a run could tell.
// It is nil itself if not even the names can be told.
type program map[string]any

// programName is a Program, or a Flux source as the objects of one kind read it.
type programName struct{ kind, namespace, name string }

type version struct {
	program program
	since   time.Time
}

// programs holds the versions of each, oldest first.
type programs map[programName][]version

func (all *programs) note(name programName, p program) {
	if *all == nil {
		*all = programs{}
	}
	if versions := (*all)[name]; len(versions) == 0 || !reflect.DeepEqual(versions[len(versions)-1].program, p) {
		(*all)[name] = append(versions, version{p, time.Now()})
	}
}

// of returns a party's program as it is now.
func (all programs) of(p party) program {
	if versions := all[p.program]; len(versions) > 0 {
		return versions[len(versions)-1].program
	}
	return nil
}

// mayHaveDropped reports whether the party's program may have lacked a thing at some time between the two.
func (all programs) mayHaveDropped(p party, name string, from, to time.Time) bool {
	versions := all[p.program]
	for i, v := range versions {
		if _, declared := v.program[name]; !declared && !v.since.After(to) && (i == len(versions)-1 || versions[i+1].since.After(from)) {
			return true
		}
	}
	return len(versions) == 0
}

// Publish tells of the files that a Flux source is about to serve.
func (a *Auditor) Publish(namespace, name string, files map[string]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var module program
	if slices.Equal(slices.Collect(maps.Keys(files)), []string{"main.tf"}) {
		module = moduleProgram(files["main.tf"])
	}
	a.programs.note(programName{"Terraform", namespace, name}, module)
	a.programs.note(programName{"CloudFormationStack", namespace, name}, documentProgram([]byte(files["template.yaml"])))
}

func inlineProgram(object *unstructured.Unstructured) program {
	text, _ := json.Marshal(object.Object["program"]) // It was decoded from JSON.
	return documentProgram(text)
}

// documentProgram reads a Pulumi program or a CloudFormation template, as JSON. Their keys differ only in case.
func documentProgram(text []byte) program {
	var document struct {
		Resources map[string]struct {
			Type         string
			Options, Get json.RawMessage
			Properties   struct {
				Name  string
				Value any
			}
		}
	}
	if json.Unmarshal(text, &document) != nil {
		return nil
	}
	things := program{}
	for _, resource := range document.Resources {
		thing := resource.Properties
		value, _ := json.Marshal(thing.Value) // It was decoded from JSON.
		switch {
		case resource.Type != "localcloud:index:Thing" && resource.Type != localaws.ThingType,
			resource.Options != nil, resource.Get != nil, strings.Contains(thing.Name, "${"):
			return nil
		case strings.ContainsAny(string(value), "${"):
			things[thing.Name] = nil
		default:
			things[thing.Name] = thing.Value
		}
	}
	return things
}

// maxModuleSize keeps from the parser those modules that tests nest deeply enough to overflow its stack.
const maxModuleSize = 16 << 10

func moduleProgram(text string) program {
	if len(text) > maxModuleSize {
		return nil
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil
	}
	things := program{}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks { //nolint:forcetypeassert // It is what that parser returns.
		if block.Type == "module" {
			return nil
		} else if block.Type != "resource" || block.Labels[0] != "localcloud_thing" {
			continue
		}
		attributes := block.Body.Attributes
		name, isLiteral := literal(attributes["name"]).(string)
		if !isLiteral || len(attributes) != 2 || len(block.Body.Blocks) > 0 {
			return nil
		}
		things[name] = literal(attributes["value"])
	}
	return things
}

// literal returns an attribute's value if that is a plain string, and else nil.
func literal(attribute *hclsyntax.Attribute) any {
	if attribute != nil {
		if value, diagnostics := attribute.Expr.Value(nil); !diagnostics.HasErrors() && value.Type() == cty.String {
			return value.AsString()
		}
	}
	return nil
}
