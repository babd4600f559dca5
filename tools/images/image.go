package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type image struct {
	name string
	// entrypoint names a program in binDir.
	entrypoint string
	fill       func(root) error
}

func (i image) reference() string { return "holdfast/" + i.name + ":" + tag }

func (i image) write(archive string) error {
	reference, err := name.NewTag(i.reference())
	if err != nil {
		return err
	}
	files := root{}
	if err := i.fill(files); err != nil {
		return err
	}
	stream, err := os.CreateTemp(filepath.Dir(archive), "layer-")
	if err != nil {
		return err
	}
	defer os.Remove(stream.Name())
	if err := errors.Join(files.write(stream), stream.Close()); err != nil {
		return err
	}
	// The archives stay on this machine, where compressing them would only cost time.
	open := func() (io.ReadCloser, error) { return os.Open(stream.Name()) }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression))
	if err != nil {
		return err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       fmt.Sprintf("%d:%[1]d", uid),
			Entrypoint: []string{path.Join(binDir, i.entrypoint)},
			Env:        []string{"PATH=" + binDir + ":/usr/bin:/bin"},
		},
	})
	if err != nil {
		return err
	}
	if img, err = mutate.AppendLayers(img, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(archive, reference, img)
}
