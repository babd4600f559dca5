package v1alpha1

// ApprovalPolicy says which plans wait for approval.
//
// +kubebuilder:validation:Enum=Never;Always;Destructive
type ApprovalPolicy string

// The approval policies.
const (
	ApproveNever       ApprovalPolicy = "Never"
	ApproveAlways      ApprovalPolicy = "Always"
	ApproveDestructive ApprovalPolicy = "Destructive"
)

// Plan describes the plan that there is to read: one that waits for approval, that of a change which a rollout holds,
// the latest of an object that only previews, or the latest if it has warnings and no changes.
type Plan struct {
	// ID is the plan's id.
	// +optional
	ID string `json:"id,omitempty"`
	// Pending is the id to approve. As under tofu-controller, a planOnly Terraform has it too if its plan has changes.
	// +optional
	Pending string `json:"pending,omitempty"`
	// Preview says that the object only previews, so that nothing applies the plan.
	// +optional
	Preview bool `json:"preview,omitempty"`
	// Held says that the plan is of a change that a rollout has yet to promote. It cannot be approved.
	// +optional
	Held bool `json:"held,omitempty"`
	// StackOperation names the StackOperation whose plan this is. It is empty for a plan of the object's own.
	// +optional
	StackOperation string `json:"stackOperation,omitempty"`
	// Warnings counts the plan's warnings and failed checks.
	// +optional
	Warnings int `json:"warnings,omitempty"`
	// Summary counts what the plan would do.
	// +optional
	Summary *PlanSummary `json:"summary,omitempty"`
	// Revision is the source revision that was planned.
	// +optional
	Revision string `json:"revision,omitempty"`
	// ConfigMap names the ConfigMap that has the plan's addresses and actions, under the key "plan".
	// The Secret of the same name has the plan's values too.
	// +optional
	ConfigMap string `json:"configMap,omitempty"`
	// LastApplied is the id of the last plan that changed something. Only a Terraform has it.
	// +optional
	LastApplied string `json:"lastApplied,omitempty"`
	// IsDestroyPlan says that a Terraform's last plan was made under spec.destroy.
	// +optional
	IsDestroyPlan bool `json:"isDestroyPlan,omitempty"`
	// IsDriftDetectionPlan says that a Terraform's last plan was made to correct drift.
	// +optional
	IsDriftDetectionPlan bool `json:"isDriftDetectionPlan,omitempty"`
}

// The keys of a plan's ConfigMap and Secret.
const (
	PlanKey   = "plan"
	PlanIDKey = "id"
	// PlanDocumentKey has the plan document as gzipped JSON. In a ConfigMap it is a key of binaryData.
	PlanDocumentKey = "document.json.gz"
	// PlanSecretKey, in a ConfigMap that lacks the values, names the Secret that has them. It is empty if none does.
	PlanSecretKey = "secret"
)

// PlanSummary counts resources by what a plan would do to them.
type PlanSummary struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	// Import counts existing resources taken into the state.
	// +optional
	Import int `json:"import,omitempty"`
	// Move counts the resources that get another address in the state.
	// +optional
	Move int `json:"move,omitempty"`
	// Forget counts the resources that leave the state and stay in the cloud.
	// +optional
	Forget int `json:"forget,omitempty"`
	// Other counts the changes to outputs, or to the stack itself.
	// +optional
	Other int `json:"other,omitempty"`
}

// DriftMode says what follows when drift is found.
//
// +kubebuilder:validation:Enum=Report;Correct
type DriftMode string

// The drift modes.
const (
	ReportDrift  DriftMode = "Report"
	CorrectDrift DriftMode = "Correct"
)

// DriftDetection configures drift checks.
type DriftDetection struct {
	// Interval is the time between checks. The default is 1h.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// Mode is Report (the default) to set the Drifted condition and change nothing,
	// or Correct to repair, through approval where that is required.
	// +optional
	Mode DriftMode `json:"mode,omitempty"`
}

// OutputsSecret describes the Secret that the outputs are written to: strings as they are,
// and all else as JSON.
type OutputsSecret struct {
	Name string `json:"name"`
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// Outputs selects outputs, each as "name" or as "name:key". Empty means all.
	// +optional
	Outputs []string `json:"outputs,omitempty"`
}

// HealthCheckType says how a health check is made.
//
// +kubebuilder:validation:Enum=http;tcp
type HealthCheckType string

// The types of health check.
const (
	HTTPHealthCheck HealthCheckType = "http"
	TCPHealthCheck  HealthCheckType = "tcp"
)

// HealthCheck is one check. In url and address, ${{ .name }} stands for an output.
type HealthCheck struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string          `json:"name"`
	Type HealthCheckType `json:"type"`
	// URL must answer a GET with a status from 200 to 399.
	// +optional
	URL string `json:"url,omitempty"`
	// Address is a host and port that must accept a connection.
	// +optional
	Address string `json:"address,omitempty"`
	// Timeout bounds the check. The default is 20s.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// Interval is the time between checks. All run together, at the shortest that
	// any asks for. The default is 1m.
	// +optional
	Interval Duration `json:"interval,omitempty"`
}
