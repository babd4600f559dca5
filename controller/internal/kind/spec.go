package kind

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	k8sjson "sigs.k8s.io/json"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/jsonshape"
	"holdfast.dev/holdfast/internal/lenient"
)

// The defaults of the fields that every kind shares.
const (
	DefaultFinalizeTimeout = 24 * time.Hour
	DefaultRunTimeout      = 6 * time.Hour
)

// maxDuration keeps sums of durations and times far from overflow.
const maxDuration = 10 * 365 * 24 * time.Hour

// maxDecodedValues bounds a part of a pod, in which each {} can decode to a container of hundreds of bytes.
const maxDecodedValues = 10_000

// NewSpec starts a Spec from the fields that every kind shares.
func NewSpec(shared holdfastv1.LifecycleSpec, undecoded holdfastv1.Undecoded) Spec {
	s := Spec{TriggerPaths: shared.TriggerPaths, Rollout: shared.Rollout}
	s.Policy.Suspend, s.Policy.Pool = shared.Suspend, shared.WorkerPool
	// What was left out of the status needs no one's care: it is only for show, and the next write replaces it.
	if undecoded.Spec != "" {
		s.Invalid("%s.", undecoded.Spec)
		s.Partial, s.Policy.Suspend = true, false // A suspension would be shown in place of the problem.
	}
	s.Inputs.Placement.Pod = shared.Isolation == holdfastv1.PodIsolation
	s.Policy.HasTriggerPaths = len(shared.TriggerPaths) > 0
	s.Policy.HoldOnInterruptedCreate = shared.OnInterruptedCreate != holdfastv1.ReportInterruptedCreates
	s.Policy.HoldDestroy = shared.OnInterruptedCreate == holdfastv1.HoldOnInterruptedCreates
	if s.Policy.RunTimeout = s.Duration("spec.runTimeout", shared.RunTimeout, DefaultRunTimeout); s.Policy.RunTimeout == 0 {
		s.Policy.RunTimeout = DefaultRunTimeout
		s.Invalid("spec.runTimeout is zero, which would stop every run at once. Give it more time, or leave it out.")
	}
	if shared.FinalizeTimeout != holdfastv1.Never {
		s.FinalizeTimeout = new(s.Duration("spec.finalizeTimeout", shared.FinalizeTimeout, DefaultFinalizeTimeout))
	}
	s.RequireApproval(shared.RequireApproval)
	s.detectDrift(shared.DriftDetection)
	s.checkHealth(shared.HealthChecks)
	s.writeOutputs(shared.WriteOutputsToSecret)
	return s
}

// Duration reads a field. It returns the fallback for one that is empty or invalid.
func (s *Spec) Duration(field string, text holdfastv1.Duration, fallback time.Duration) time.Duration {
	if text == "" {
		return fallback
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < 0 {
		s.Invalid("%s is %q, which is not a duration such as 90s, 10m or 24h.", field, text)
		return fallback
	}
	return min(d, maxDuration)
}

// Seconds converts a count of seconds, however large.
func Seconds(n int64) time.Duration {
	return time.Duration(min(max(n, 0), int64(maxDuration/time.Second))) * time.Second
}

// Invalid notes what is wrong with the spec. The message must name the field and the fix.
func (s *Spec) Invalid(format string, args ...any) {
	if s.Problem == nil {
		s.Problem = contract.Problemf(contract.ReasonSpecInvalid, format, args...)
	}
}

// Ignore notes that a field has no effect, and why.
func (s *Spec) Ignore(field, why string) {
	s.Ignored = append(s.Ignored, fmt.Sprintf("%s has no effect: %s.", field, why))
}

// Decode reads a field that the CRD has no schema for, and so has not checked.
func Decode[T any](s *Spec, field string, raw []byte, into *T) {
	if values := jsonshape.Of(raw).Values; values > maxDecodedValues {
		s.Invalid("%s has %d values, and the limit is %d.", field, values, maxDecodedValues)
		return
	}
	if err := lenient.Decode(field, raw, into); err != nil {
		s.Invalid("%v.", err)
		return
	}
	unknown, err := k8sjson.UnmarshalStrict(raw, new(T))
	// Directives of a strategic merge patch, such as $patch, are no fields of the type.
	unknown = slices.DeleteFunc(unknown, func(err error) bool {
		fieldErr, ok := errors.AsType[k8sjson.FieldError](err)
		return ok && strings.Contains(fieldErr.FieldPath(), "$")
	})
	if err = errors.Join(append(unknown, err)...); err != nil {
		s.Invalid("%s is not valid: %v.", field, err)
	}
}
