package v1alpha1

// The values of ResourceRef.Type.
const (
	RefSecret     = "Secret"
	RefLiteral    = "Literal"
	RefEnv        = "Env"
	RefFilesystem = "FS"
)

// ResourceRef is a value, or the place to read one from.
type ResourceRef struct {
	// Type is Secret or Literal, and selects the field of that name. Env and FS
	// are refused, because they would read from the operator itself.
	Type       string          `json:"type"`
	Secret     *SecretSelector `json:"secret,omitempty"`
	Literal    *LiteralRef     `json:"literal,omitempty"`
	Env        *EnvSelector    `json:"env,omitempty"`
	FileSystem *FSSelector     `json:"filesystem,omitempty"`
}

// SecretSelector names one key of a Secret.
type SecretSelector struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// Namespace, if given, must be the object's own.
	Namespace string `json:"namespace,omitempty"`
}

// LiteralRef is a value written inline.
type LiteralRef struct {
	Value string `json:"value"`
}

// EnvSelector names a variable of the operator.
type EnvSelector struct {
	Name string `json:"name"`
}

// FSSelector names a file of the operator.
type FSSelector struct {
	Path string `json:"path"`
}
