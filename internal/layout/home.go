package layout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/internal/filetree"
)

// homeCaches are where tools keep their downloads, from the home. Each tool locks its own, and
// writes an entry at a stroke or marks an unfinished one, so runs can share them and be killed.
var homeCaches = []string{
	".cache", ".npm", ".yarn/berry/cache", ".local/share/pnpm/store", ".bun/install/cache", "go/pkg/mod",
	".m2/repository", ".gradle/caches", ".gradle/wrapper", ".nuget/packages", ".pulumi/plugins", ".pulumi/policies",
}

// maxCopied is the size from which a file of an image's home is linked to, and not copied.
const maxCopied = 1 << 20

// FillHome gives a home what an image has in its own, which a mount may hide. With a cache, it
// makes the tools' caches links into that, and adds the image's entries to them. Either may be empty.
func FillHome(home, image, cache string) error {
	var errs []error
	var linked []string
	for _, name := range homeCaches {
		inHome := filepath.Join(home, name)
		if _, err := os.Lstat(inHome); cache == "" || err == nil {
			continue // Something is mounted there.
		}
		kept := filepath.Join(cache, name)
		if errs = append(errs, os.MkdirAll(kept, 0o700)); os.MkdirAll(filepath.Dir(inHome), 0o700) != nil || os.Symlink(kept, inHome) != nil {
			continue // It is within a read-only mount.
		}
		if linked = append(linked, name); image != "" {
			errs = append(errs, addBaked(filepath.Join(image, name), kept))
		}
	}
	if image != "" {
		errs = append(errs, filetree.Copy(image, home, filetree.Options{
			KeepExisting: true, LinkFrom: maxCopied, SkipForbidden: true, Skip: func(name string) bool { return slices.Contains(linked, name) },
		}))
	}
	return errors.Join(errs...)
}

func addBaked(baked, cache string) error {
	if _, err := os.Stat(baked); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return filetree.Copy(baked, cache, filetree.Options{KeepExisting: true, LinkFrom: maxCopied, SkipForbidden: true})
}
