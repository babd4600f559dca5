package devenv

import (
	"fmt"
	"net/url"
	"os"

	"holdfast.dev/holdfast/internal/archive/address"
)

// NoArchive is the URL in [Options.Archive] that turns the archive off.
const NoArchive = "none"

// ArchiveDir returns the folder that is the archive by default.
func (e *Environment) ArchiveDir() string { return e.path("archive") }

// archiveArgs returns the flags that the controller and the workers share.
func (e *Environment) archiveArgs() ([]string, error) {
	flags := e.opts.Archive
	switch flags.URL {
	case NoArchive:
		return nil, nil
	case "":
		flags = address.Flags{URL: (&url.URL{Scheme: string(address.Folder), Path: e.ArchiveDir()}).String()}
		if err := os.MkdirAll(e.ArchiveDir(), 0o700); err != nil {
			return nil, fmt.Errorf("create the archive's folder: %w", err)
		}
	}
	// Otherwise the mistake would show only in the log of a process that keeps restarting.
	parsed, err := flags.Parse()
	return []string{"--archive=" + flags.URL, "--archive-credentials-dir=" + string(parsed.Credentials)}, err
}
