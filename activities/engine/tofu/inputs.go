package tofu

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
)

// variables returns each input variable as decoded JSON.
func (e *tofuEngine) variables() (map[string]any, error) {
	variables := map[string]any{}
	if e.options.Values != nil {
		values, err := engine.DecodeJSON(e.options.Values)
		if err == nil {
			// Each string is rendered on its own, so no input can change the structure around it.
			inputs := typedInputs(e.job.Inputs.Scoped(tofuopts.Input))
			values = mask.Walk(values, func(_ mask.Path, node any) (any, bool) {
				if pattern, isText := node.(string); isText && err == nil {
					node, err = render("values", pattern, inputs, "missingkey=error")
				}
				return node, true
			})
		}
		if err != nil {
			return nil, problem(contract.ReasonSpecInvalid, tofuopts.VarsFailed, "spec.values: %v.", err)
		}
		variables["values"] = values
	}
	for _, binding := range e.job.Inputs.Config {
		for name, text := range binding.Values {
			if binding.Scope != tofuopts.Variable {
				continue
			}
			variables[name] = text
			if binding.JSON {
				variables[name], _ = engine.DecodeJSON([]byte(text)) // The API server has validated it.
			}
		}
	}
	return variables, nil
}

// typedInputs groups keys by alias, and decodes those that are outputs of a type other than string.
func typedInputs(flat map[string]string) map[string]map[string]any {
	inputs := map[string]map[string]any{}
	for name, text := range flat {
		slash := strings.LastIndexByte(name, '/')
		alias, key := name[:slash], name[slash+1:]
		if inputs[alias] == nil {
			inputs[alias] = map[string]any{}
		}
		inputs[alias][key] = text
		if _, typed := flat[name+snapshot.TypeSuffix]; typed {
			if value, err := engine.DecodeJSON([]byte(text)); err == nil {
				inputs[alias][key] = value
			}
		}
	}
	return inputs
}

// generate returns the files to add to the module, except for those that configure the backend.
func (e *tofuEngine) generate(variables map[string]any) (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, content := range e.job.Inputs.Scoped(tofuopts.ModuleFile) {
		files[name] = []byte(content)
	}
	// The CLI reads the strings of a JSON file of variables as they are.
	files[variablesFile], _ = json.Marshal(variables) // They were decoded from JSON.

	// Every command reads *.auto.tfvars files in the order of their names, so these override the generated one.
	for i, name := range e.options.VarFiles {
		content, err := readWithin(e.job.Root, name)
		if err != nil {
			return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.VarsFailed,
				"spec.tfVarsFiles: %v. Its paths start at the source's root, not at spec.path.", err)
		}
		extension := ".auto.tfvars"
		if strings.HasSuffix(name, ".json") {
			extension += ".json"
		}
		files[fmt.Sprintf("zzzz-%03d-%s%s", i, filepath.Base(name), extension)] = content
	}

	pattern, err := os.ReadFile(filepath.Join(e.job.Dir, moduleTemplate))
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	}
	var rendered string
	if err == nil {
		// Numbers are floats here, as the templates written for tofu-controller expect.
		data := map[string]any{}
		_ = json.Unmarshal(files[variablesFile], &data) // It was just encoded.
		data["Values"] = data["values"]
		rendered, err = execute(template.New(moduleTemplate), string(pattern), data)
	}
	if err != nil {
		return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.TemplateFailed, "Cannot render %s: %v.", moduleTemplate, err)
	}
	files["main.tf"] = []byte(rendered)
	return files, nil
}
