package providercache

import (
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

// proofFile exists if a CLI has checked the package's archive against these checksums. A lock file that was made on
// another platform has only the archive's checksum, which cannot be compared with unpacked files.
func (p sharedPackage) proofFile(checksums []string) string {
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(checksums)), "\n")))
	return filepath.Join(string(p), fmt.Sprintf("verified-%x", digest))
}

func (p sharedPackage) admittedBy(checksums []string) bool {
	_, unproven := os.Stat(p.proofFile(checksums))
	return len(checksums) == 0 || slices.Contains(checksums, p.h1()) || unproven == nil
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

// find returns a package of the release that the checksums admit. It removes those that have changed.
func (c Cache) find(r release, checksums []string) (sharedPackage, bool) {
	entries, _ := os.ReadDir(r.in(c.shared())) // What cannot be read is downloaded.
	for _, entry := range entries {
		p := sharedPackage(filepath.Join(r.in(c.shared()), entry.Name()))
		if p.changed() {
			_ = os.RemoveAll(string(p))
		} else if p.admittedBy(checksums) {
			return p, true
		}
	}
	return "", false
}

// share moves a package that the CLI has checked against the checksums into the cache, and returns where its files are.
func (c Cache) share(r release, unpacked string, checksums []string) (string, error) {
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
	return p.files(), os.WriteFile(p.proofFile(checksums), nil, 0o600)
}
