package v1alpha1

import "holdfast.dev/holdfast/internal/lenient"

// Undecoded says what was left out of an object as it was decoded. Every stored object decodes, even one
// that an earlier schema let in, since an error would fail the whole list that it is in.
//
// Do not act on an object whose Spec is set here, and change it only by a patch: an update would store it without the value.
type Undecoded struct {
	// Spec names the first value outside the status that does not fit its field or is too large, and says why.
	Spec string
	// Status names the first such value in the status.
	Status string
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (r *OrphanRecord) UnmarshalJSON(data []byte) error {
	type plain OrphanRecord
	faults, err := lenient.Object(data, (*plain)(r))
	r.Undecoded = Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (s *RolloutStrategy) UnmarshalJSON(data []byte) error {
	type plain RolloutStrategy
	faults, err := lenient.Object(data, (*plain)(s))
	s.Undecoded = Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (r *StackRollout) UnmarshalJSON(data []byte) error {
	type plain StackRollout
	faults, err := lenient.Object(data, (*plain)(r))
	r.Undecoded = Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (a *StageApproval) UnmarshalJSON(data []byte) error {
	type plain StageApproval
	faults, err := lenient.Object(data, (*plain)(a))
	a.Undecoded = Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (o *StackOperation) UnmarshalJSON(data []byte) error {
	type plain StackOperation
	faults, err := lenient.Object(data, (*plain)(o))
	o.Undecoded = Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (l *RunLog) UnmarshalJSON(data []byte) error {
	type plain RunLog
	faults, err := lenient.Object(data, (*plain)(l))
	l.Undecoded = Undecoded(faults)
	return err
}

// UnmarshalJSON takes any object, and notes in Undecoded what it leaves out.
func (q *StackQuery) UnmarshalJSON(data []byte) error {
	type plain StackQuery
	faults, err := lenient.Object(data, (*plain)(q))
	q.Undecoded = Undecoded(faults)
	return err
}
