package kind

import (
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/outputsecret"
)

// OutputsSecret is the Secret to keep the outputs in. Rollouts store it with a change.
type OutputsSecret struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"-"`
	Annotations map[string]string `json:"-"`
	// Selected is empty for all outputs.
	Selected []OutputKey `json:"selected,omitempty"`
	// OmitEmpty writes nothing for a stack with no outputs.
	OmitEmpty bool `json:"omitEmpty,omitempty"`
}

// OutputKey puts one output under a key of the Secret.
type OutputKey struct {
	Output string `json:"output"`
	Key    string `json:"key"`
}

func (s *Spec) writeOutputs(secret *holdfastv1.OutputsSecret) {
	if secret == nil {
		return
	}
	at := field.NewPath("spec", "writeOutputsToSecret")
	errs := metavalidation.ValidateLabels(secret.Labels, at.Child("labels"))
	errs = append(errs, apivalidation.ValidateAnnotations(secret.Annotations, at.Child("annotations"))...)
	if len(validation.IsDNS1123Subdomain(secret.Name)) > 0 {
		errs = append(errs, field.Invalid(at.Child("name"), secret.Name, "a Secret's name has lower-case letters, digits, dots and dashes"))
	}

	wanted := &OutputsSecret{Name: secret.Name, Labels: secret.Labels, Annotations: secret.Annotations}
	for i, entry := range secret.Outputs {
		selected := OutputKey{Output: entry, Key: outputsecret.Key(entry)}
		if colon := strings.LastIndexByte(entry, ':'); colon >= 0 {
			selected = OutputKey{Output: entry[:colon], Key: entry[colon+1:]}
		}
		if len(validation.IsConfigMapKey(selected.Key)) > 0 {
			const fix = `write "output" or "output:key", with letters, digits, dots, dashes and underscores in the key`
			errs = append(errs, field.Invalid(at.Child("outputs").Index(i), entry, fix))
		}
		wanted.Selected = append(wanted.Selected, selected)
	}
	if len(errs) > 0 {
		s.Invalid("%v.", errs[0])
		return
	}
	s.Outputs = wanted
	s.Policy.NeedsOutputs = true
}
