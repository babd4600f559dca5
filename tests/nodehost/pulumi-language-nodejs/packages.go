package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// GetRequiredPackages lists the providers that installed packages declare. As in Pulumi's
// host, it looks only below the program, follows links, and passes over what it cannot read.
func (*host) GetRequiredPackages(
	_ context.Context, req *pulumirpc.GetRequiredPackagesRequest,
) (*pulumirpc.GetRequiredPackagesResponse, error) {
	found := &pulumirpc.GetRequiredPackagesResponse{}
	seen := map[string]bool{}
	var visit func(path string, installed bool)
	visit = func(path string, installed bool) {
		dir, err := filepath.EvalSymlinks(path)
		if err != nil || seen[dir] {
			return
		}
		seen[dir] = true
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			child := filepath.Join(dir, entry.Name())
			if installed && entry.Name() == "package.json" {
				if provider := providerOf(child); provider != nil {
					found.Packages = append(found.Packages, provider)
				}
			} else if !entry.Type().IsRegular() {
				visit(child, installed || filepath.Base(dir) == "node_modules")
			}
		}
	}
	visit(req.GetInfo().GetProgramDirectory(), false)
	return found, nil
}

// providerOf returns what the "pulumi" section of a package.json declares, or nil.
func providerOf(file string) *pulumirpc.PackageDependency {
	var manifest struct {
		Name, Version string
		Pulumi        plugin.PulumiPluginJSON
	}
	content, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(content, &manifest) != nil || !manifest.Pulumi.Resource {
		return nil
	}
	name, version := manifest.Pulumi.Name, cmp.Or(manifest.Pulumi.Version, manifest.Version)
	if short, official := strings.CutPrefix(manifest.Name, "@pulumi/"); official {
		name = cmp.Or(name, short)
	}
	if name == "" || version == "" {
		return nil
	}
	provider := &pulumirpc.PackageDependency{
		Kind: "resource", Name: name, Version: "v" + strings.TrimPrefix(version, "v"), Server: manifest.Pulumi.Server,
	}
	if p := manifest.Pulumi.Parameterization; p != nil {
		provider.Parameterization = &pulumirpc.PackageParameterization{Name: p.Name, Version: p.Version, Value: p.Value}
	}
	return provider
}
