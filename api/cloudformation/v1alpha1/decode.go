package v1alpha1

import (
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/lenient"
)

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (s *CloudFormationStack) UnmarshalJSON(data []byte) error {
	type plain CloudFormationStack
	faults, err := lenient.Object(data, (*plain)(s))
	s.Undecoded = holdfastv1.Undecoded(faults)
	return err
}
