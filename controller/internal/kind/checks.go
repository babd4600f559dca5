package kind

import (
	"cmp"
	"fmt"
	"strings"
	"text/template"
	"time"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	defaultDriftInterval  = time.Hour
	defaultHealthInterval = time.Minute
	defaultHealthTimeout  = 20 * time.Second
	// MinInterval keeps a check from running back to back.
	MinInterval = time.Second
)

func (s *Spec) detectDrift(drift *holdfastv1.DriftDetection) {
	if drift != nil {
		s.Policy.DriftInterval = max(s.Duration("spec.driftDetection.interval", drift.Interval, defaultDriftInterval), MinInterval)
		s.Policy.CorrectDrift = drift.Mode == holdfastv1.CorrectDrift
	}
}

// maxHealthPattern bounds a health check's template, and so the recursion of its parser.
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
