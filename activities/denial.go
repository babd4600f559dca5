package activities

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
	refused = regexp.MustCompile(`(?i)permission denied|EACCES|read-only file system|EROFS|operation not permitted|AccessDeniedException: /|could not create`)
	missing = regexp.MustCompile(`(?i)no such file|ENOENT|not found|no file exists|cannot find|does not exist`)
	// absolutePath leaves out the paths of URLs.
	absolutePath = regexp.MustCompile(`(?:^|[\s'"\x60=(])(/[\w.@+~-]+(?:/[\w.@+~-]+)*)`)
)

// blameSandbox returns a sentence on what the sandbox has kept from a run, and its cure, if a failure's message tells of that.
func (r reach) blameSandbox(message string, mode layout.Mode, paths layout.Paths) string {
	for line := range strings.Lines(message) {
		isRefused := refused.MatchString(line)
		if !isRefused && !missing.MatchString(line) {
			continue
		}
		for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
			path := filepath.Clean(strings.TrimRight(match[1], "."))
			resolved := sandbox.Resolve(path)
			_, absent := os.Stat(path)
			_, noSuchTop := os.Stat("/" + strings.Split(path, "/")[1])
			fixed := sandbox.Within(resolved, layout.Share, layout.Tmp, layout.Shm, layout.PulumiHome, layout.TerraformHome, layout.Account, "/dev/ptmx")
			readable := sandbox.Within(resolved, sandbox.Without(r.read, r.hide)...)
			switch {
			case sandbox.Within(resolved, append(paths.All(), r.write...)...), readable && (!isRefused || isProgram(path)):
			case fixed && mode == layout.Folder:
				return fmt.Sprintf("The sandbox has no %s, as this worker cannot give its runs the fixed folders. Use $HOME and $TMPDIR, or let the worker make user namespaces.", path)
			case fixed:
			case !readable && absent == nil && sandbox.Within(resolved, r.hide...):
				return fmt.Sprintf("The sandbox keeps %s from every run, as it is the worker's own or another namespace's. Give the object a file or a credential of its own.", path)
			case readable || isRefused && absent != nil && noSuchTop == nil:
				return fmt.Sprintf("The sandbox does not let a run write %s. If that is the cause, write beneath the project, $HOME or the temporary folder, or set spec.isolation to Pod.", path)
			case absent == nil:
				return fmt.Sprintf("The sandbox hides %s. Have the administrator add it to the worker's --sandbox-read, or set spec.isolation to Pod.", path)
			}
		}
	}
	return ""
}

// isProgram is true of the path with which a tool begins its own message, as /bin/sh does.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
