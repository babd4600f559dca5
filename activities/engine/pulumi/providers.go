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
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"holdfast.dev/holdfast/activities/engine/pulumi/internal/installed"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
)

// reportProviders tells the observer the providers' versions. A plugin on the PATH is not digested, which would cost
// every run the reading of a large file.
func (e *pulumiEngine) reportProviders(used []steps.Provider) {
	for _, p := range used {
		if e.reported[p] {
			continue
		}
		e.reported[p] = true
		// Only a plan's id depends on a version, so the run goes on without one.
		if version, err := e.providerVersion(p, func(string) (string, error) { return p.PluginVersion, nil }); err == nil {
			e.job.Observer.Version(p.Name, version)
		}
	}
}

// providerVersions returns the version of each provider, or a list if a program uses several.
func (e *pulumiEngine) providerVersions(used []steps.Provider) (map[string]string, error) {
	found := map[string][]string{}
	for _, p := range used {
		version, err := e.providerVersion(p, fileDigest)
		if err != nil {
			return nil, fmt.Errorf("cannot tell the version of the provider %s: %w", p.Name, err)
		}
		found[p.Name] = append(found[p.Name], version)
	}
	versions := make(map[string]string, len(found))
	for name, list := range found {
		slices.Sort(list)
		versions[name] = strings.Join(slices.Compact(list), ", ")
	}
	return versions, nil
}

// providerVersion describes a provider's version. identify names the build of a plugin that is on the PATH.
func (e *pulumiEngine) providerVersion(p steps.Provider, identify func(program string) (string, error)) (string, error) {
	version, err := e.pluginVersion(p.Plugin, p.PluginVersion, identify)
	if p.Plugin != p.Name {
		version = fmt.Sprintf("%s through %s %s", p.Version, p.Plugin, version)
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
