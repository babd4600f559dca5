package tofu

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"text/template"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	variablesFile  = "generated.auto.tfvars.json"
	moduleTemplate = "main.tf.tpl"
	renderedModule = "main.tf"
)

// generate works out the files to add to the module. Each step sees the files of the steps before it.
func (e *tofuEngine) generate() error {
	e.files = map[string][]byte{}
	for name, content := range e.job.Inputs.Scoped(tofuopts.ModuleFile) {
		e.files[name] = []byte(content)
	}
	if override := e.specBackend(); override != nil {
		e.files[overrideFile] = override
	}
	variables, texts, err := e.variables()
	if err != nil {
		return err
	}
	if err := e.renderModule(variables); err != nil {
		return err
	}
	if err := e.fitToDeclarations(variables, texts); err != nil {
		return err
	}
	// The CLI reads the strings of a JSON file of variables as they are.
	e.files[variablesFile], _ = json.Marshal(variables) // They were decoded from JSON.
	return e.addVarFiles()
}

// variables returns each input variable as decoded JSON. texts has those among them that come from a Secret or a
// ConfigMap, and so can only be strings.
func (e *tofuEngine) variables() (variables map[string]any, texts map[string]string, err error) {
	variables, texts = map[string]any{}, map[string]string{}
	if e.options.Values != nil {
		if variables["values"], err = renderValues(e.options.Values, e.job.Inputs.Scoped(tofuopts.Input)); err != nil {
			return nil, nil, problem(contract.ReasonSpecInvalid, tofuopts.VarsFailed, "spec.values: %v.", err)
		}
	}
	for _, binding := range e.job.Inputs.Config {
		if binding.Scope != tofuopts.Variable {
			continue
		}
		for name, text := range binding.Values {
			variables[name], texts[name] = text, text
			if binding.JSON {
				variables[name], _ = engine.DecodeJSON([]byte(text)) // The API server has validated it.
				delete(texts, name)
			}
		}
	}
	return variables, texts, nil
}

// fitToDeclarations decodes each text that is JSON and whose variable has a type that no string could meet. A variable of
// any other type keeps its string, since the module may decode that itself.
func (e *tofuEngine) fitToDeclarations(variables map[string]any, texts map[string]string) error {
	module, err := e.moduleFiles()
	if err != nil {
		return err
	}
	structured := declaredVariables(module)
	for name, text := range texts {
		isStructured, declared := structured[name]
		if !declared && strings.HasSuffix(name, snapshot.TypeSuffix) {
			delete(variables, name) // It describes another key, and the CLI would warn of it.
		}
		if value, err := engine.DecodeJSON([]byte(text)); isStructured && err == nil {
			variables[name] = value
			if e.masker.Hide(strings.TrimSpace(text)) == mask.Placeholder {
				e.concealParts(name, value)
			}
		}
	}
	return nil
}

// concealParts masks each string and number within a secret, however short, as the CLI shows them one by one.
func (e *tofuEngine) concealParts(name string, value any) {
	mask.Walk(value, func(at mask.Path, node any) (any, bool) {
		switch node.(type) {
		case string, json.Number:
			e.masker.AddMarked(append(mask.Path{name}, at...).Name(), node)
		}
		return node, true
	})
}

// addVarFiles copies the spec's files of variables into the module. Every command reads *.auto.tfvars files in the order
// of their names, so the copies override the generated one.
func (e *tofuEngine) addVarFiles() error {
	view := e.runFiles()
	for i, name := range e.options.VarFiles {
		path := filepath.Join(e.job.Root, name)
		if !view.within(path, e.job.Root) {
			return problem(contract.ReasonWorkspaceFailed, tofuopts.VarsFailed, "spec.tfVarsFiles: %q leads to no file within the source.", name)
		}
		content, err := view.read(path)
		if err != nil {
			return problem(contract.ReasonWorkspaceFailed, tofuopts.VarsFailed,
				"spec.tfVarsFiles: %v. Its paths start at the source's root, not at spec.path.", err)
		}
		extension := ".auto.tfvars"
		if strings.HasSuffix(name, ".json") {
			extension += ".json"
		}
		e.files[fmt.Sprintf("zzzz-%03d-%s%s", i, filepath.Base(name), extension)] = content
	}
	return nil
}

// renderModule makes main.tf from its template, if the module has one.
func (e *tofuEngine) renderModule(variables map[string]any) error {
	pattern, err := e.runFiles().read(filepath.Join(e.job.Dir, moduleTemplate))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var rendered string
	if err == nil {
		// Numbers are floats here, as the templates written for tofu-controller expect.
		data := map[string]any{}
		encoded, _ := json.Marshal(variables) // They were decoded from JSON.
		_ = json.Unmarshal(encoded, &data)
		data["Values"] = data["values"]
		rendered, err = execute(template.New(moduleTemplate), string(pattern), data)
	}
	if err != nil {
		return problem(contract.ReasonWorkspaceFailed, tofuopts.TemplateFailed, "Cannot render %s: %v.", moduleTemplate, err)
	}
	e.files[renderedModule] = []byte(rendered)
	return nil
}
