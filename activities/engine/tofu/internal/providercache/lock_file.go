package providercache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// lockFile is a module's dependency lock file, as it was before init.
type lockFile struct {
	path      string
	providers []lockedProvider
	// text is the file with the checksums that were added.
	text   *hclwrite.File
	edited bool
}

type lockedProvider struct {
	Address string   `hcl:"address,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

// readLockFile takes a file that is missing or invalid for an empty one. The CLI refuses an invalid one itself.
func readLockFile(module string) *lockFile {
	f := &lockFile{path: filepath.Join(module, ".terraform.lock.hcl")}
	var content struct {
		Providers []lockedProvider `hcl:"provider,block"`
		Rest      hcl.Body         `hcl:",remain"`
	}
	source, _ := os.ReadFile(f.path)
	text, diagnostics := hclwrite.ParseConfig(source, f.path, hcl.InitialPos)
	if !diagnostics.HasErrors() && hclsimple.Decode(f.path, source, nil, &content) == nil {
		f.providers, f.text = content.Providers, text
	}
	return f
}

// checksums returns those of which the release's package must match one.
func (f *lockFile) checksums(r release) []string {
	for _, provider := range f.providers {
		if provider.Address == r.address() && provider.Version == r.version() {
			return provider.Hashes
		}
	}
	return nil
}

// add gives a release that has checksums one more.
func (f *lockFile) add(r release, checksum string) {
	if slices.Contains(f.checksums(r), checksum) {
		return
	}
	var values []cty.Value
	for _, each := range append([]string{checksum}, f.checksums(r)...) {
		values = append(values, cty.StringVal(each))
	}
	f.text.Body().FirstMatchingBlock("provider", []string{r.address()}).Body().SetAttributeValue("hashes", cty.ListVal(values))
	f.edited = true
}

func (f *lockFile) save() error {
	if !f.edited {
		return nil
	}
	// As the CLI does, this replaces a link and does not write through it.
	return errors.Join(os.Remove(f.path), os.WriteFile(f.path, f.text.Bytes(), 0o600))
}
