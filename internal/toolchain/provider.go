package toolchain

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// The default registries, under whose names the two CLIs look for hashicorp/TYPE.
const (
	terraformRegistry = "registry.terraform.io"
	tofuRegistry      = "registry.opentofu.org"
)

// mirrorFolder lies beside a provider's program, and is a filesystem mirror of that one version.
const mirrorFolder = "mirror"

// condaProvider is a provider of the hashicorp namespace, as conda-forge builds it.
type condaProvider struct {
	program string
	// typeName is the last part of the provider's address.
	typeName string
	version  string
}

func (p condaProvider) pkg() condaPackage {
	return condaPackage{name: "terraform-provider-" + p.typeName, version: p.version}
}

func (p condaProvider) programs() []string { return []string{p.program} }
func (condaProvider) installer() installer { return micromamba }
func (p condaProvider) key() string        { return p.pkg().key() }

func (p condaProvider) announcement() string {
	return fmt.Sprintf("Installing the %s provider %s from conda-forge (once; under a minute)", p.typeName, p.version)
}

func (p condaProvider) install(ctx context.Context, work, bin string) error {
	prefix, err := p.pkg().createPrefix(ctx, work)
	if err != nil {
		return err
	}
	file := filepath.Join("hashicorp", p.typeName, p.version, runtime.GOOS+"_"+runtime.GOARCH, p.pkg().name+"_v"+p.version)
	installed := filepath.Join(prefix, "plugins", terraformRegistry, file)
	for _, registry := range []string{terraformRegistry, tofuRegistry} {
		// A hard link, since a provider's package holds a plain file, and the AWS provider's is over a gigabyte.
		link := filepath.Join(bin, mirrorFolder, registry, file)
		if err := os.MkdirAll(filepath.Dir(link), 0o750); err != nil {
			return err
		}
		if err := os.Link(installed, link); err != nil {
			return err
		}
	}
	return os.Symlink(installed, filepath.Join(bin, p.program))
}

// Mirrors installs the named providers if they are missing, and returns a filesystem mirror for each, which serves
// both OpenTofu and Terraform. The mirrors lie in [CacheDir].
func Mirrors(ctx context.Context, progress io.Writer, providers ...string) ([]string, error) {
	for _, provider := range providers {
		if _, ok := catalog[provider].(condaProvider); !ok {
			return nil, fmt.Errorf("%q is not a provider that can be installed", provider)
		}
		if FromPath(provider) {
			return nil, fmt.Errorf("%s names %s, but a mirror can hold only the pinned provider", FromPathVariable, provider)
		}
	}
	tools, err := Ensure(ctx, progress, providers...)
	if err != nil {
		return nil, err
	}
	mirrors := tools.Dirs()
	for i, bin := range mirrors {
		mirrors[i] = filepath.Join(bin, mirrorFolder)
	}
	return mirrors, nil
}
