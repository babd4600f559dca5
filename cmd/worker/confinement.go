package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/workdir"
)

// confinementOf works out what engines may read. The worker's credentials are
// hidden wherever they are, also within a folder such as /etc.
func confinementOf(o options, workDir *workdir.Dir) (activities.Confinement, error) {
	c := o.confinement
	if err := sandbox.Available(); c.Landlock && !o.pods.Required && err != nil {
		return c, fmt.Errorf("programs cannot be confined: %w; use --require-pod-isolation, or --sandbox=false to go without", err)
	}
	c.Read = slices.Concat(c.Read, sandbox.Programs(os.Getenv("PATH")), []string{os.Getenv("SSL_CERT_FILE")}, filepath.SplitList(os.Getenv("SSL_CERT_DIR")))
	c.Hide = slices.Concat(c.Hide, filepath.SplitList(os.Getenv("KUBECONFIG")), []string{workDir.Path, o.accountDir, "/var/run/secrets", "/var/run/holdfast"})
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "TEMPORAL_") && (strings.HasSuffix(name, "_PATH") || strings.HasSuffix(name, "_FILE")) {
			c.Hide = append(c.Hide, value, sandbox.Mounted(value))
		}
	}
	if c.ImageHome == "" && workDir.Mode == layout.Container {
		c.ImageHome = workDir.ImageHome()
	} else if c.ImageHome != "" {
		c.ImageHome = absolute([]string{c.ImageHome})[0]
	}
	c.Read, c.Hide = absolute(c.Read), absolute(c.Hide)
	return c, nil
}

// layoutOf settles how runs get their layout. An error beside a mode says why that is the lesser one.
func layoutOf(o options, executable string) (layout.Mode, error) {
	if mode := layout.Mode(o.layout); mode == layout.Container || mode == layout.Folder {
		return mode, nil
	}
	if o.layout != autoLayout && o.layout != string(layout.Namespaces) {
		return "", fmt.Errorf("--layout is %q; use auto, container, namespaces or folder", o.layout)
	}
	err := errors.New("the sandbox is turned off")
	if o.confinement.Landlock {
		err = runner.CheckNamespaces(executable)
	}
	switch {
	case err == nil:
		return layout.Namespaces, nil
	case o.layout == autoLayout:
		return layout.Folder, err
	}
	return "", err
}

// absolute keeps paths meaning the same in a runner, whose working folder is its own.
func absolute(paths []string) []string {
	var all []string
	for _, path := range paths {
		if full, err := filepath.Abs(path); err == nil && path != "" {
			all = append(all, full)
		}
	}
	return all
}
