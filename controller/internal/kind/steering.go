package kind

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	defaultDriftInterval  = time.Hour
	defaultHealthInterval = time.Minute
	defaultHealthTimeout  = 20 * time.Second
	// MinInterval keeps a check from running back to back.
	MinInterval = time.Second
)

// OutputsSecret is the Secret to keep the outputs in.
type OutputsSecret struct {
	Name                string
	Labels, Annotations map[string]string
	// Selected is empty for all outputs.
	Selected []OutputKey
	// OmitEmpty writes nothing for a stack with no outputs.
	OmitEmpty bool
}

// OutputKey puts one output under a key of the Secret.
type OutputKey struct {
	Output, Key string
}

// RequireApproval makes plans wait, unless a stricter setting already does.
func (s *Spec) RequireApproval(policy holdfastv1.ApprovalPolicy) {
	switch {
	case policy == holdfastv1.ApproveAlways:
		s.Policy.Approval = contract.ApproveAll
	case policy == holdfastv1.ApproveDestructive && s.Policy.Approval == "":
		s.Policy.Approval = contract.ApproveDestructive
	}
}

func (s *Spec) detectDrift(drift *holdfastv1.DriftDetection) {
	if drift != nil {
		s.Policy.DriftInterval = max(s.Duration("spec.driftDetection.interval", drift.Interval, defaultDriftInterval), MinInterval)
		s.Policy.CorrectDrift = drift.Mode == holdfastv1.CorrectDrift
	}
}

// maxHealthPattern bounds the recursion of the template's parser.
const maxHealthPattern = 8 << 10

func (s *Spec) checkHealth(checks []holdfastv1.HealthCheck) {
	for i, check := range checks {
		at := fmt.Sprintf("spec.healthChecks[%d]", i)
		translated := snapshot.HealthCheck{Name: check.Name, Timeout: cmp.Or(s.Duration(at+".timeout", check.Timeout, 0), defaultHealthTimeout)}
		needed, pattern := "url", check.URL
		if check.Type == holdfastv1.TCPHealthCheck {
			needed, pattern = "address", check.Address
			translated.Address = pattern
		} else {
			translated.URL = pattern
		}
		if pattern == "" {
			s.Invalid("%s has the type %s, so it needs the field %s.", at, check.Type, needed)
		}
		if len(pattern) > maxHealthPattern {
			s.Invalid("%s.%s is over %d bytes. Shorten it.", at, needed, maxHealthPattern)
		} else if _, err := template.New(needed).Delims("${{", "}}").Parse(pattern); err != nil {
			s.Invalid("%s.%s is not a valid template. Write an output as ${{ .name }}. (%v)", at, needed, err)
		}

		interval := max(s.Duration(at+".interval", check.Interval, defaultHealthInterval), MinInterval)
		s.Policy.Health.Interval = min(cmp.Or(s.Policy.Health.Interval, interval), interval)
		s.Policy.NeedsOutputs = s.Policy.NeedsOutputs || strings.Contains(pattern, "${{")
		s.HealthChecks = append(s.HealthChecks, translated)
	}
}

func (s *Spec) writeOutputs(secret *holdfastv1.OutputsSecret) {
	if secret == nil {
		return
	}
	at := field.NewPath("spec", "writeOutputsToSecret")
	errs := append(metavalidation.ValidateLabels(secret.Labels, at.Child("labels")), apivalidation.ValidateAnnotations(secret.Annotations, at.Child("annotations"))...)
	if len(validation.IsDNS1123Subdomain(secret.Name)) > 0 {
		errs = append(errs, field.Invalid(at.Child("name"), secret.Name, "a Secret's name has lower-case letters, digits, dots and dashes"))
	}

	wanted := &OutputsSecret{Name: secret.Name, Labels: secret.Labels, Annotations: secret.Annotations}
	for i, entry := range secret.Outputs {
		selected := OutputKey{Output: entry, Key: SecretKey(entry)}
		if colon := strings.LastIndexByte(entry, ':'); colon >= 0 {
			selected = OutputKey{Output: entry[:colon], Key: entry[colon+1:]}
		}
		if len(validation.IsConfigMapKey(selected.Key)) > 0 {
			errs = append(errs, field.Invalid(at.Child("outputs").Index(i), entry, `write "output" or "output:key", with letters, digits, dots, dashes and underscores in the key`))
		}
		wanted.Selected = append(wanted.Selected, selected)
	}
	if len(errs) > 0 {
		s.Invalid("%v.", errs[0])
		return
	}
	s.Outputs, s.Policy.NeedsOutputs = wanted, true
}

var unsafeInKey = regexp.MustCompile(`[^-._a-zA-Z0-9]`)

// SecretKey spells an output's name as a key of a Secret.
func SecretKey(output string) string { return unsafeInKey.ReplaceAllString(output, "_") }
