package pulumi

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/installed"
	"holdfast.dev/holdfast/internal/plandoc"
)

const (
	providerTypePrefix = "pulumi:providers:"
	// builtInProvider is the part of the CLI that serves stack references and stashes.
	builtInProvider = "pulumi"
)

// provider is what a provider resource asks for. An empty version means any.
type provider struct {
	name, version string
	// plugin is the plugin's name. It differs from the provider's if the plugin is parameterized, as terraform-provider is.
	plugin, pluginVersion string
}

func providerOf(name string, inputs map[string]any) provider {
	p := provider{name: name, plugin: name}
	p.version, _ = inputs["version"].(string)
	p.pluginVersion = p.version
	if internal, _ := inputs["__internal"].(map[string]any); internal["parameterization"] != nil {
		p.plugin, _ = internal["name"].(string)
		p.pluginVersion, _ = internal["version"].(string)
	}
	return p
}

// providerVersions returns the version of each provider, or a list if a program uses several.
func (e *pulumiEngine) providerVersions(used []provider) (map[string]string, error) {
	found, known := map[string][]string{}, map[provider]bool{}
	for _, p := range used {
		if p.name == builtInProvider || known[p] {
			continue
		}
		known[p] = true
		version, err := e.pluginVersion(p.plugin, p.pluginVersion)
		if err != nil {
			return nil, fmt.Errorf("cannot tell the version of the provider %s: %w", p.name, err)
		}
		if p.plugin != p.name {
			version = fmt.Sprintf("%s through %s %s", p.version, p.plugin, version)
		}
		found[p.name] = append(found[p.name], version)
	}
	versions := make(map[string]string, len(found))
	for name, list := range found {
		slices.Sort(list)
		versions[name] = strings.Join(slices.Compact(list), ", ")
	}
	return versions, nil
}

// pluginVersion says which plugin the CLI has run, as its events only say which was asked for. It looks in the same order:
// in the project, on the PATH whatever the version, and then among the downloaded plugins.
func (e *pulumiEngine) pluginVersion(name, wanted string) (string, error) {
	if plugins := e.project.Plugins; plugins != nil && slices.ContainsFunc(plugins.Providers, func(p workspace.PluginOptions) bool {
		return p.Name == name
	}) {
		return strings.TrimSpace(wanted + " (in the project)"), nil
	}
	program := installed.LookPath(e.cli.env["PATH"], "pulumi-resource-"+name)
	if program != "" && !cmdutil.IsTruthy(e.cli.env["PULUMI_IGNORE_AMBIENT_PLUGINS"]) {
		digest, err := fileDigest(program)
		return fmt.Sprintf("sha256:%.6x (on the PATH)", digest), err
	}
	if wanted != "" {
		return wanted, nil
	}
	downloaded, err := workspace.GetPluginsFromDir(filepath.Join(e.cli.env["PULUMI_HOME"], "plugins"))
	newest := workspace.LegacySelectCompatiblePlugin(downloaded, workspace.PluginDescriptor{Kind: apitype.ResourcePlugin, Name: name})
	if newest == nil {
		return "unversioned", err // It comes with the CLI, or from a folder of the project's `packages`.
	}
	return newest.Version.String(), nil
}

func fileDigest(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}

// providerNotes says which providers get other settings, such as another region. It quotes no value.
func (all steps) providerNotes() (notes []string) {
	for _, s := range all {
		name, isProvider := strings.CutPrefix(s.Type, providerTypePrefix)
		if !isProvider || s.Op != apitype.OpUpdate && s.Op != apitype.OpReplace {
			continue
		}
		before, after := withoutInternals(decodeProperties(s.oldInputs)), withoutInternals(s.inputs())
		changed := slices.DeleteFunc(plandoc.Keys(before, after), func(key string) bool {
			return before.Fields[key].Equal(after.Fields[key]) && !slices.Contains(s.Diffs, key)
		})
		note := fmt.Sprintf("The %s provider %q gets other settings", name, resource.URN(s.URN).Name())
		if len(changed) > 0 { // Not every provider says which secret has changed.
			note += ": " + strings.Join(changed, ", ")
		}
		notes = append(notes, note+".")
	}
	return notes
}
