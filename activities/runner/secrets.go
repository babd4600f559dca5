package runner

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

var (
	// plainVariables hold no secret, wherever they come from. The administrator can name more.
	plainVariables = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
		"AWS_ENDPOINT_URL*", "AWS_ROLE_ARN", "AWS_STS_REGIONAL_ENDPOINTS", "GCE_METADATA_HOST", "PULUMI_API", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "GOPROXY",
	}
	// systemVariables hold none either, unless a Secret sets them. Nor do those that match pathName and hold an absolute path.
	systemVariables = []string{"USER", "HOSTNAME", "SHELL", "TERM", "LANG", "LC_*", "TZ", "KUBERNETES_SERVICE_*", "KUBERNETES_PORT*"}
	pathName        = regexp.MustCompile(`(?i)(FILE|PATH|DIR|HOME|PWD|ROOT|CONFIG|CERTS|BUNDLE|CREDENTIALS)$`)
)

func listed(name string, patterns ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(patterns...), func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A malformed one matches nothing.
		return matches
	})
}

// plainOutputs are the values of the inputs that other stacks have put out as plain.
func (j *Job) plainOutputs() []string {
	switch {
	case j.Source != nil:
		return j.Source.Plain
	case j.Retained != nil:
		return j.Retained.Plain
	}
	return nil
}

// concealInputs tells the masker of the secrets in the job's snapshots.
func (j *Job) concealInputs(masker *mask.Masker) {
	plain := map[string]bool{}
	for _, value := range j.plainOutputs() {
		plain[value] = true
	}
	for variable, value := range j.Inputs.SecretValues() {
		switch {
		case plain[value]:
		case variable != "" && listed(variable, plainVariables, j.Settings.PlainEnv):
			masker.AddPlain(value)
		default:
			masker.AddVariable(variable, value)
		}
	}
	if j.Source != nil {
		masker.Add(j.Source.Location.Secrets()...)
	}
	if j.Health != nil {
		concealOutputs(masker, j.Health.Outputs)
	}
}

// concealEnvironment tells it of those that come from the worker or the pod, and so from no snapshot.
func (j *Job) concealEnvironment(masker *mask.Masker) {
	j.takeSecretCopies(masker)
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		suspect := j.BulkSecretEnv || slices.Contains(j.Settings.PassEnv, name) || mask.CredentialName.MatchString(name)
		system := listed(name, systemVariables) || pathName.MatchString(name) && path.IsAbs(value)
		if (slices.Contains(j.SecretEnv, name) || suspect && !system) && !listed(name, plainVariables, j.Settings.PlainEnv) {
			masker.AddVariable(name, value)
		} else {
			masker.AddPlain(value)
		}
	}
}

// takeSecretCopies tells it of the variables that a pod has from whole Secrets, and drops their copies.
func (j *Job) takeSecretCopies(masker *mask.Masker) {
	for _, variable := range os.Environ() {
		copied, value, _ := strings.Cut(variable, "=")
		if name, is := strings.CutPrefix(copied, PodSecretPrefix); is {
			_ = os.Unsetenv(copied) // It fails on no system that we run on.
			if !listed(name, plainVariables, j.Settings.PlainEnv) {
				masker.AddVariable(name, value)
			}
		}
	}
}

// concealOutputs tells it of the parts of outputs that their engine does not show.
func concealOutputs(masker *mask.Masker, outputs snapshot.Outputs) {
	for name, output := range outputs {
		value, _ := engine.DecodeJSON(output.Value) // What is not JSON has no parts.
		shown, _ := engine.DecodeJSON(output.Shown)
		mask.Walk(shown, func(at mask.Path, node any) (any, bool) {
			if node == mask.Placeholder {
				masker.AddOutput(append(mask.Path{name}, at...).Name(), at.In(value))
			}
			return node, true
		})
	}
}
