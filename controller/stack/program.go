package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/yamltext"
)

const (
	projectFile = "Pulumi.yaml"
	yamlRuntime = "yaml"
	// maxProjectFile is several times the largest object that etcd stores.
	maxProjectFile = 8 << 20
)

// rendered caches the Program that was rendered last. Programs are rendered one at a time, and once for all the
// Stacks that an edit wakes, so that neither many Stacks nor many Programs multiply the cost.
var rendered struct {
	sync.Mutex

	name  string
	body  pulumiv1.ProgramSpec
	files map[string][]byte
	err   error
}

// render returns a Program's files, which the caller must not change.
func render(program *pulumiv1.Program) (map[string][]byte, error) {
	if fault := program.Undecoded.Spec; fault != "" {
		return nil, contract.Problemf(contract.ReasonSpecInvalid, "spec.programRef: the Program %q is not valid: %s.", program.Name, fault)
	}
	rendered.Lock()
	defer rendered.Unlock()
	if rendered.name != program.Name || !reflect.DeepEqual(rendered.body, program.Program) {
		rendered.files, rendered.err = renderProject(program)
		rendered.name, rendered.body = program.Name, program.Program
	}
	return rendered.files, rendered.err
}

// renderProject makes a Program's project file. The project is named after the object,
// as under the replaced operator, so that an existing state is found again.
func renderProject(program *pulumiv1.Program) (map[string][]byte, error) {
	body := program.Program
	if err := checkProject(program); err != nil {
		return nil, err
	}
	// An object's name needs no escaping.
	body.Extra = pulumiv1.Extra{"name": {Raw: []byte(`"` + program.Name + `"`)}, "runtime": {Raw: []byte(`"` + yamlRuntime + `"`)}}
	maps.Copy(body.Extra, program.Program.Extra)
	project, err := json.Marshal(body)
	if err == nil {
		project, err = yamltext.FromJSON(project, maxProjectFile)
	}
	if errors.Is(err, yamltext.ErrTooLarge) {
		return nil, contract.Problemf(contract.ReasonSpecInvalid,
			"spec.programRef: the Program %q is over %d MiB as YAML. Split it, or keep it in git.", program.Name, maxProjectFile>>20)
	} else if err != nil {
		return nil, fmt.Errorf("rendering the Program %s: %w", program.Name, err)
	}
	return map[string][]byte{projectFile: project}, nil
}

// checkProject refuses a name or a runtime that a Program cannot have. The replaced operator ignores the
// name key, so honouring another name would leave the stack that it has deployed.
func checkProject(program *pulumiv1.Program) error {
	for _, fixed := range []struct{ key, value string }{{"name", program.Name}, {"runtime", yamlRuntime}} {
		given, isSet := program.Program.Extra[fixed.key]
		// The value is a string or, for a runtime with options, an object with a name.
		var named struct{ Name string }
		if json.Unmarshal(given.Raw, &named.Name) != nil && fixed.key == "runtime" {
			_ = json.Unmarshal(given.Raw, &named) // Anything else is refused below.
		}
		if isSet && named.Name != fixed.value {
			return contract.Problemf(contract.ReasonSpecInvalid,
				"spec.programRef: the Program %q sets program.%s to %s. Remove that key, or set it to %q.",
				program.Name, fixed.key, given.Raw, fixed.value)
		}
	}
	return nil
}
