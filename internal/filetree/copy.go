// Package filetree copies, empties and measures folders that programs have had their way with.
package filetree

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Options adjust a Copy.
type Options struct {
	// KeepExisting leaves alone what the target has. Otherwise a file there is replaced.
	KeepExisting bool
	// LinkFrom, if set, is the size from which a file is linked to, and not copied.
	LinkFrom int64
	// SkipForbidden leaves out the entries that this user may not read.
	SkipForbidden bool
	// Skip, if set, says which entries to leave out, by their path from the folder.
	Skip func(name string) bool
}

// Copy copies one folder over another. Links stay links, and special files are left out.
func Copy(from, to string, options Options) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	visit := func(name string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case err != nil:
			return err
		case options.Skip != nil && options.Skip(name):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case options.KeepExisting:
			if _, err := os.Lstat(target); err == nil {
				return nil
			}
		}
		return options.copyEntry(source, target, entry)
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err = visit(name, entry, err); options.SkipForbidden && errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
}

// copyEntry makes the entry under another name first, so that a kill leaves no half of it.
func (o Options) copyEntry(source, target string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	unfinished := filepath.Join(filepath.Dir(target), ".copy-"+rand.Text())
	switch {
	case entry.Type() == fs.ModeSymlink:
		var link string
		if link, err = os.Readlink(source); err == nil {
			err = os.Symlink(link, unfinished)
		}
	case !entry.Type().IsRegular():
		return nil
	case o.LinkFrom > 0 && info.Size() >= o.LinkFrom:
		err = os.Symlink(source, unfinished)
	default:
		err = CopyFile(source, unfinished, info.Mode().Perm()|0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(unfinished, target)
}

// CopyFile writes a file's content to another.
func CopyFile(source, target string, mode fs.FileMode) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
