package tofu

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// backend is where the state is, as the spec and the module describe it.
type backend struct {
	// kind is the backend's type, such as "s3", or "cloud" for a cloud block.
	kind string
	// settings has the arguments as text. Those of a nested block are named "block.name".
	settings map[string]string
}

// backendBlocks are the blocks, within a terraform block, that say where the state is.
var backendBlocks = []hcl.BlockHeaderSchema{{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"}}

// findBackend works out, without running anything, the backend that init will use.
func (e *tofuEngine) findBackend() (backend, error) {
	files, err := e.moduleFiles()
	if err != nil {
		return backend{}, err
	}
	found := backend{kind: "local", settings: map[string]string{}}
	// A later block replaces an earlier one whole, whether either is a backend or a cloud.
	for _, file := range slices.Backward(files) {
		if file.name == overrideFile {
			file.name = "spec.backendConfig"
		}
		parsed, diagnostics := file.parse()
		if diagnostics.HasErrors() {
			return backend{}, problem(contract.ReasonWorkspaceFailed, tofuopts.InitFailed, "%v", diagnostics)
		}
		if file.name == "spec.backendConfig" && nestsTerraformBlock(parsed) {
			return backend{}, problem(contract.ReasonSpecInvalid, tofuopts.InitFailed,
				"spec.backendConfig.customConfiguration is the content of a terraform block. Remove the `terraform { }` around it.")
		}
		if block := backendBlock(parsed); block != nil {
			found.kind = append(block.Labels, block.Type)[0]
			found.read(block.Body, "", e.scope(files))
			break
		}
	}
	maps.Copy(found.settings, e.job.ConnectionSettings(tofuopts.BackendSetting))
	return found, nil
}

func nestsTerraformBlock(file *hcl.File) bool {
	terraform := hcl.BlockHeaderSchema{Type: "terraform"}
	return slices.ContainsFunc(blocksOf(file.Body, terraform), func(outer *hcl.Block) bool { return len(blocksOf(outer.Body, terraform)) > 0 })
}

// backendBlock returns the block in which a file says where the state is, or nil. Init refuses a second one.
func backendBlock(file *hcl.File) *hcl.Block {
	for _, terraform := range blocksOf(file.Body, hcl.BlockHeaderSchema{Type: "terraform"}) {
		if blocks := blocksOf(terraform.Body, backendBlocks...); len(blocks) > 0 {
			return blocks[0]
		}
	}
	return nil
}

// unresolved stands for an argument that cannot be worked out without running the CLI.
const unresolved = "\x00"

// read adds a block's arguments to the settings, with the prefix before their names.
func (b backend) read(body hcl.Body, prefix string, scope *hcl.EvalContext) {
	for _, block := range blocksOf(body, hcl.BlockHeaderSchema{Type: "workspaces"}, hcl.BlockHeaderSchema{Type: "exec"}) {
		b.read(block.Body, block.Type+".", scope)
	}
	attributes, _ := body.JustAttributes() // It objects to the nested blocks, and returns the rest.
	for name, attribute := range attributes {
		if value, diagnostics := attribute.Expr.Value(scope); diagnostics.HasErrors() || !value.IsWhollyKnown() {
			b.settings[prefix+name] = unresolved
		} else {
			b.flatten(prefix+name, value)
		}
	}
}

// flatten adds a value to the settings. An object becomes one setting for each of its fields.
func (b backend) flatten(name string, value cty.Value) {
	switch {
	case value.IsNull():
	case value.Type() == cty.String:
		b.settings[name] = value.AsString()
	case value.Type().IsObjectType():
		for key, field := range value.AsValueMap() {
			b.flatten(name+"."+key, field)
		}
	default:
		encoded, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // A known value always encodes.
		b.settings[name] = string(encoded)
	}
}

// fields returns the fields of an argument that is an object.
func (b backend) fields(argument string) map[string]string {
	all := b
	// An object that is given as one text comes from outside the module, and replaces the module's own.
	if text, given := b.settings[argument]; given {
		all = backend{settings: map[string]string{}}
		all.flatten(argument, settingValue(argument, text))
	}
	fields := map[string]string{}
	for name, value := range all.settings {
		if field, is := strings.CutPrefix(name, argument+"."); is {
			fields[field] = value
		}
	}
	return fields
}

// kubeconfigs returns the files through which a Kubernetes backend reaches another cluster.
func (b backend) kubeconfigs(env map[string]string) (files []string) {
	if file := cmp.Or(b.settings["config_path"], env["KUBE_CONFIG_PATH"]); file != "" {
		return []string{file}
	}
	if json.Unmarshal([]byte(b.settings["config_paths"]), &files) == nil {
		return files
	}
	return filepath.SplitList(env["KUBE_CONFIG_PATHS"])
}
