package stack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// translateEnv lists the variables so that a later one overrides an earlier one.
func (t *translator) translateEnv() {
	add := func(binding snapshot.Binding) { t.Inputs.Env = append(t.Inputs.Env, binding) }
	t.AddEnvFrom(templateSpec+".envFrom", t.workspace.EnvFrom)
	for _, name := range t.from.Envs {
		add(kind.FromConfigMap("spec.envs", "", name, ""))
	}
	for _, name := range t.from.EnvSecrets {
		add(kind.FromSecret("spec.envSecrets", "", name, ""))
	}
	if t.from.Backend != "" {
		add(snapshot.Literal("spec.backend", "PULUMI_BACKEND_URL", t.from.Backend))
	}
	if name := t.from.AccessTokenSecret; name != "" {
		add(kind.FromSecret("spec.accessTokenSecret", "PULUMI_ACCESS_TOKEN", name, "accessToken"))
	}
	for _, name := range slices.Sorted(maps.Keys(t.from.EnvRefs)) {
		add(t.BindResourceRef("spec.envRefs."+name, name, t.namespace, t.from.EnvRefs[name]))
	}
	t.podEnv = t.AddEnv(templateSpec+".env", t.workspace.Env)
	t.CheckEnv = checkVariable
}

// checkVariable refuses the variables that would take a run out of the operator's hands.
func checkVariable(name string) error {
	switch {
	case strings.HasPrefix(name, "PULUMI_OPTION_"):
		return errors.New("would set a flag of every command, the destroy included. Use spec.updateTemplate")
	case name == "PULUMI_HOME":
		return errors.New("is set by the worker, to a folder of the run's own. Remove it")
	}
	return nil
}

// translateConfig lists the config so that a later value overrides an earlier one.
func (t *translator) translateConfig() {
	for _, stack := range t.workspace.Stacks {
		t.translateTemplateStack(stack)
	}
	add := func(binding snapshot.Binding) { t.Inputs.Config = append(t.Inputs.Config, binding) }
	secret := func(binding snapshot.Binding) snapshot.Binding {
		binding.Secret = true
		return binding
	}

	var plain map[string]json.RawMessage
	if config := t.from.Config; config != nil && json.Unmarshal(config.Raw, &plain) != nil {
		t.Invalid("spec.config is not a map. Write it as key: value pairs.")
	}
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		add(jsonLiteral("spec.config."+key, key, plain[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(t.from.ConfigRef)) {
		ref := t.from.ConfigRef[key]
		binding := t.RequireKey(kind.FromConfigMap("spec.configRef."+key, key, ref.Name, ref.Key))
		binding.JSON = ref.JSON
		add(binding)
	}
	for _, key := range slices.Sorted(maps.Keys(t.from.Secrets)) {
		add(secret(snapshot.Literal("spec.secrets."+key, key, t.from.Secrets[key])))
	}
	for _, key := range slices.Sorted(maps.Keys(t.from.SecretsRef)) {
		add(secret(t.BindResourceRef("spec.secretsRef."+key, key, t.namespace, t.from.SecretsRef[key])))
	}
}

// mayBeComposite reports whether a config value is a list or an object, or is JSON that only the run will read.
func mayBeComposite(binding snapshot.Binding, key string) bool {
	return binding.JSON && (binding.FromEnv || binding.FromFile || strings.ContainsAny(binding.Values[key][:1], "[{"))
}

// jsonLiteral binds a string as itself, and anything else as JSON.
func jsonLiteral(field, key string, value json.RawMessage) snapshot.Binding {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return snapshot.Literal(field, key, text)
	}
	binding := snapshot.Literal(field, key, string(value))
	binding.JSON = true
	return binding
}

// translateTemplateStack translates an entry of the workspace template's stacks. An entry for the Stack's own stack is
// merged with the spec's settings, and the spec's config wins.
func (t *translator) translateTemplateStack(stack pulumiv1.WorkspaceStack) {
	// Each config value repeats the name, so its length needs a bound. Pulumi allows three parts of 100 characters.
	const maxName = 302
	if len(stack.Name) > maxName {
		t.Invalid("%s.stacks has a name of over %d characters. Shorten it.", templateSpec, maxName)
		return
	}
	field := fmt.Sprintf("%s.stacks[%s]", templateSpec, stack.Name)
	scope := stack.Name
	entry := pulumiopts.Stack{Name: stack.Name, Create: stack.Create, SecretsProvider: stack.SecretsProvider, Environments: stack.Environment}
	t.checkStack(field+".name", entry)
	if own := &t.options.Stack; stack.Name == own.Name {
		scope = ""
		own.Create = own.Create || stack.Create
		own.Environments = slices.Concat(stack.Environment, own.Environments)
		own.SecretsProvider = cmp.Or(stack.SecretsProvider, own.SecretsProvider)
	} else {
		t.options.Others = append(t.options.Others, entry)
	}

	for _, item := range stack.Config {
		field := field + ".config." + item.Key
		binding := snapshot.Literal(field, item.Key, "")
		switch {
		case item.Value != nil:
			binding = jsonLiteral(field, item.Key, item.Value.Raw)
		case item.ValueFrom != nil && item.ValueFrom.Path != "":
			binding = snapshot.Literal(field, item.Key, item.ValueFrom.Path)
			binding.FromFile, binding.JSON = true, item.ValueFrom.JSON
			t.Inputs.Placement.Pod = true // Only a pod of its own can have the file.
		case item.ValueFrom != nil:
			binding = snapshot.Literal(field, item.Key, item.ValueFrom.Env)
			binding.FromEnv, binding.JSON = true, item.ValueFrom.JSON
		}
		if item.Path && mayBeComposite(binding, item.Key) {
			t.Invalid("%s sets a list or object at a path. Give each value a path of its own, or set the whole key without path.", field)
		}
		binding.Scope, binding.Path, binding.Secret = scope, item.Path, item.Secret
		t.Inputs.Config = append(t.Inputs.Config, binding)
	}
}
