package snapshot

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path"

	"holdfast.dev/holdfast/internal/contract"
)

// Whole reports whether the archive has all that a destroy, a drift check or a resolve of the deployed change can read.
func (r *Retained) Whole(deployed contract.Fetched) bool {
	if deployed.Retention != "" {
		return deployed.Retention == contract.RetainedAll
	}
	// Release 0.1.0 did not say. Of a Pulumi project, which alone has a runtime, it mostly kept a stub, and that is enough only for YAML.
	needsProgram := deployed.Runtime != "" && deployed.Runtime != "yaml"
	return !r.Refetch && (!needsProgram || !onlySettings(r.Archive))
}

// Suffices reports whether a run has no reason to try the source first.
func (r *Retained) Suffices(run contract.RunRequest) bool {
	return r.Whole(run.Target) && (!r.DestroyWantsHistory || run.Operation != contract.Destroy)
}

// onlySettings tells a stub from the whole project, which runProgram or a plugin of its own had retained.
func onlySettings(archive []byte) bool {
	zip, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return true
	}
	for files := tar.NewReader(zip); ; {
		header, err := files.Next()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if settings, _ := path.Match("Pulumi*.yaml", path.Base(header.Name)); !settings {
			return false
		}
	}
}
