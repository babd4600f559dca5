package v1

import (
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/lenient"
)

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (s *Stack) UnmarshalJSON(data []byte) error {
	type plain Stack
	faults, err := lenient.Object(data, (*plain)(s))
	s.Undecoded = holdfastv1.Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (p *Program) UnmarshalJSON(data []byte) error {
	type plain Program
	faults, err := lenient.Object(data, (*plain)(p))
	p.Undecoded = holdfastv1.Undecoded(faults)
	return err
}
