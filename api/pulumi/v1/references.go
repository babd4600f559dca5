package v1

import holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"

// The values of ResourceRef.Type.
const (
	RefSecret     = holdfastv1.RefSecret
	RefLiteral    = holdfastv1.RefLiteral
	RefEnv        = holdfastv1.RefEnv
	RefFilesystem = holdfastv1.RefFilesystem
)

// ResourceRef is shared with the git source of the other kinds.
type ResourceRef = holdfastv1.ResourceRef

// SecretSelector is shared with the git source of the other kinds.
type SecretSelector = holdfastv1.SecretSelector

// LiteralRef is shared with the git source of the other kinds.
type LiteralRef = holdfastv1.LiteralRef

// EnvSelector is shared with the git source of the other kinds.
type EnvSelector = holdfastv1.EnvSelector

// FSSelector is shared with the git source of the other kinds.
type FSSelector = holdfastv1.FSSelector

// ConfigMapRef names one key of a ConfigMap.
type ConfigMapRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// JSON parses the text as JSON.
	JSON bool `json:"json,omitempty"`
}
