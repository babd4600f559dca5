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

	"github.com/Masterminds/sprig/v3"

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
func (e *Engine) variables() (map[string]any, error) {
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
			if variables[name] = text; binding.JSON {
				variables[name], _ = engine.DecodeJSON([]byte(text)) // It comes from the API server.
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

// render fills in a ${{ }} template. The data is never read as a template itself.
func render[T any](name, pattern string, data T, options ...string) (string, error) {
	if !strings.Contains(pattern, "${{") {
		return pattern, nil
	}
	return execute(template.New(name).Delims("${{", "}}").Option(options...), pattern, data)
}

func execute[T any](t *template.Template, pattern string, data T) (string, error) {
	var rendered strings.Builder
	t, err := t.Funcs(sprig.TxtFuncMap()).Parse(pattern)
	if err == nil {
		err = t.Execute(&rendered, data)
	}
	return rendered.String(), err
}

// generate returns the files to add to the module, but for those of the backend.
func (e *Engine) generate(variables map[string]any) (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, content := range e.job.Inputs.Scoped(tofuopts.ModuleFile) {
		files[name] = []byte(content)
	}
	// The CLI reads the strings of a JSON file of variables as they are.
	files[variablesFile], _ = json.Marshal(variables) // They were decoded from JSON.

	// Files of this name are read by every command, after the generated one and in this order.
	for i, name := range e.options.VarFiles {
		content, err := readWithin(e.job.Root, name)
		if err != nil {
			return nil, problem(contract.ReasonWorkspaceFailed, tofuopts.VarsFailed, "spec.tfVarsFiles: %v. Its paths start at the source's root, not at spec.path.", err)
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

func readWithin(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}

// writeWithin writes files that no link can lead out of the folder.
func writeWithin(dir string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		_ = root.Remove(name) // The write reports a failure.
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
