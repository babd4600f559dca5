package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StackQuery asks the controller for something about the stacks of its namespace that only the operator can read, such
// as their archived runs. The controller answers once, and deletes the query with its answer after a minute.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=stackqueries
// +kubebuilder:printcolumn:name="Result",type=string,JSONPath=`.status.result`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StackQuery struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a question cannot be changed; create another StackQuery"
	Spec StackQuerySpec `json:"spec"`
	// +optional
	Status StackQueryStatus `json:"status,omitzero"`

	Undecoded Undecoded `json:"-"`
}

// StackQueryList is a list of StackQuery objects.
//
// +kubebuilder:object:root=true
type StackQueryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []StackQuery `json:"items"`
}

// StackQuerySpec has exactly one question.
//
// +kubebuilder:validation:XValidation:rule="[has(self.runs), has(self.run), has(self.plan), has(self.log), has(self.addresses)].exists_one(asked, asked)",message="set exactly one of runs, run, plan, log and addresses"
// +kubebuilder:validation:XValidation:rule="!has(self.allNamespaces) || !self.allNamespaces || has(self.runs) && !has(self.ofNamespace)",message="allNamespaces goes only with runs, and not with ofNamespace"
// +kubebuilder:validation:XValidation:rule="!has(self.addresses) || !has(self.ofNamespace)",message="ask for addresses in the object's own namespace"
type StackQuerySpec struct {
	// Runs asks for a page of archived runs, newest first, without their attempts.
	// +optional
	Runs *RunFilter `json:"runs,omitempty"`
	// Run asks for the record of one archived run, with its attempts.
	// +optional
	Run *RunRef `json:"run,omitempty"`
	// Plan asks for the plan of an archived run.
	// +optional
	Plan *RunRef `json:"plan,omitempty"`
	// Log asks for a page of an archived run's log.
	// +optional
	Log *RunRef `json:"log,omitempty"`
	// Addresses asks for a page of the addresses in the state of an object that exists. It needs no archive.
	// +optional
	Addresses *StackRef `json:"addresses,omitempty"`

	// AllNamespaces asks for the runs of every namespace, deleted ones included. Only a query in the operator's
	// namespace may set it.
	// +optional
	AllNamespaces bool `json:"allNamespaces,omitempty"`
	// OfNamespace asks about every namespace that has had this name, deleted ones included. Only a query in the operator's
	// namespace may set it.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	OfNamespace string `json:"ofNamespace,omitempty"`
	// Continue asks for the next page. It is the status.continue of a query with the same question.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Continue string `json:"continue,omitempty"`
}

// ObjectFilter selects objects, whether they exist or were deleted. A field that is empty selects all.
type ObjectFilter struct {
	// +optional
	Kind KindName `json:"kind,omitempty"`
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
}

// RunFilter selects runs.
type RunFilter struct {
	ObjectFilter `json:",inline"`

	// Since leaves out the runs that began earlier.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Until leaves out the runs that began then or later.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
	// Limit is the most runs that the page may have. The controller may give fewer.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Limit int32 `json:"limit,omitempty"`
}

// RunRef names one run.
//
// +kubebuilder:validation:XValidation:rule="has(self.name)",message="give the name of the run's object"
type RunRef struct {
	ObjectFilter `json:",inline"`

	// Run is the run's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Run string `json:"run"`
}

// QueryResult says whether a question could be answered.
type QueryResult string

// The results of a query.
const (
	QueryAnswered QueryResult = "Answered"
	// QueryNoArchive says that the installation has no archive.
	QueryNoArchive QueryResult = "NoArchive"
	// QueryArchiveDown says that the archive failed, or took too long.
	QueryArchiveDown QueryResult = "ArchiveDown"
	QueryNotFound    QueryResult = "NotFound"
	// QueryRefused says that the question is not allowed, or makes no sense.
	QueryRefused QueryResult = "Refused"
	// QueryFailed says that the answer could not be made or stored.
	QueryFailed QueryResult = "Failed"
)

// StackQueryStatus has the answer, or names the objects that have it. The query owns those.
type StackQueryStatus struct {
	// Result is empty until the controller has dealt with the query. It is then Answered, NoArchive, ArchiveDown, NotFound,
	// Refused or Failed.
	// +optional
	Result QueryResult `json:"result,omitempty"`
	// Message says why there is no answer.
	// +optional
	Message string `json:"message,omitempty"`
	// Incomplete has a sentence for each thing that the answer lacks.
	// +optional
	// +listType=atomic
	Incomplete []string `json:"incomplete,omitempty"`
	// Continue is set if there may be another page.
	// +optional
	Continue string `json:"continue,omitempty"`

	// Runs has the records of the runs. For the question plan, it has the record of the plan's run.
	// +optional
	// +listType=atomic
	Runs []apiextensionsv1.JSON `json:"runs,omitempty"`
	// Plan describes the plan, and names its ConfigMap. That names the Secret which has the values.
	// +optional
	Plan *Plan `json:"plan,omitempty"`
	// RunLogs names the RunLog objects that have the page of the log, in order.
	// +optional
	// +listType=atomic
	RunLogs []string `json:"runLogs,omitempty"`
	// LogLost says that some or all of the log could not be stored in the archive.
	// +optional
	LogLost bool `json:"logLost,omitempty"`
	// Addresses are sorted.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
}
