package tofu

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"holdfast.dev/holdfast/activities/engine"
)

// withProviderCache runs an init that may add to a cache of providers.
//
// The CLI unpacks a provider in place and later trusts whatever it finds there, so a provider that was half unpacked
// would be used for good. Each init therefore makes a marker file, keeps it locked while it runs, and removes it at the
// end. An unlocked marker is that of an interrupted init, and the providers that are newer than it are dropped.
func withProviderCache(ctx context.Context, cache string, init func() error) error {
	if cache == "" {
		return init()
	}
	markers, _ := filepath.Glob(filepath.Join(cache, ".init-*")) // The pattern is valid.
	for _, marker := range markers {
		if err := dropIfAbandoned(cache, marker); err != nil {
			return err
		}
	}

	// The marker gets its final name only once it is locked, or another run could take it for abandoned.
	name := rand.Text()
	lock := flock.New(filepath.Join(cache, ".new-"+name))
	marker := filepath.Join(cache, ".init-"+name)
	defer lock.Close()
	if err := errors.Join(lock.Lock(), os.Rename(lock.Path(), marker)); err != nil {
		return err
	}
	err := init()
	if ctx.Err() == nil && !errors.Is(err, engine.ErrCrashed) {
		_ = os.Remove(marker) // A marker that stays only costs a download.
	}
	return err
}

// dropIfAbandoned removes a marker that nobody has locked, and the providers that its init may have written.
func dropIfAbandoned(cache, marker string) error {
	lock := flock.New(marker, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	// A marker that has just gone was not abandoned.
	abandoned, _ := lock.TryLock()
	began, _ := os.Stat(marker)
	if !abandoned || began == nil {
		return nil
	}
	// A provider's folder is HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
	providers, _ := filepath.Glob(filepath.Join(cache, "*/*/*/*/*")) // The pattern is valid.
	for _, provider := range providers {
		if info, err := os.Lstat(provider); err == nil && info.IsDir() && !info.ModTime().Before(began.ModTime()) {
			if err := os.RemoveAll(provider); err != nil {
				return err
			}
		}
	}
	return os.Remove(marker)
}
