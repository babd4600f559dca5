package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
)

// ErrUnclean says that a container's fixed folders still contain something of a run's.
// The worker must then exit, or the next tenant would find it.
var ErrUnclean = errors.New("cannot empty the sandbox")

func (d *Dir) sandbox() string { return filepath.Join(d.Path, "sandbox") }

// CheckContainer empties the fixed folders, or fails if they are not mounts of the sandbox's. The mounts also show that
// the worker is in the pod that the chart makes for it, and not on a machine whose /dev/shm it would empty.
func (d *Dir) CheckContainer() error {
	stored := layout.Beneath(d.sandbox())
	for fixed, folder := range map[string]string{
		layout.Share: stored.Share, layout.Tmp: stored.Tmp, layout.Account: stored.Account,
		layout.PulumiHome: stored.Home, layout.TerraformHome: stored.Home,
	} {
		a, errA := os.Stat(fixed)
		b, errB := os.Stat(folder)
		if errA != nil || errB != nil || !os.SameFile(a, b) {
			return fmt.Errorf("the container layout needs %s mounted at %s, as the chart does", folder, fixed)
		}
	}
	return d.emptySandbox()
}

// emptySandbox keeps the folders themselves, as the mounts would not follow new ones.
func (d *Dir) emptySandbox() error {
	errs := []error{sandbox.RemoveIPC(), os.RemoveAll(d.sandbox() + ownerSuffix)}
	for _, folder := range append(layout.Beneath(d.sandbox()).All(), layout.Shm, "/dev/mqueue") {
		if err := filetree.Empty(folder); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w: %w", ErrUnclean, err)
	}
	return nil
}

// ImageHome is where SaveImage puts the image's home.
func (d *Dir) ImageHome() string { return filepath.Join(d.Path, "image-home") }

// SaveImage is for an init container, in which no mount hides the image's home yet. It copies that
// home, and writes the passwd file that the worker's container mounts, for whichever user it runs as.
//
// It also makes the folders that lead to that container's mounts within the home. The container
// runtime would make them as root, and the worker could then neither fill nor empty them.
func (d *Dir) SaveImage(mounts []string) error {
	passwd := layout.Passwd(layout.PulumiHome, os.Getuid())
	errs := []error{os.WriteFile(filepath.Join(d.Path, "passwd"), passwd, 0o644), os.MkdirAll(d.ImageHome(), 0o700)}
	for _, mount := range mounts {
		if inHome, is := strings.CutPrefix(mount, layout.PulumiHome+"/"); is {
			errs = append(errs, os.MkdirAll(filepath.Join(layout.Beneath(d.sandbox()).Home, filepath.Dir(inHome)), 0o755))
		}
	}
	// A user that the image does not know has the root folder for its home.
	home, err := os.UserHomeDir()
	if err != nil || home == "/" {
		home = layout.PulumiHome
	}
	if _, err := os.Stat(home); err == nil {
		errs = append(errs, filetree.Copy(home, d.ImageHome(), filetree.Options{SkipForbidden: true}))
	}
	return errors.Join(errs...)
}
