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

// installing runs an init that may add to a cache of providers. The CLI unpacks a provider in
// place and later trusts whatever it finds there, so one that was cut short would be used for good.
// Each init therefore holds the lock of a marker, and a marker that nobody holds drops what came after it.
func installing(ctx context.Context, cache string, init func() error) error {
	if cache == "" {
		return init()
	}
	markers, _ := filepath.Glob(filepath.Join(cache, ".init-*")) // The pattern is valid.
	for _, marker := range markers {
		if err := dropIfAbandoned(cache, marker); err != nil {
			return err
		}
	}

	// It gets its name only once it is locked.
	name := rand.Text()
	lock, marker := flock.New(filepath.Join(cache, ".new-"+name)), filepath.Join(cache, ".init-"+name)
	defer lock.Close()
	if err := errors.Join(lock.Lock(), os.Rename(lock.Path(), marker)); err != nil {
		return err
	}
	err := init()
	if ctx.Err() == nil && !errors.Is(err, engine.ErrCrashed) {
		_ = os.Remove(marker) // One that stays costs a download.
	}
	return err
}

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
