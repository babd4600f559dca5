package terraform

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// keysOf binds the selected keys of a Secret or ConfigMap, each written as "key" or "key:name", or else all of them.
func (t *translator) keysOf(field, scope string, ref terraformv1.DataReference, keys []string) []snapshot.Binding {
	bind := func(name, key string) snapshot.Binding {
		return snapshot.Binding{
			Field: field, Name: name, Scope: scope, Secret: ref.Kind == snapshot.FromSecret,
			From: &snapshot.Origin{Kind: ref.Kind, Name: ref.Name, Key: key, Optional: ref.Optional},
		}
	}
	if len(keys) == 0 {
		return []snapshot.Binding{bind("", "")}
	}
	var bindings []snapshot.Binding
	for _, entry := range keys {
		key, name, _ := strings.Cut(entry, ":")
		bindings = append(bindings, t.RequireKey(bind(cmp.Or(name, key), key)))
	}
	return bindings
}

// translateVariables lists the variables so that a later one overrides an earlier one.
func (t *translator) translateVariables() {
	if t.from.Values != nil {
		t.options.Values = t.from.Values.Raw
	}
	for i, input := range t.from.ReadInputsFromSecrets {
		binding := kind.FromSecret(fmt.Sprintf("spec.readInputsFromSecrets[%d]", i), input.As+"/", input.Name, "")
		binding.Scope = tofuopts.Input
		t.Inputs.Config = append(t.Inputs.Config, binding)
	}
	for _, v := range t.from.Vars {
		binding := t.variable(v)
		binding.Scope = tofuopts.Variable
		t.Inputs.Config = append(t.Inputs.Config, binding)
	}
	for i, ref := range t.from.VarsFrom {
		variables := t.keysOf(fmt.Sprintf("spec.varsFrom[%d]", i), tofuopts.Variable, ref.DataReference, ref.VarsKeys)
		t.Inputs.Config = append(t.Inputs.Config, variables...)
	}
	for _, file := range t.from.TfVarsFiles {
		t.options.VarFiles = append(t.options.VarFiles, t.localPath("spec.tfVarsFiles", file))
	}
}

func (t *translator) variable(v terraformv1.Variable) snapshot.Binding {
	field := "spec.vars." + v.Name
	if v.ValueFrom == nil {
		binding := snapshot.Literal(field, v.Name, "null")
		binding.JSON = true
		if v.Value != nil {
			binding.Values[v.Name] = string(v.Value.Raw)
		}
		return binding
	}
	binding, readable := t.BindKeyRef(field, v.Name, *v.ValueFrom)
	if !readable || v.Value != nil {
		t.Invalid("%s needs just one of value, valueFrom.secretKeyRef and valueFrom.configMapKeyRef.", field)
	}
	return binding
}

func (t *translator) localPath(field, written string) string {
	cleaned := kind.SourcePath(written)
	if !filepath.IsLocal(cleaned) {
		t.Invalid("%s has the path %q. Name a file within the folder.", field, written)
	}
	return cleaned
}

func (t *translator) translateFiles() {
	for i, mapping := range t.from.FileMappings {
		field := fmt.Sprintf("spec.fileMappings[%d]", i)
		file := t.RequireKey(kind.FromSecret(field, t.localPath(field, mapping.Path), mapping.SecretRef.Name, mapping.SecretRef.Key))
		file.Binary = true
		if mapping.Location == "home" {
			file.Scope = tofuopts.HomeFile
			t.Inputs.Env = append(t.Inputs.Env, file)
		} else {
			file.Scope = tofuopts.ModuleFile
			t.Inputs.Config = append(t.Inputs.Config, file)
		}
	}
	if ref := t.from.CliConfigSecretRef; ref != nil {
		const field = "spec.cliConfigSecretRef"
		config := kind.FromSecret(field, "", ref.Name, "")
		config.Scope = tofuopts.CLIConfig
		if t.ReferencedNamespace(field, t.object.Namespace, ref.Namespace) != t.object.Namespace {
			config.From.Namespace = ref.Namespace
		}
		t.Inputs.Env = append(t.Inputs.Env, config)
	}
}
