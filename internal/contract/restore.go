package contract

// Restore is what a restore from a backup has put in doubt.
type Restore struct {
	// Inputs, Content and Generation are those that came back with the backup, and may be older than what is deployed.
	Inputs     string `json:"inputs,omitempty"`
	Content    string `json:"content,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	// FirstChange says that those three are yet to be taken from the first change that the object asks for.
	FirstChange bool `json:"firstChange,omitempty"`
	// DuringRun names the run that was in flight when the restore was noticed. Its success does not end the doubt.
	DuringRun string `json:"duringRun,omitempty"`
	// StateBehind says that the state went back too, past a run that created resources.
	StateBehind bool `json:"stateBehind,omitempty"`
}

// SharesPartWith reports whether a change still has a part that came back with the backup.
func (r Restore) SharesPartWith(c Change) bool {
	return r.Inputs != "" && r.Inputs == c.Inputs ||
		r.Content != "" && r.Content == c.Content ||
		r.Generation != 0 && r.Generation == c.Generation
}
