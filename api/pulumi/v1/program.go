package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// Program is a Pulumi YAML program. Its name is the Pulumi project's name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pulumi
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Program struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Program ProgramSpec `json:"program,omitzero"`
	// +optional
	Status ProgramStatus `json:"status,omitzero"`

	Undecoded holdfastv1.Undecoded `json:"-"`
}

// ProgramList is a list of Programs.
//
// +kubebuilder:object:root=true
type ProgramList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Program `json:"items"`
}

// ProgramSpec is the body of a Pulumi.yaml. It takes every key that Pulumi YAML does.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ProgramSpec struct {
	// Configuration declares the configuration that the program reads.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Configuration map[string]Configuration        `json:"configuration,omitempty"`
	Resources     map[string]Resource             `json:"resources,omitempty"`
	Variables     map[string]apiextensionsv1.JSON `json:"variables,omitempty"`
	Outputs       map[string]apiextensionsv1.JSON `json:"outputs,omitempty"`
	// Packages maps a package's name to its version, its URL or a full declaration.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Packages map[string]string `json:"packages,omitempty"`

	Extra Extra `json:"-"`
}

// Configuration declares one configuration key.
type Configuration struct {
	Type    string                `json:"type,omitempty"`
	Default *apiextensionsv1.JSON `json:"default,omitempty"`

	Extra Extra `json:"-"`
}

// Resource declares one resource.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Resource struct {
	// +kubebuilder:validation:MinLength=1
	Type string `json:"type"`
	// Properties is a map of inputs, or an expression that gives one.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Properties map[string]apiextensionsv1.JSON `json:"properties,omitempty"`
	// Options are any of Pulumi's resource options.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Options *ResourceOptions `json:"options,omitempty"`
	// Get reads a resource that exists, in place of managing one.
	Get *Getter `json:"get,omitempty"`

	Extra Extra `json:"-"`
}

// ResourceOptions are Pulumi's resource options.
type ResourceOptions struct {
	AdditionalSecretOutputs []string                        `json:"additionalSecretOutputs,omitempty"`
	Aliases                 []string                        `json:"aliases,omitempty"`
	CustomTimeouts          *CustomTimeouts                 `json:"customTimeouts,omitempty"`
	DeleteBeforeReplace     *bool                           `json:"deleteBeforeReplace,omitempty"`
	DependsOn               []apiextensionsv1.JSON          `json:"dependsOn,omitempty"`
	IgnoreChanges           []string                        `json:"ignoreChanges,omitempty"`
	Import                  string                          `json:"import,omitempty"`
	Parent                  *apiextensionsv1.JSON           `json:"parent,omitempty"`
	Protect                 *bool                           `json:"protect,omitempty"`
	Provider                *apiextensionsv1.JSON           `json:"provider,omitempty"`
	Providers               map[string]apiextensionsv1.JSON `json:"providers,omitempty"`
	Version                 string                          `json:"version,omitempty"`

	Extra Extra `json:"-"`
}

// CustomTimeouts bound a resource's operations.
type CustomTimeouts struct {
	Create string `json:"create,omitempty"`
	Update string `json:"update,omitempty"`
	Delete string `json:"delete,omitempty"`

	Extra Extra `json:"-"`
}

// Getter finds a resource that exists.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Getter struct {
	// ID is the resource's id, or an expression that gives it.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	ID    string                          `json:"id"`
	State map[string]apiextensionsv1.JSON `json:"state,omitempty"`

	Extra Extra `json:"-"`
}

// ProgramStatus acknowledges a Program.
type ProgramStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Artifact is accepted from the Pulumi Kubernetes Operator, then cleared:
	// Holdfast serves no Program over HTTP.
	Artifact *Artifact `json:"artifact,omitempty"`
}

// Artifact is an archive of a Program.
type Artifact struct {
	Path     string `json:"path"`
	URL      string `json:"url"`
	Revision string `json:"revision"`
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+(?:[.+_-][a-z0-9]+)*:[a-zA-Z0-9=_-]+$`
	Digest         string            `json:"digest,omitempty"`
	LastUpdateTime metav1.Time       `json:"lastUpdateTime"`
	Size           *int64            `json:"size,omitempty"`
	Metadata       map[string]string `json:"metadata,omitempty"`
}
