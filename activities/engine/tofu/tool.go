package tofu

import (
	"context"
	"os/exec"
	"regexp"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// executables names each CLI's executable.
var executables = map[tofuopts.CLI]string{tofuopts.OpenTofu: "tofu", tofuopts.Terraform: "terraform"}

// findCLI returns the path of the CLI that the spec names. If it names none, OpenTofu is preferred.
func findCLI(wanted tofuopts.CLI) (path string, err error) {
	if wanted != "" {
		if path, err = exec.LookPath(executables[wanted]); err != nil {
			return "", problem(contract.ReasonWorkspaceFailed, tofuopts.NoExecutable,
				"spec.cli is %s, but the run's image has no %s on its PATH. Name one that has in spec.runnerPodTemplate.spec.image.",
				wanted, executables[wanted])
		}
		return path, nil
	}
	for _, candidate := range []tofuopts.CLI{tofuopts.OpenTofu, tofuopts.Terraform} {
		if path, err = exec.LookPath(executables[candidate]); err == nil {
			return path, nil
		}
	}
	return "", problem(contract.ReasonWorkspaceFailed, tofuopts.NoExecutable, "The run's image has neither tofu nor terraform on its PATH.")
}

// tool is a CLI of one version.
type tool struct {
	name    tofuopts.CLI
	version string
}

func (t tool) String() string { return strings.TrimSpace(string(t.name) + " " + t.version) }

var versionLine = regexp.MustCompile(`(?m)^(OpenTofu|Terraform) v(\S+)`)

// detectTool asks the executable which CLI it is, since an image may give either CLI the other's name.
func (c *cli) detectTool(ctx context.Context) (tool, error) {
	cmd := exec.Command(c.path, "version") // Output stops it.
	cmd.Dir, cmd.Env = c.job.Scratch, engine.Environ(c.env)
	printed, err := engine.Output(ctx, cmd)
	if found := versionLine.FindSubmatch(printed); found != nil {
		return tool{tofuopts.CLI(found[1]), string(found[2])}, nil
	}
	return tool{}, failed(tofuopts.NoExecutable, "Cannot tell the version of "+c.path, err)
}
