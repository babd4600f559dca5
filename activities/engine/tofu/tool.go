package tofu

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/blang/semver"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// executables gives each CLI's.
var executables = map[tofuopts.CLI]string{tofuopts.OpenTofu: "tofu", tofuopts.Terraform: "terraform"}

// findCLI returns the one that the spec names, or else OpenTofu if the image has it.
func findCLI(wanted tofuopts.CLI) (path string, err error) {
	if wanted != "" {
		if path, err = exec.LookPath(executables[wanted]); err != nil {
			return "", problem(contract.ReasonWorkspaceFailed, tofuopts.NoExecutable,
				"spec.cli is %s, but the run's image has no %s on its PATH. Name one that has in spec.runnerPodTemplate.spec.image.", wanted, executables[wanted])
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

// identify asks the executable, since an image may give either CLI the other's name.
func (c *cli) identify(ctx context.Context) (tool, error) {
	cmd := exec.Command(c.path, "version") // Output stops it.
	cmd.Dir, cmd.Env = c.job.Scratch, engine.Environ(c.env)
	printed, err := engine.Output(ctx, cmd)
	if found := versionLine.FindSubmatch(printed); found != nil {
		return tool{tofuopts.CLI(found[1]), string(found[2])}, nil
	}
	return tool{}, failed(tofuopts.NoExecutable, "Cannot tell the version of "+c.path, err)
}

// requireSameCLI refuses to go on with a state that the other CLI wrote, unless the spec names this one. The first write would
// convert it, and the other may not read it again.
func (e *Engine) requireSameCLI() error {
	evidence := e.otherWriter()
	if e.options.CLI != "" || evidence == "" {
		return nil
	}
	other := map[tofuopts.CLI]tofuopts.CLI{tofuopts.OpenTofu: tofuopts.Terraform, tofuopts.Terraform: tofuopts.OpenTofu}[e.tool.name]
	return problem(contract.ReasonSpecInvalid, "", "This run has %s, but the state %s. Set spec.cli to %s to convert the state, or to %s, with an image that has it, to keep it as it is.",
		e.tool, evidence, e.tool.name, other)
}

// otherWriter says what shows that the state is the other CLI's. It is empty if nothing does. A pulled state bears the
// version of the CLI that pulled it, so the writer's is known only where the stored state can be read as it is.
func (e *Engine) otherWriter() string {
	if e.state.blank() {
		return ""
	}
	own, other := "registry.opentofu.org", "registry.terraform.io"
	if e.tool.name == tofuopts.Terraform {
		own, other = other, own
	}
	// OpenTofu selects a provider of Terraform's registry only where the module spells that out, and then converts nothing.
	selected, _ := os.ReadFile(filepath.Join(e.job.Dir, ".terraform.lock.hcl"))
	vouched := false
	for _, resource := range e.state.Resources {
		_, address, _ := strings.Cut(resource.Provider, `provider["`)
		address, _, _ = strings.Cut(address, `"`)
		if strings.HasPrefix(address, other+"/") && (e.tool.name == tofuopts.Terraform || !strings.Contains(string(selected), `"`+address+`"`)) {
			return "has the provider " + address
		}
		vouched = vouched || strings.HasPrefix(address, own+"/")
	}
	if last, _, _ := strings.Cut(e.job.Tool, " "); last != "" && last != string(e.tool.name) {
		return "was last written by " + e.job.Tool
	}
	written, writtenErr := semver.ParseTolerant(e.storedVersion)
	running, runningErr := semver.ParseTolerant(e.tool.version)
	// OpenTofu began at 1.6, and Terraform's numbers have been ahead of its own since.
	if e.tool.name == tofuopts.OpenTofu && !vouched && writtenErr == nil && runningErr == nil && written.Major <= 1 && (written.Major == 0 || written.Minor < 6 || written.Minor > running.Minor) {
		return "was written by version " + e.storedVersion + ", which may be Terraform's"
	}
	return ""
}
