package providercache

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
)

// sharedPackage is the folder of one unpacked package. It lies in its release's folder and is named by its h1 checksum,
// since two mirrors may have different files for one release.
type sharedPackage string

func (p sharedPackage) files() string       { return filepath.Join(string(p), "files") }
func (p sharedPackage) listingFile() string { return filepath.Join(string(p), "listing") }

func (p sharedPackage) h1() string {
	sum, _ := url.QueryUnescape(filepath.Base(string(p))) // A name that is no checksum matches none.
	return sum
}

// demand is what a package must meet: one of a lock file's checksums, or if that has none, the module's origin.
type demand struct {
	checksums []string
	origin    string
}

// proofFile exists if a CLI has installed the package for this demand. A lock file that was made on another platform has
// only the archive's checksum, which cannot be compared with unpacked files.
func (p sharedPackage) proofFile(d demand) string {
	digest := sha256.Sum256([]byte(cmp.Or(strings.Join(slices.Sorted(slices.Values(d.checksums)), "\n"), d.origin)))
	return filepath.Join(string(p), fmt.Sprintf("verified-%x", digest))
}

func (p sharedPackage) meets(d demand) bool {
	_, unproven := os.Stat(p.proofFile(d))
	return slices.Contains(d.checksums, p.h1()) || unproven == nil
}

// listing describes the files without reading them.
func (p sharedPackage) listing() (string, error) {
	var text strings.Builder
	err := fs.WalkDir(os.DirFS(p.files()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintf(&text, "%q %s %d %d\n", name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	return text.String(), err
}

// changed reports whether the files differ from those that were shared, as when a run has written to them or the
// machine has lost power.
func (p sharedPackage) changed() bool {
	then, _ := os.ReadFile(p.listingFile()) // A package with no listing counts as changed.
	now, err := p.listing()
	return err != nil || len(then) == 0 || now != string(then)
}

// find returns a package of the release that meets the demand. It removes those that have changed.
func (c Cache) find(r release, d demand) (sharedPackage, bool) {
	entries, _ := os.ReadDir(r.in(c.shared())) // What cannot be read is downloaded.
	for _, entry := range entries {
		p := sharedPackage(filepath.Join(r.in(c.shared()), entry.Name()))
		if p.changed() {
			_ = os.RemoveAll(string(p))
		} else if p.meets(d) {
			return p, true
		}
	}
	return "", false
}

// share moves a package that the CLI has installed for the demand into the cache, and returns where its files are.
func (c Cache) share(r release, unpacked string, d demand) (string, error) {
	h1, err := dirhash.HashDir(unpacked, "", dirhash.Hash1)
	if err != nil {
		return "", err
	}
	draft := sharedPackage(unpacked + ".draft")
	if err := errors.Join(os.Mkdir(string(draft), 0o700), os.Rename(unpacked, draft.files())); err != nil {
		return "", err
	}
	listing, err := draft.listing()
	err = errors.Join(err, os.WriteFile(draft.listingFile(), []byte(listing), 0o600), os.MkdirAll(r.in(c.shared()), 0o700))
	if err != nil {
		return "", err
	}
	p := sharedPackage(filepath.Join(r.in(c.shared()), url.QueryEscape(h1)))
	// ErrExist means that the cache already has these very files, which another run may be executing.
	if err := os.Rename(string(draft), string(p)); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return p.files(), os.WriteFile(p.proofFile(d), nil, 0o600)
}
