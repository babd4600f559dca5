package cloudformation

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// secretParameters names the parameters that come from a Secret.
func (e *cfnEngine) secretParameters() (names []string) {
	for _, binding := range e.job.Inputs.Config {
		if binding.Secret {
			names = slices.AppendSeq(names, maps.Keys(binding.Values))
		}
	}
	return names
}

// dynamicParameters names those that are given, or were last given, a dynamic reference.
func (e *cfnEngine) dynamicParameters() (names []string) {
	for _, values := range []map[string]string{e.job.Inputs.Parameters(), e.deployedParameters()} {
		for name, value := range values {
			if strings.Contains(value, dynamicReference) {
				names = append(names, name)
			}
		}
	}
	return names
}

// maskEarlierSecrets tells the masker the values that the stack has for the parameters that come from a Secret. After a
// rotation they are still in its resources' ids, and in AWS's messages.
func (e *cfnEngine) maskEarlierSecrets() {
	deployed := e.deployedParameters()
	for _, name := range e.secretParameters() {
		if value := deployed[name]; value != "" && value != noEchoMask {
			e.job.Observer.Masker().AddMarked(name, value)
		}
	}
}

func (e *cfnEngine) deployedParameters() map[string]string {
	values := map[string]string{}
	if e.stack != nil {
		for _, parameter := range e.stack.Parameters {
			values[aws.ToString(parameter.ParameterKey)] = aws.ToString(parameter.ParameterValue)
		}
	}
	return values
}

// droppedParameters names those that the stack was given and the spec no longer gives. They may have come from a Secret.
func (e *cfnEngine) droppedParameters(deployed template) (names []string) {
	given := e.job.Inputs.Parameters()
	for name, value := range e.deployedParameters() {
		if _, still := given[name]; !still && value != deployed.parameters()[name].Fields["Default"].Text {
			names = append(names, name)
		}
	}
	return names
}
