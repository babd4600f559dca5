package tofu

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/blang/semver"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// requireSameCLI refuses a state that the other CLI wrote, unless the spec names a CLI. The first write would convert
// the state, and the other CLI might not be able to read it again. A pool's choice is no consent to that, since an
// administrator makes it for other people's states.
func (e *tofuEngine) requireSameCLI() error {
	evidence := e.otherWriter()
	if e.options.CLI != "" || evidence == "" {
		return nil
	}
	other := map[tofuopts.CLI]tofuopts.CLI{tofuopts.OpenTofu: tofuopts.Terraform, tofuopts.Terraform: tofuopts.OpenTofu}[e.tool.name]
	return problem(contract.ReasonSpecInvalid, "",
		"This run has %s, but the state %s. Set spec.cli to %s to convert the state, or to %s, with an image that has it, to keep it as it is.",
		e.tool, evidence, e.tool.name, other)
}

// otherWriter returns the evidence that the other CLI wrote the state, as the end of a sentence, or "" if there is
// none. A pulled state has the version of the CLI that pulled it, so the writer's version is known only where the
// stored state can be read directly.
func (e *tofuEngine) otherWriter() string {
	if e.state.blank() {
		return ""
	}
	own, other := "registry.opentofu.org", "registry.terraform.io"
	if e.tool.name == tofuopts.Terraform {
		own, other = other, own
	}
	// OpenTofu selects a provider of Terraform's registry only if the module names that registry, and then converts
	// nothing.
	selected, _ := os.ReadFile(filepath.Join(e.job.Dir, ".terraform.lock.hcl"))
	hasOwnProvider := false
	for _, resource := range e.state.Resources {
		_, address, _ := strings.Cut(resource.Provider, `provider["`)
		address, _, _ = strings.Cut(address, `"`)
		if strings.HasPrefix(address, other+"/") && (e.tool.name == tofuopts.Terraform || !strings.Contains(string(selected), `"`+address+`"`)) {
			return "has the provider " + address
		}
		hasOwnProvider = hasOwnProvider || strings.HasPrefix(address, own+"/")
	}
	if last, _, _ := strings.Cut(e.job.Tool, " "); last != "" && last != string(e.tool.name) {
		return "was last written by " + e.job.Tool
	}
	if e.tool.name == tofuopts.OpenTofu && !hasOwnProvider && mayBeTerraformVersion(e.storedVersion, e.tool.version) {
		return "was written by version " + e.storedVersion + ", which may be Terraform's"
	}
	return ""
}

// mayBeTerraformVersion reports whether a stored version is unlikely to be OpenTofu's, given the OpenTofu that runs.
// OpenTofu began at 1.6, and Terraform's numbers have been ahead of OpenTofu's since.
func mayBeTerraformVersion(stored, openTofu string) bool {
	written, writtenErr := semver.ParseTolerant(stored)
	running, runningErr := semver.ParseTolerant(openTofu)
	if writtenErr != nil || runningErr != nil {
		return false
	}
	return written.Major == 0 || written.Major == 1 && (written.Minor < 6 || written.Minor > running.Minor)
}
