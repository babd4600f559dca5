package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The labels of a RunLog. A name that is too long for a label is shortened.
const (
	// LogOfLabel has the name of the object, and LogRunLabel that of the run.
	LogOfLabel  = "holdfast.dev/log-of"
	LogRunLabel = "holdfast.dev/run"
	// LogAnswersLabel has the UID of the StackQuery that a RunLog answers. Such a RunLog has neither of the other labels.
	LogAnswersLabel = "holdfast.dev/answers"
)

// RunLog is one chunk of the masked output of a run. Holdfast writes and deletes these, and `holdfast logs` joins them.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.stackRef.kind`
// +kubebuilder:printcolumn:name="Stack",type=string,JSONPath=`.spec.stackRef.name`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.spec.run`
// +kubebuilder:printcolumn:name="Operation",type=string,JSONPath=`.spec.operation`
// +kubebuilder:printcolumn:name="Outcome",type=string,JSONPath=`.spec.attempts[-1:].outcome`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RunLog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a RunLog cannot be changed"
	Spec RunLogSpec `json:"spec"`

	Undecoded Undecoded `json:"-"`
}

// RunLogList is a list of RunLog objects.
//
// +kubebuilder:object:root=true
type RunLogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RunLog `json:"items"`
}

// RunLogSpec has some lines, and says whose they are. The chunks of one run may overlap.
type RunLogSpec struct {
	StackRef StackRef `json:"stackRef"`
	Run      string   `json:"run"`
	// Operation is what the run does, such as apply or plan.
	Operation string `json:"operation,omitempty"`
	// Attempts are oldest first.
	// +listType=atomic
	Attempts []RunLogAttempt `json:"attempts,omitempty"`
}

// RunLogAttempt has some or all of what one attempt printed.
type RunLogAttempt struct {
	// StartedAt, in milliseconds since 1970, tells the attempt from the run's others.
	StartedAt int64 `json:"startedAt"`
	// Through, if set, is the start of a later attempt. This entry then stands for all the attempts up to that one, and
	// only counts their lines.
	Through int64 `json:"through,omitempty"`
	// +listType=atomic
	Parts []RunLogPart `json:"parts,omitempty"`

	// Outcome is set once the attempt has ended.
	Outcome string `json:"outcome,omitempty"`
	// Record is the record of the attempt that has ended, as gzipped JSON.
	Record []byte `json:"record,omitempty"`
	// OmittedResources counts the resources that were left out of the record, to bound its size.
	OmittedResources int32 `json:"omittedResources,omitempty"`
}

// RunLogPart is a range of an attempt's lines.
type RunLogPart struct {
	// FirstLine counts from 0.
	// +kubebuilder:validation:Minimum=0
	FirstLine int64 `json:"firstLine"`
	// Lines is 0 for lost lines whose number is not known.
	// +kubebuilder:validation:Minimum=0
	Lines int64 `json:"lines"`
	// Data is the lines, each ended by a newline, gzipped.
	Data []byte `json:"data,omitempty"`
	// Missing says why there is no data.
	Missing MissingLines `json:"missing,omitempty"`
}

// MissingLines is why a range of lines is not in a log.
//
// +kubebuilder:validation:Enum=Cut;Lost
type MissingLines string

const (
	// LinesCut were left out because the log is too large for Kubernetes.
	LinesCut MissingLines = "Cut"
	// LinesLost could not be stored.
	LinesLost MissingLines = "Lost"
)
