// Package sourcetree finds paths in a fetched source without leaving it, whatever its symlinks say.
package sourcetree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"holdfast.dev/holdfast/internal/source/internal/usertext"
)

var errOutside = errors.New("leads outside the source")

// Subdir returns the path of the folder dir in the source at root, with
// symlinks resolved. It reads dir as people type it: "./dir/" and "/dir" mean
// "dir", and "" and "." mean root. A folder outside root is refused.
func Subdir(root, dir string) (string, error) {
	name, err := CleanPath(dir)
	if err == nil {
		name, err = ResolveWithin(root, name)
	}
	switch {
	case errors.Is(err, errOutside):
		return "", fmt.Errorf("the folder %q %w", dir, err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return "", fmt.Errorf("the source has no folder %q: %w", dir, fs.ErrNotExist)
	case err != nil:
		return "", fmt.Errorf("find the folder %q: %w", dir, err)
	}
	full := filepath.Join(root, name)
	info, err := os.Stat(full)
	if err != nil {
		return "", fmt.Errorf("find the folder %q: %w", dir, err)
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%q is a file, not a folder", dir)
	}
	return full, nil
}

// CleanPath turns a path as people type it into one relative to the source's root.
func CleanPath(typed string) (string, error) {
	name := filepath.Clean(strings.TrimLeft(usertext.Clean(typed), "/"))
	if !filepath.IsLocal(name) {
		return "", errOutside
	}
	return name, nil
}

// ResolveWithin follows the symlinks in name and returns where it ends,
// relative to root.
func ResolveWithin(root, name string) (string, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return "", err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return "", err
	}
	target, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return "", err
	}
	resolved, err := filepath.Rel(root, target)
	if err != nil || !filepath.IsLocal(resolved) {
		return "", errOutside
	}
	return resolved, nil
}
