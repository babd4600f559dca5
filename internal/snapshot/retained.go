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
	// Release 0.1.0 did not set Retention. For a Pulumi project (only those have a runtime) it mostly kept just the
	// settings files, which suffice only for a YAML program.
	needsProgram := deployed.Runtime != "" && deployed.Runtime != "yaml"
	return !r.Refetch && (!needsProgram || !onlySettings(r.Archive))
}

// Suffices reports whether a run can use the retained files without first trying to fetch the source.
func (r *Retained) Suffices(run contract.RunRequest) bool {
	return r.Whole(run.Target) && (!r.DestroyWantsHistory || run.Operation != contract.Destroy)
}

// onlySettings reports whether an archive has only Pulumi's settings files. Release 0.1.0 retained the whole project
// only if it set runProgram or had a plugin of its own.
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
