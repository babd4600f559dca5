package runner

import (
	"errors"
	"os"
	"os/user"

	"holdfast.dev/holdfast/internal/layout"
)

// settleIn confines the runner, and gives it the surroundings that its job describes.
func (t *task) settleIn() error {
	if err := t.Sandbox.enter(); err != nil {
		return err
	}
	if t.InPod {
		t.findPodFolders()
	}
	if err := errors.Join(t.makeFolders(), t.setEnvironment()); err != nil {
		return err
	}
	t.concealEnvironment(t.reporter.masker)
	if t.Identity != nil {
		t.reporter.masker.Add(t.Identity.Token)
	}
	return errors.Join(t.assumeIdentity(), t.takeInPod())
}

func (t *task) makeFolders() error {
	var errs []error
	for _, folder := range []string{t.Paths.Tmp, t.Paths.Home, t.Paths.Scratch(), t.Paths.Cache()} {
		errs = append(errs, os.MkdirAll(folder, 0o700))
	}
	cache := ""
	if t.Cached {
		cache = t.Paths.Cache()
	}
	return errors.Join(append(errs, layout.FillHome(t.Paths.Home, t.ImageHome, cache))...)
}

func (t *task) setEnvironment() error {
	errs := []error{os.Setenv("HOME", t.Paths.Home)}
	if t.Paths.Tmp != layout.Tmp {
		errs = append(errs, os.Setenv("TMPDIR", t.Paths.Tmp))
	}
	for name, value := range t.Env {
		if _, set := os.LookupEnv(name); !set {
			errs = append(errs, os.Setenv(name, value))
		}
	}
	if _, err := user.Current(); err != nil {
		errs = append(errs, os.Setenv("USER", "holdfast")) // Engines sign their locks, and a pod's uid may have no name.
	}
	return errors.Join(errs...)
}
