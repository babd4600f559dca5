// Package cfnopts contains the settings that a CloudFormationStack passes to its engine. They are
// stored in snapshots and covered by their digests, so a new field must be omitted when it is
// not set, or an upgrade would run every stack again.
package cfnopts

import "time"

// Engine is the CloudFormation engine's name.
const Engine = "cloudformation"

// The tags of the CloudFormation controller for Flux. The first two say which object owns a stack.
const (
	NameTag      = "cfn-flux-controller/name"
	NamespaceTag = "cfn-flux-controller/namespace"
	VersionTag   = "cfn-flux-controller/version"
)

// The details of a Problem, in that controller's words.
const (
	ArtifactFailed   = "ArtifactFailed"
	UploadFailed     = "TemplateUploadFailed"
	CallFailed       = "CloudFormationApiCallFailed"
	ChangeSetFailed  = "ChangeSetFailed"
	RollbackFailed   = "StackRollbackFailed"
	Unrecoverable    = "UnrecoverableStackFailure"
	UnexpectedStatus = "UnexpectedStatus"
)

// Options are the engine's settings. The template's parameters are in the inputs' config, and the credentials in the
// inputs' environment.
type Options struct {
	// Namespace and Name are the object's.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`

	StackName string            `json:"stackName"`
	Template  string            `json:"template"`
	Tags      map[string]string `json:"tags,omitempty"`

	// Region overrides the region in the credentials' Secret. DefaultRegion applies only if neither is set.
	Region        string `json:"region,omitempty"`
	DefaultRegion string `json:"defaultRegion,omitempty"`
	RoleARN       string `json:"roleARN,omitempty"`
	Bucket        string `json:"bucket,omitempty"`

	Poll time.Duration `json:"poll"`
}
