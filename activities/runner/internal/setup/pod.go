package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/joho/godotenv"
	"golang.org/x/sys/unix"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/snapshot"
)

// choosePodFolders keeps the home that the pod gives its user, since the image may have put tools there.
// A pod with a read-only root, and no volume for its home or /tmp, gets those folders in the shared volume.
func choosePodFolders(job *runnerapi.Job) {
	spare := layout.Beneath(job.Paths.Own())
	home := os.Getenv("HOME")
	if home == "" || home == "/" {
		home = spare.Home
	} else if !canMakeWritable(home) {
		job.ImageHome = home
		home = spare.Home
	}
	job.Paths.Home = home
	if job.ImageHome == home || unix.Access(job.ImageHome, unix.R_OK|unix.X_OK) != nil {
		job.ImageHome = ""
	}
	if unix.Access(job.Paths.Tmp, unix.W_OK) != nil {
		job.Paths.Tmp = spare.Tmp
	}
}

// canMakeWritable makes the folder if it is missing, and reports whether it can be written to.
func canMakeWritable(folder string) bool {
	_ = os.MkdirAll(folder, 0o700) // The next line shows a failure.
	return unix.Access(folder, unix.W_OK) == nil
}

// moveOverlayAside frees the workspace's path of what init containers have put there, and returns where that is now.
// The folder is moved and not removed, as a volume may be mounted within it. It stays if it is itself a volume, or
// contains a local source.
func moveOverlayAside(job *runnerapi.Job) string {
	workspace, aside := job.Paths.Workspace(), filepath.Join(job.Paths.Own(), "overlay")
	hasLocalSource := job.Source != nil && sandbox.Within(job.Source.Local, workspace)
	if hasLocalSource || os.Rename(workspace, aside) != nil {
		return workspace
	}
	return aside
}

// readEnvFile adds the variables that init containers have exported, which win over all others.
func readEnvFile(inputs *snapshot.Inputs) error {
	exported, err := godotenv.Read(runnerapi.PodEnvFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil { // The error would quote the file, which may contain secrets.
		return contract.Problemf(contract.ReasonWorkspaceFailed,
			"An init container wrote %s, but not as lines of NAME=value.", runnerapi.PodEnvFile)
	}
	inputs.Env = append(inputs.Env, snapshot.Binding{Values: exported, Secret: true})
	return nil
}

// readConfigFiles replaces each path in a config value with the content of the pod's file.
func readConfigFiles(inputs *snapshot.Inputs) error {
	for _, binding := range inputs.Config {
		if !binding.FromFile {
			continue
		}
		for name, path := range binding.Values {
			content, err := os.ReadFile(path)
			if err != nil {
				return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot read the config key %q from the pod: %v.", name, err)
			}
			binding.Values[name] = string(content)
		}
	}
	return nil
}
