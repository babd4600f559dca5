package cloudformation

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"holdfast.dev/holdfast/internal/plandoc"
)

// dynamicReference begins a reference that AWS resolves, often to a secret, when it deploys.
const dynamicReference = "{{resolve:"

// taint follows some of a stack's parameters into its resources. It goes by a template and not by values, since
// functions such as Fn::Base64 disguise a value, and AWS does not tell a secret's earlier value.
type taint struct {
	parameters []string
	// carriers has the attributes and the keys of mappings that pass the taint on, named as by references.
	carriers map[string]bool
	// secret says that dynamic references are followed too, and that what is reached is secret. Otherwise it is unknown.
	secret bool
}

func (t taint) with(parameters ...string) taint {
	t.parameters = slices.Concat(t.parameters, parameters)
	return t
}

// spread follows the taint into the mappings and the attributes of a stack's templates. An attribute is taken to be the
// property of the same name, as the Value of an AWS::SSM::Parameter is.
func (t taint) spread(stages []template) taint {
	t.carriers = map[string]bool{}
	for known := -1; known < len(t.carriers); {
		known = len(t.carriers)
		for _, stage := range stages {
			for resource, definition := range stage.resources() {
				for name, property := range definition.Fields[properties].Fields {
					if t.reaches(property) {
						t.carriers[resource+"."+name] = true
					}
				}
			}
			anyPart(stage.tree.Fields["Mappings"], func(part plandoc.Value) bool {
				for key, value := range part.Fields {
					if value.Kind != plandoc.Object && t.reaches(value) {
						t.carriers[mapKey+key], t.carriers[mapKey] = true, true
					}
				}
				return false
			})
		}
	}
	return t
}

// reaches reports whether any part of a definition is made from the parameters.
func (t taint) reaches(definition plandoc.Value) bool {
	return anyPart(definition, func(part plandoc.Value) bool {
		return t.secret && strings.Contains(part.Text, dynamicReference) ||
			slices.ContainsFunc(references(part), func(name string) bool { return t.carriers[name] || slices.Contains(t.parameters, name) })
	})
}

// mayReach reports whether the taint can be anywhere in a template, even one that cannot be parsed.
func (t taint) mayReach(within template) bool {
	if !within.tree.IsZero() {
		return t.reaches(within.tree)
	}
	words := t.parameters
	if t.secret {
		words = slices.Concat(words, []string{"NoEcho", dynamicReference})
	}
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(within.body, []byte(word)) })
}

func (t taint) hide(v plandoc.Value) plandoc.Value {
	if t.secret || v.IsZero() {
		return v.Concealed()
	}
	return unknown
}

// mark hides the parts of a resource's values that the taint reaches, by the stages of one template. If no stage defines
// the resource, any part may be reached.
func (t taint) mark(stages []template, resource string, values plandoc.Value) plandoc.Value {
	defined := false
	for _, stage := range stages {
		if definition, found := stage.resources()[resource]; found {
			defined, values = true, t.markParts(definition, values)
		}
		// A processed template may have a parameter's value where the loop had a reference.
		for _, definition := range loopDefinitions(stage.resources(), resource) {
			values = t.markParts(definition, values)
		}
	}
	if !defined && slices.ContainsFunc(stages, t.mayReach) {
		return t.hide(values)
	}
	return values
}

// markParts hides a list as a whole, since conditions and the cloud both move its items about.
func (t taint) markParts(definition, v plandoc.Value) plandoc.Value {
	if !t.reaches(definition) {
		return v
	}
	if !isPlainObject(definition) || v.Kind != plandoc.Object {
		return t.hide(v)
	}
	for key, field := range v.Fields {
		v.Fields[key] = t.markParts(definition.Fields[key], field)
	}
	return v
}

// passedTo returns the taint within a nested stack, which is that of the parameters which its parent gives it.
func (t taint) passedTo(stages []template, resource string, nested *listing) taint {
	names := map[string]plandoc.Value{}
	for _, parameter := range nested.parameters {
		names[aws.ToString(parameter.ParameterKey)] = plandoc.Value{Kind: plandoc.String}
	}
	for _, stage := range stages {
		for name := range passedParameters(stage.resources()[resource]) {
			names[name] = plandoc.Value{Kind: plandoc.String}
		}
	}
	// Marking a stand-in for the nested stack's values shows which of them are reached.
	marked := passedParameters(t.mark(stages, resource, object(properties, object("Parameters", plandoc.Value{
		Kind: plandoc.Object, Fields: maps.Clone(names),
	}))))
	passed := taint{secret: t.secret}
	for name := range names {
		if marked[name].Kind != plandoc.String {
			passed.parameters = append(passed.parameters, name)
		}
	}
	return passed
}

// passedParameters returns the parameters in the definition, or the values, of a nested stack.
func passedParameters(stack plandoc.Value) map[string]plandoc.Value {
	return stack.Fields[properties].Fields["Parameters"].Fields
}

func object(key string, field plandoc.Value) plandoc.Value {
	return plandoc.Value{Kind: plandoc.Object, Fields: map[string]plandoc.Value{key: field}}
}

// isPlainObject reports whether a definition is an object that calls no function.
func isPlainObject(definition plandoc.Value) bool {
	return definition.Kind == plandoc.Object && !slices.ContainsFunc(plandoc.Keys(definition), func(key string) bool {
		return key == "Ref" || strings.HasPrefix(key, "Fn::")
	})
}
