package tofu

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// The CLI merges override files in the order of their names, so these come after the module's own.
const (
	// overrideFile has what the spec adds to the terraform block.
	overrideFile = "zzzz_holdfast_override.tf"
	// stateOverrideFile replaces only the backend, so that a file which stands in for that keeps its encryption.
	stateOverrideFile = "zzzz_holdfast_state_override.tf"
)

// specBackend returns the content of overrideFile, or nil. The spec's values are written as data, so that none is read as
// HCL. Only customConfiguration is meant to be HCL, and it need not have a backend.
func (e *tofuEngine) specBackend() []byte {
	switch o := e.options; {
	case o.CustomBackend != "":
		return []byte("terraform {\n" + o.CustomBackend + "\n}\n")
	case o.Kubernetes != nil:
		labels := map[string]cty.Value{}
		for name, value := range o.Kubernetes.Labels {
			labels[name] = cty.StringVal(value)
		}
		return terraformBlock("backend", []string{"kubernetes"}, func(body *hclwrite.Body) {
			setText(body, map[string]string{"secret_suffix": o.Kubernetes.Suffix, "namespace": o.Namespace, "config_path": o.Kubernetes.ConfigPath})
			body.SetAttributeValue("in_cluster_config", cty.BoolVal(o.Kubernetes.ConfigPath == ""))
			body.SetAttributeValue("labels", cty.ObjectVal(labels))
		})
	case o.Cloud != nil:
		return terraformBlock("cloud", nil, func(body *hclwrite.Body) {
			token := e.job.Inputs.Scoped(tofuopts.CloudToken)["token"]
			setText(body, map[string]string{"organization": o.Cloud.Organization, "hostname": o.Cloud.Hostname, "token": token})
			workspaces := body.AppendNewBlock("workspaces", nil).Body()
			setText(workspaces, map[string]string{"name": o.Cloud.Name})
			var tags []cty.Value
			for _, tag := range o.Cloud.Tags {
				tags = append(tags, cty.StringVal(tag))
			}
			if tags != nil {
				workspaces.SetAttributeValue("tags", cty.ListVal(tags))
			}
		})
	}
	return nil
}

func terraformBlock(name string, labels []string, fill func(*hclwrite.Body)) []byte {
	file := hclwrite.NewEmptyFile()
	fill(file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock(name, labels).Body())
	return file.Bytes()
}

// setText sets a string attribute for each value that is not empty.
func setText(body *hclwrite.Body, values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			body.SetAttributeValue(name, cty.StringVal(values[name]))
		}
	}
}

// writeStateOverride makes the CLI use stateFile, or the backend if there is none.
func (e *tofuEngine) writeStateOverride() error {
	if e.stateFile == "" {
		return os.RemoveAll(filepath.Join(e.job.Dir, stateOverrideFile))
	}
	override := terraformBlock("backend", []string{"local"}, func(body *hclwrite.Body) {
		setText(body, map[string]string{"path": e.stateFile, "workspace_dir": e.localWorkspaces()})
	})
	return writeWithin(e.job.Dir, map[string][]byte{stateOverrideFile: override})
}

// backendConfig returns the content of the file for init's -backend-config, which keeps credentials off the command
// line.
func (e *tofuEngine) backendConfig(env map[string]string) []byte {
	if e.stateFile != "" {
		return nil
	}
	settings := e.job.ConnectionSettings(tofuopts.BackendSetting)
	if e.backend.inCluster(env) {
		settings["in_cluster_config"], settings["config_path"] = strconv.FormatBool(e.job.Kubeconfig == ""), e.job.Kubeconfig
	}
	file := hclwrite.NewEmptyFile()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		file.Body().SetAttributeValue(name, settingValue(name, settings[name]))
	}
	if e.ownersLabels != nil {
		file.Body().SetAttributeValue("labels", cty.MapVal(e.ownersLabels))
	}
	return file.Bytes()
}

// structuredSettings are the backends' arguments that take an object or a list, which only HCL can spell.
var structuredSettings = []string{
	"allowed_account_ids", "assume_role", "assume_role_with_web_identity", "config_paths", "endpoints", "forbidden_account_ids",
	"headers", "impersonate_service_account_delegates", "labels", "shared_config_files", "shared_credentials_files",
}

// settingValue parses the text of a structured setting as HCL. Any other text is a string.
func settingValue(name, text string) cty.Value {
	if slices.Contains(structuredSettings, name) {
		if expression, diagnostics := hclsyntax.ParseExpression([]byte(text), name, hcl.InitialPos); !diagnostics.HasErrors() {
			if value, diagnostics := expression.Value(nil); !diagnostics.HasErrors() {
				return value
			}
		}
	}
	return cty.StringVal(text)
}
