package tofu

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/internal/filetree"
)

// Init selects a version of each provider and of each remote module, and notes them in these two places.
const (
	lockFileName = ".terraform.lock.hcl"
	modulesDir   = ".terraform/modules"
)

// platform is part of what a lock file's checksums stand for.
const platform = runtime.GOOS + "_" + runtime.GOARCH

// lockFile returns the module's lock file, which a module with no provider lacks.
func (e *tofuEngine) lockFile() []byte {
	content, _ := readWithin(e.job.Dir, lockFileName) // Init reports a file that cannot be read.
	return content
}

// selectedProviders returns the version of each provider in a lock file.
func selectedProviders(lockFile []byte) map[string]string {
	versions := map[string]string{}
	parsed, _ := moduleFile{lockFileName, lockFile}.parse() // Init has written it.
	for _, block := range blocksOf(parsed.Body, hcl.BlockHeaderSchema{Type: "provider", LabelNames: []string{"source"}}) {
		attributes, _ := block.Body.JustAttributes()
		values := map[string]cty.Value{}
		evaluate(values, attributes, nil)
		if version := values["version"]; version.Type() == cty.String {
			versions[block.Labels[0]] = version.AsString()
		}
	}
	return versions
}

// reportProviders notes the versions that init has selected.
func (e *tofuEngine) reportProviders() {
	versions := selectedProviders(e.lockFile())
	for _, source := range slices.Sorted(maps.Keys(versions)) {
		e.job.Observer.Version(source, versions[source])
	}
}

// requirementsDigest covers the files that say which providers and modules are wanted: the configuration of the module
// and of its local modules, the spec's own, and the source's lock file. It must be taken before init.
func (e *tofuEngine) requirementsDigest() string {
	files := map[string][]byte{lockFileName: e.lockFile(), overrideFile: []byte(e.options.CustomBackend)}
	for _, folder := range e.needs() {
		entries, _ := os.ReadDir(folder) // A path that is no folder has no module.
		for _, entry := range entries {
			if configFile.MatchString(entry.Name()) && entry.Name() != overrideFile {
				name, _ := filepath.Rel(e.job.Dir, filepath.Join(folder, entry.Name())) // Both are absolute.
				files[name], _ = os.ReadFile(filepath.Join(folder, entry.Name()))       // Init reports an unreadable file.
			}
		}
	}
	return digestFiles(files)
}

func digestFiles(files map[string][]byte) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%q %d %s", name, len(files[name]), files[name]) // A hash never fails.
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// restoreSelections gives the module the providers and modules of the reviewed plan, and reports whether it did. A plan
// that is made while another waits keeps them too, unless the module asks for others: the commit that approves a plan
// must not void it by bringing in a provider that was released during the review.
func (e *tofuEngine) restoreSelections(ctx context.Context) (restored bool, err error) {
	if err := e.unpackReviewed(ctx); err != nil {
		return false, err
	}
	if e.job.SavePlan {
		e.requirements = e.requirementsDigest()
		if e.sources, err = e.sourcesDigest(); err != nil {
			return false, err
		}
	}
	r := e.reviewed
	if r == nil || r.Platform != platform || e.job.SavePlan && (e.job.Reselect || r.Requirements != e.requirements) {
		return false, nil
	}
	if err := e.writeLockFile(r.LockFile); err != nil {
		return false, err
	}
	modules := filepath.Join(e.reviewedCopy(e.job.Dir), modulesDir)
	if entries, _ := os.ReadDir(modules); len(entries) == 0 {
		return true, nil
	}
	into := filepath.Join(e.job.Dir, modulesDir)
	if err := os.MkdirAll(into, 0o700); err != nil {
		return false, err
	}
	return true, filetree.Copy(modules, into, filetree.Options{})
}

// writeLockFile replaces the module's lock file, unless there is no content.
func (e *tofuEngine) writeLockFile(content []byte) error {
	if len(content) == 0 {
		return nil
	}
	return writeWithin(e.job.Dir, map[string][]byte{lockFileName: content})
}

// dropChecksums takes the checksums out of the lock file once init has verified the providers. Every later command would
// verify them again, which takes a second for a large provider. A plan's file is also valid only with the very checksums
// that it was made with, and a worker whose cache is cold learns more of them.
//
// A backend that may plan remotely keeps them, since that installs the providers again.
func (e *tofuEngine) dropChecksums() error {
	if e.backend.kind == "cloud" || e.backend.kind == "remote" {
		return nil
	}
	e.verifiedLockFile = e.lockFile()
	parsed, diagnostics := hclwrite.ParseConfig(e.verifiedLockFile, lockFileName, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	for _, provider := range parsed.Body().Blocks() {
		provider.Body().RemoveAttribute("hashes")
	}
	return e.writeLockFile(parsed.Bytes())
}
