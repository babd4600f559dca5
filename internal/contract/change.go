package contract

// Change is one version of all that a run depends on.
type Change struct {
	// Inputs names the snapshot of the environment, config and options.
	Inputs string `json:"inputs,omitempty"`
	// Source names the snapshot that says how to get the program. That snapshot contains credentials too, so its name does
	// not tell one program from another.
	Source string `json:"source,omitempty"`
	// Content identifies the program's files.
	Content string `json:"content,omitempty"`
	// Revision is the source's revision, as people know it.
	Revision string `json:"revision,omitempty"`
	// Request has the reconcile annotations.
	Request    ReconcileRequest `json:"request,omitzero"`
	Generation int64            `json:"generation,omitempty"`
	// Key identifies the digest key that named the snapshots.
	Key string `json:"key,omitempty"`
}

// ReconcileRequest has the annotations that force a run when they change.
type ReconcileRequest struct {
	// Own is the annotation of the operator that Holdfast replaces.
	Own  string `json:"own,omitempty"`
	Flux string `json:"flux,omitempty"`
}

// Equivalent reports whether a run of one change makes a run of the other needless. Digests made with different keys,
// as after a migration or a lost key, cannot be compared; then the request, generation and revision decide.
func (c Change) Equivalent(other Change) bool {
	if c.Key != other.Key {
		return c.Request == other.Request && c.Generation == other.Generation && c.Revision == other.Revision
	}
	return c.SameInputs(other) && c.Content == other.Content
}

// SameInputs reports whether the changes differ in nothing but their source.
func (c Change) SameInputs(other Change) bool {
	return c.Inputs == other.Inputs && c.Request == other.Request
}

// Snapshots lists the change's snapshots.
func (c Change) Snapshots() []string { return []string{c.Inputs, c.Source} }
