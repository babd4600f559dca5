package v1alpha2

import (
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/lenient"
)

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (t *Terraform) UnmarshalJSON(data []byte) error {
	type plain Terraform
	faults, err := lenient.Object(data, (*plain)(t))
	t.Undecoded = holdfastv1.Undecoded(faults)
	return err
}
