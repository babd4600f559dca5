package localaws

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/tests/localcloud"
)

// ThingType is the one type of resource. A new Name replaces it.
const ThingType = "Local::Cloud::Thing"

// AWS's limits on a template.
const (
	maxInline    = 51_200
	maxResources = 500
	maxEntries   = 200
)

// template is JSON, in whose values "${x}" stands for a parameter and "${x.value}" for a resource's value. A value may
// also have "${AWS::StackId}", or a dynamic reference to Systems Manager.
type template struct {
	Parameters map[string]parameter `json:",omitempty"`
	Resources  map[string]resource
	Outputs    map[string]struct{ Value string } `json:",omitempty"`
}

type parameter struct {
	Type    string
	Default *string `json:",omitempty"`
	NoEcho  bool    `json:",omitempty"`
}

type resource struct {
	Type                                string
	DeletionPolicy, UpdateReplacePolicy string `json:",omitempty"`
	Properties                          struct{ Name, Value string }
}

// version is a template with all its values worked out.
type version struct {
	template
	// original and processed are its text before and after the includes.
	original, processed string
	// parameters are as AWS describes them.
	parameters []fields
	// order has each resource after those that it refers to, which uses lists.
	order []string
	uses  map[string][]string
	// things are as the cloud gets them. written has their values with the dynamic references still in them.
	things                 map[string]localcloud.Thing
	written, outputs, tags map[string]string
}

// readTemplate finds the request's template, and puts what its Resources include in their place.
func (s *Server) readTemplate(c call) (v version, err error) {
	v.original = c.Get("TemplateBody") + s.files[c.Get("TemplateURL")]
	switch {
	case c.Has("TemplateBody") == c.Has("TemplateURL"):
		return v, invalid("Exactly one of TemplateBody or TemplateUrl must be specified.")
	case len(c.Get("TemplateBody")) > maxInline:
		return v, violation("TemplateBody", "Member must have length less than or equal to %d", maxInline)
	}
	var including struct {
		Resources struct {
			Include *struct{ Parameters struct{ Location string } } `json:"Fn::Transform"`
		}
	}
	for _, into := range []any{&including, &v.template} {
		if err := json.Unmarshal([]byte(v.original), into); err != nil {
			return v, invalid("Template format error: %v", err)
		}
	}
	v.processed = v.original
	if include := including.Resources.Include; include != nil {
		delete(v.Resources, "Fn::Transform")
		if err := json.Unmarshal([]byte(s.files[include.Parameters.Location]), &v.Resources); err != nil {
			return v, invalid("Transform AWS::Include failed with: %v", err)
		}
		processed, _ := json.Marshal(v.template) // It was decoded from JSON.
		v.processed = string(processed)
	}
	return v, v.check(c.list("Capabilities"))
}

func (t template) check(capabilities []string) error {
	switch {
	case len(t.Resources) == 0:
		return invalid("Template format error: At least one Resources member must be defined.")
	case len(t.Resources) > maxResources:
		return invalid("Template format error: Number of resources, %d, is greater than maximum allowed, %d", len(t.Resources), maxResources)
	case len(t.Parameters) > maxEntries, len(t.Outputs) > maxEntries:
		return invalid("Template format error: Number of parameters or outputs is greater than maximum allowed, %d", maxEntries)
	}
	mayManageIAM := slices.Contains(capabilities, "CAPABILITY_IAM") || slices.Contains(capabilities, "CAPABILITY_NAMED_IAM")
	for _, declared := range t.Resources {
		if strings.HasPrefix(declared.Type, "AWS::IAM::") && !mayManageIAM {
			return refusal{"InsufficientCapabilitiesException", "Requires capabilities : [CAPABILITY_IAM]"}
		} else if declared.Type != ThingType {
			return invalid("Template format error: Unrecognized resource types: [%s]", declared.Type)
		}
	}
	return nil
}

var dynamicReference = regexp.MustCompile(`{{resolve:ssm(?:-secure)?:([^}]+)}}`)

// evaluate works out the version that a request asks for.
func (s *Server) evaluate(c call, stackID string) (version, error) {
	v, err := s.readTemplate(c)
	if err != nil {
		return v, err
	}
	if v.tags, err = c.tags(); err != nil {
		return v, err
	}
	values, err := v.bind(c.pairs("Parameters", "ParameterKey", "ParameterValue"), s.parameters)
	if err != nil {
		return v, err
	}
	values["AWS::StackId"] = stackID
	v.things, v.uses = map[string]localcloud.Thing{}, map[string][]string{}
	v.written, v.outputs = map[string]string{}, map[string]string{}

	var expand func(text, user string) string
	resolve := func(name string) string {
		if _, known := v.things[name]; !known {
			properties := v.Resources[name].Properties
			v.written[name] = expand(properties.Value, name)
			value := dynamicReference.ReplaceAllStringFunc(v.written[name], func(reference string) string {
				return s.parameters[dynamicReference.FindStringSubmatch(reference)[1]]
			})
			v.things[name], v.order = localcloud.Thing{Name: properties.Name, Value: value}, append(v.order, name)
		}
		return fmt.Sprint(v.things[name].Value)
	}
	expand = func(text, user string) string {
		return os.Expand(text, func(reference string) string {
			if name, isResource := strings.CutSuffix(reference, ".value"); isResource {
				v.uses[user] = append(v.uses[user], name)
				return resolve(name)
			}
			return values[reference]
		})
	}
	for _, name := range slices.Sorted(maps.Keys(v.Resources)) {
		resolve(name)
	}
	for name, output := range v.Outputs {
		v.outputs[name] = expand(output.Value, "")
	}
	return v, nil
}

// bind gives each declared parameter its value. Like AWS, it refuses one that the template
// does not declare, and one that has neither a value nor a default.
func (v *version) bind(given, systemsManager map[string]string) (map[string]string, error) {
	var undeclared, unset []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := v.Parameters[name]; !declared {
			undeclared = append(undeclared, name)
		}
	}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(v.Parameters)) {
		declared := v.Parameters[name]
		if value, set := given[name]; set {
			values[name] = value
		} else if declared.Default != nil {
			values[name] = *declared.Default
		} else {
			unset = append(unset, name)
			continue
		}
		described := fields{"ParameterKey": name, "ParameterValue": values[name]}
		if declared.NoEcho {
			described["ParameterValue"] = "****"
		}
		if strings.HasPrefix(declared.Type, "AWS::SSM::Parameter::Value<") {
			resolved, exists := systemsManager[values[name]]
			if !exists {
				return nil, invalid("Unable to fetch parameters [%s] from parameter store for this account.", values[name])
			}
			values[name], described["ResolvedValue"] = resolved, resolved
		}
		v.parameters = append(v.parameters, described)
	}
	switch {
	case undeclared != nil:
		return nil, invalid("Parameters: [%s] do not exist in the template", strings.Join(undeclared, ", "))
	case unset != nil:
		return nil, invalid("Parameters: [%s] must have values", strings.Join(unset, ", "))
	}
	return values, nil
}

// text is the template at the stage that a GetTemplate asks for.
func (v version) text(c call) fields {
	if c.Get("TemplateStage") == "Original" {
		return fields{"TemplateBody": v.original}
	}
	return fields{"TemplateBody": v.processed}
}
