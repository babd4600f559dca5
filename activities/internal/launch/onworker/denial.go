package onworker

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
)

var (
	// refused and missing are how tools and runtimes word those errors of the system.
	refused = regexp.MustCompile(
		`(?i)permission denied|EACCES|read-only file system|EROFS|operation not permitted|AccessDeniedException: /|could not create`)
	missing = regexp.MustCompile(`(?i)no such file|ENOENT|not found|no file exists|cannot find|does not exist`)
	// absolutePath leaves out the paths of URLs.
	absolutePath = regexp.MustCompile(`(?:^|[\s'"\x60=(])(/[\w.@+~-]+(?:/[\w.@+~-]+)*)`)
)

// fixedPaths are those that a run has to itself in every mode but layout.Folder.
var fixedPaths = []string{layout.Share, layout.Tmp, layout.Shm, layout.PulumiHome, layout.TerraformHome, layout.Account, "/dev/ptmx"}

// explainDenial returns a sentence on what the sandbox has kept from a run, and its cure, if a failure's message tells of that.
func (a access) explainDenial(message string, mode layout.Mode, paths layout.Paths) string {
	for line := range strings.Lines(message) {
		isRefused := refused.MatchString(line)
		if !isRefused && !missing.MatchString(line) {
			continue
		}
		for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
			path := filepath.Clean(strings.TrimRight(match[1], "."))
			if sentence := a.explainPath(path, isRefused, mode, paths); sentence != "" {
				return fmt.Sprintf(sentence, path)
			}
		}
	}
	return ""
}

// explainPath returns the format of the sentence for a path that a run was refused or did not find, or nothing if the
// sandbox is not the cause.
func (a access) explainPath(path string, isRefused bool, mode layout.Mode, paths layout.Paths) string {
	resolved := sandbox.Resolve(path)
	writable := sandbox.Within(resolved, append(paths.All(), a.write...)...)
	readable := sandbox.Within(resolved, sandbox.Without(a.read, a.hide)...)
	fixed := sandbox.Within(resolved, fixedPaths...)
	onMachine := exists(path)
	// A path beneath a top folder that the machine lacks is more likely the name of something in a cloud.
	couldBeCreated := !onMachine && exists("/"+strings.Split(path, "/")[1])

	switch {
	case writable, readable && (!isRefused || sandbox.IsProgram(path)): // A tool such as /bin/sh begins its messages with its own path.
	case fixed && mode == layout.Folder:
		return "The sandbox has no %s, as this worker cannot give its runs the fixed folders. " +
			"Use $HOME and $TMPDIR, or let the worker make user namespaces."
	case fixed:
	case !readable && onMachine && sandbox.Within(resolved, a.hide...):
		return "The sandbox keeps %s from every run, as it is the worker's own or another namespace's. " +
			"Give the object a file or a credential of its own."
	case readable || isRefused && couldBeCreated:
		return "The sandbox does not let a run write %s. " +
			"If that is the cause, write beneath the project, $HOME or the temporary folder, or set spec.isolation to Pod."
	case onMachine:
		return "The sandbox hides %s. Have the administrator add it to the worker's --sandbox-read, or set spec.isolation to Pod."
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
