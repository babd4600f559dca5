package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

func (t *translator) translateBackend() {
	config := ptr.Deref(t.from.BackendConfig, terraformv1.BackendConfig{})
	switch cloud := t.from.Cloud; {
	case cloud != nil:
		t.options.Cloud = &tofuopts.Cloud{
			Hostname: cloud.Hostname, Organization: cloud.Organization, Name: cloud.Workspaces.Name, Tags: cloud.Workspaces.Tags,
		}
		token := snapshot.Literal("spec.cloud.token", "token", cloud.Token)
		token.Secret, token.Scope = true, tofuopts.CloudToken
		t.Inputs.Env = append(t.Inputs.Env, token)
	case config.Disable:
	case config.CustomConfiguration != "":
		t.options.CustomBackend = config.CustomConfiguration
	default:
		t.translateKubernetesBackend(config)
	}

	for i, ref := range t.from.BackendConfigsFrom {
		settings := t.keysOf(fmt.Sprintf("spec.backendConfigsFrom[%d]", i), tofuopts.BackendSetting, ref.DataReference, ref.Keys)
		t.Inputs.Env = append(t.Inputs.Env, settings...)
	}
	t.translateLock()

	t.StackName = t.options.Workspace
	t.RenameFingerprint = config.CustomConfiguration + "\n" + ptr.Deref(t.options.Kubernetes, tofuopts.Kubernetes{}).Suffix
	if config.Disable || len(t.from.BackendConfigsFrom) > 0 {
		// The spec does not say where the state is, so the module's path stands in for that.
		t.RenameFingerprint += "\n" + kind.SourcePath(t.from.Path)
	}
}

func (t *translator) translateKubernetesBackend(config terraformv1.BackendConfig) {
	backend := &tofuopts.Kubernetes{Suffix: cmp.Or(config.SecretSuffix, t.object.Name), Labels: config.Labels}
	if !config.InClusterConfig {
		backend.ConfigPath = config.ConfigPath
	}
	t.options.Kubernetes = backend
	t.StateLabels = config.Labels

	// The backend puts the workspace and the suffix into the Secret's name, and each into a label.
	name := tofuopts.StateSecret(t.options.Workspace, backend.Suffix)
	faults := slices.Concat(
		validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(backend.Suffix), validation.IsValidLabelValue(t.options.Workspace))
	if len(faults) > 0 {
		t.Invalid("The state cannot be kept in a Secret named %q. "+
			"Give spec.workspace and spec.backendConfig.secretSuffix each at most 63 lower-case letters, digits, dots and dashes.", name)
	}
	if errs := metavalidation.ValidateLabels(config.Labels, field.NewPath("spec", "backendConfig", "labels")); len(errs) > 0 {
		t.Invalid("%v.", errs[0])
	}
}

func (t *translator) translateLock() {
	state := t.from.TFState
	if state == nil {
		return
	}
	t.options.LockTimeout = t.Duration("spec.tfstate.lockTimeout", state.LockTimeout, 0)
	switch state.ForceUnlock {
	case "yes":
		t.options.BreakLock = strings.TrimSpace(state.LockIdentifier)
		t.Unlock = t.options.BreakLock
		if t.options.BreakLock == "" {
			t.Ignore("spec.tfstate.forceUnlock: yes", "spec.tfstate.lockIdentifier names no lock")
		}
	case "auto":
		t.Ignore("spec.tfstate.forceUnlock: auto",
			"the lock of a dead run is always cleared, and anyone else's only by its id or with `holdfast unlock`")
	}
}
