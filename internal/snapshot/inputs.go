package snapshot

import (
	"encoding/base64"
	"encoding/json"
	"iter"
	"regexp"
	"slices"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// Inputs is all that a run needs but the program. Any change to it starts a run.
type Inputs struct {
	Engine string `json:"engine"`
	// Dir is the project's folder in the source.
	Dir string `json:"dir,omitempty"`
	// Options are the engine's own settings.
	Options json.RawMessage `json:"options,omitempty"`
	// Env and Config are applied in order, so a later binding beats an earlier.
	Env    []Binding `json:"env,omitempty"`
	Config []Binding `json:"config,omitempty"`

	Placement Placement `json:"placement,omitzero"`
	// ShowPlans asks for the id and text of every plan, and not only of one to approve.
	ShowPlans bool `json:"showPlans,omitempty"`
}

// Placement says where a run takes place, and with which service account. The zero value is the worker's sandbox, with
// no service account.
type Placement struct {
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// AccountOptional says that a destroy is still worth trying if the service account is not available.
	AccountOptional bool `json:"accountOptional,omitempty"`
	// Pod asks for a pod of the run's own.
	Pod bool `json:"pod,omitempty"`
	// Container is the name that the patches know the run's container by.
	Container string `json:"container,omitempty"`
	// Baseline drops the settings of the restricted Pod Security level.
	Baseline bool `json:"baseline,omitempty"`
	// Patches are strategic merge patches of a pod template, applied in order.
	Patches []json.RawMessage `json:"patches,omitempty"`
}

// Binding is one value, or all those of a Secret or ConfigMap, with its origin.
type Binding struct {
	// Field is the path in the spec that asks for the binding, for messages. It is not stored.
	Field string `json:"-"`
	// Name is the value's name, or the prefix of their names if From has no key.
	Name string `json:"name,omitempty"`
	// From lets a destroy read current values. It is nil for a literal.
	From   *Origin           `json:"from,omitempty"`
	Values map[string]string `json:"values,omitempty"`
	// Secret marks values that the engine must store encrypted and nothing may show.
	Secret bool `json:"secret,omitempty"`
	// Public names the values of a Secret binding that are not secret after all.
	Public []string `json:"public,omitempty"`
	// JSON marks values that are JSON text rather than strings.
	JSON bool `json:"json,omitempty"`
	// Path marks names that are property paths.
	Path bool `json:"path,omitempty"`
	// Expand marks values in which $(NAME) stands for an earlier variable, as in a pod. It has no effect on a
	// Terraform, since tofu-controller hands the CLI each value as it is written.
	Expand bool `json:"expand,omitempty"`
	// FromEnv marks values that name the variable of the run to take instead.
	FromEnv bool `json:"fromEnv,omitempty"`
	// FromFile marks values that name the file in the run's pod to take instead.
	FromFile bool `json:"fromFile,omitempty"`
	// Binary marks values that are kept in base64, as they may not be text.
	Binary bool `json:"binary,omitempty"`
	// Scope is the engine's word for what the values are for. In Env, it marks a
	// setting of the engine's surroundings that is not a variable.
	Scope string `json:"scope,omitempty"`
}

// The kinds of an Origin.
const (
	FromSecret    = "Secret"
	FromConfigMap = "ConfigMap"
)

// Origin is a Secret or ConfigMap, or one key of it.
type Origin struct {
	// Namespace is empty for the object's own.
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Key       string `json:"key,omitempty"`
	Optional  bool   `json:"optional,omitempty"`
}

// Literal binds a value that is written in the spec.
func Literal(field, name, value string) Binding {
	return Binding{Field: field, Name: name, Values: map[string]string{name: value}}
}

// Decode returns one of the binding's values as its origin has it.
func (b Binding) Decode(value string) string {
	if !b.Binary {
		return value
	}
	decoded, _ := base64.StdEncoding.DecodeString(value) // The controller encoded it.
	return string(decoded)
}

// Scoped flattens the bindings, of Env and Config, that have a scope.
func (in *Inputs) Scoped(scope string) map[string]string {
	return flatten(slices.Concat(in.Env, in.Config), scope)
}

// Parameters flattens the Config that has no scope. It never contains a variable of Env.
func (in *Inputs) Parameters() map[string]string { return flatten(in.Config, "") }

func flatten(bindings []Binding, scope string) map[string]string {
	values := map[string]string{}
	for _, b := range bindings {
		for name, value := range b.Values {
			if b.Scope == scope {
				values[name] = b.Decode(value)
			}
		}
	}
	return values
}

// Environment flattens Env.
func (in *Inputs) Environment() map[string]string {
	env := map[string]string{}
	for _, b := range in.Env {
		if b.Scope != "" {
			continue
		}
		for name, value := range b.Values {
			if b.Expand && in.Engine != tofuopts.Engine {
				value = expand(value, env)
			}
			env[name] = value
		}
	}
	return env
}

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand follows Kubernetes: $$ is a dollar, and an unknown name stays as written.
func expand(value string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(value, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		if earlier, set := env[reference[2:len(reference)-1]]; set {
			return earlier
		}
		return reference
	})
}

// SecretValues yields the values that must never be shown, each with its name if it is a variable.
func (in *Inputs) SecretValues() iter.Seq2[string, string] {
	return func(yield func(variable, value string) bool) {
		env := in.Environment()
		for i, b := range slices.Concat(in.Env, in.Config) {
			for name, value := range b.Values {
				if !b.Secret || slices.Contains(b.Public, name) {
					continue
				}
				if b.FromEnv {
					value = env[value]
				}
				if i >= len(in.Env) || b.Scope != "" {
					name = ""
				}
				if !yield(name, b.Decode(value)) {
					return
				}
			}
		}
	}
}

// Secrets lists the values of SecretValues.
func (in *Inputs) Secrets() (secrets []string) {
	for _, value := range in.SecretValues() {
		secrets = append(secrets, value)
	}
	return secrets
}
