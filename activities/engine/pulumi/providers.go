package pulumi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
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

// providerUse learns from a command's steps which providers its resources have.
type providerUse struct {
	// declared has the provider resources by URN, and used the URNs of those that any resource has.
	declared map[string]provider
	used     map[string]bool
}

func newProviderUse() providerUse {
	return providerUse{declared: map[string]provider{}, used: map[string]bool{}}
}

func (u providerUse) note(event apitype.StepEventMetadata) {
	if name, is := strings.CutPrefix(event.Type, providerTypePrefix); is {
		if _, known := u.declared[event.URN]; event.New != nil || !known && event.Old != nil {
			u.declared[event.URN] = providerOf(name, cmp.Or(event.New, event.Old).Inputs)
		}
	}
	if end := strings.LastIndex(event.Provider, resource.URNNameDelimiter); end >= 0 { // An id follows the URN.
		u.used[event.Provider[:end]] = true
	}
}

// inUse lists the providers that any resource has, apart from the CLI's own.
func (u providerUse) inUse() (used []provider) {
	for _, urn := range slices.Sorted(maps.Keys(u.declared)) {
		if p := u.declared[urn]; u.used[urn] && p.name != builtInProvider && !slices.Contains(used, p) {
			used = append(used, p)
		}
	}
	return used
}

// reportProviders tells the observer the providers' versions. A plugin on the PATH is not digested, which would cost
// every run the reading of a large file.
func (e *pulumiEngine) reportProviders(used []provider) {
	for _, p := range used {
		if e.reported[p] {
			continue
		}
		e.reported[p] = true
		// Only a plan's id depends on a version, so the run goes on without one.
		if version, err := e.providerVersion(p, func(string) (string, error) { return p.pluginVersion, nil }); err == nil {
			e.job.Observer.Version(p.name, version)
		}
	}
}

// providerVersions returns the version of each provider, or a list if a program uses several.
func (e *pulumiEngine) providerVersions(used []provider) (map[string]string, error) {
	found := map[string][]string{}
	for _, p := range used {
		version, err := e.providerVersion(p, fileDigest)
		if err != nil {
			return nil, fmt.Errorf("cannot tell the version of the provider %s: %w", p.name, err)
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

// providerVersion describes a provider's version. identify names the build of a plugin that is on the PATH.
func (e *pulumiEngine) providerVersion(p provider, identify func(program string) (string, error)) (string, error) {
	version, err := e.pluginVersion(p.plugin, p.pluginVersion, identify)
	if p.plugin != p.name {
		version = fmt.Sprintf("%s through %s %s", p.version, p.plugin, version)
	}
	return version, err
}

// pluginVersion says which plugin the CLI has run, as its events only say which was asked for. It looks in the same order:
// in the project, on the PATH whatever the version, and then among the downloaded plugins.
func (e *pulumiEngine) pluginVersion(name, wanted string, identify func(program string) (string, error)) (string, error) {
	if plugins := e.project.Plugins; plugins != nil && slices.ContainsFunc(plugins.Providers, func(p workspace.PluginOptions) bool {
		return p.Name == name
	}) {
		return strings.TrimSpace(wanted + " (in the project)"), nil
	}
	program := installed.LookPath(e.cli.env["PATH"], "pulumi-resource-"+name)
	if program != "" && !cmdutil.IsTruthy(e.cli.env["PULUMI_IGNORE_AMBIENT_PLUGINS"]) {
		build, err := identify(program)
		return strings.TrimSpace(build + " (on the PATH)"), err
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

func fileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("sha256:%.6x", hash.Sum(nil)), err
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
