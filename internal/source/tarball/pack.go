// Package tarball packs a source into a reproducible tar.gz, and unpacks one safely.
package tarball

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/sourcetree"
)

// Pack returns dir as a tar.gz that depends only on names, content, executable
// bits and the targets of symlinks. It leaves out every .git, and special files.
//
// As soon as the archive passes maxCompressed bytes, Pack stops with
// [sizelimit.ErrTooLarge]. Zero means no limit.
func Pack(dir string, maxCompressed int64) ([]byte, error) {
	return Part{Paths: []string{dir}}.Pack(dir, maxCompressed)
}

// PackFiles returns a tar.gz of the files, given by slash-separated relative
// path. Equal files give equal bytes.
func PackFiles(files map[string][]byte) ([]byte, error) {
	return writeArchive(0, func(archive *tar.Writer) error {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			clean := path.Clean(name)
			if clean == "." || !fs.ValidPath(clean) {
				return fmt.Errorf("%q is not a relative path inside the source", name)
			}
			if err := packFile(archive, clean, sourcetree.PlainMode, int64(len(files[name])), bytes.NewReader(files[name])); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeArchive(maxCompressed int64, fill func(*tar.Writer) error) ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(io.MultiWriter(&sizelimit.Budget{What: "the compressed archive", Limit: maxCompressed}, &out))
	archive := tar.NewWriter(compressor)
	if err := cmp.Or(fill(archive), archive.Close(), compressor.Close()); err != nil {
		return nil, fmt.Errorf("pack the source: %w", err)
	}
	return out.Bytes(), nil
}

func packEntry(archive *tar.Writer, root *os.Root, name string, kind fs.FileMode) error {
	switch {
	case kind.IsDir():
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: sourcetree.ExecutableMode})
	case kind&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: sourcetree.ExecutableMode})
	case kind.IsRegular():
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		return packFile(archive, name, sourcetree.NormalMode(info.Mode()), info.Size(), file)
	default:
		return nil
	}
}

func packFile(archive *tar.Writer, name string, mode fs.FileMode, size int64, content io.Reader) error {
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(mode), Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(archive, content)
	return err
}
