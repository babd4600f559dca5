package tarball

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/sourcetree"
)

// Unpack extracts a tar.gz into dir, within maxBytes unless that is zero. Symlinks are kept whatever they point at, as
// in a git checkout, but nothing is ever written outside dir.
func Unpack(ctx context.Context, archive io.Reader, dir string, maxBytes int64) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	decompressed, err := gzip.NewReader(archive)
	if err != nil {
		return fmt.Errorf("the archive is not a tar.gz: %w", err)
	}

	entries := tar.NewReader(decompressed)
	size := sizelimit.Budget{What: "the unpacked archive", Limit: maxBytes}
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		if err := size.SpendEntry(max(header.Size, 0)); err != nil {
			return err
		}
		if err := extract(root, header, entries); err != nil {
			return fmt.Errorf("unpack %q: %w", header.Name, err)
		}
	}
	return ctx.Err()
}

func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil // Where `git archive` notes the commit.
	}
	name := filepath.Clean(header.Name)
	if !filepath.IsLocal(name) {
		return errors.New("the path leads outside the source")
	}
	if err := root.MkdirAll(filepath.Dir(name), sourcetree.ExecutableMode); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, sourcetree.ExecutableMode)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, sourcetree.NormalMode(fs.FileMode(header.Mode)))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	default:
		return errors.New("it is not a file, a folder or a link")
	}
}
