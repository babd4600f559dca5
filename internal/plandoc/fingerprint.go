package plandoc

import (
	"crypto/sha256"
	"fmt"
)

// Fingerprint is equal for two plans exactly when they would make the same changes. It leaves out the attributes that
// the plan does not change, the old values of those that it cannot foresee, the providers and the warnings.
//
// It covers the content of secrets, so it must be taken before the document is masked, and only a keyed digest of it may
// be shown.
func (d *Document) Fingerprint() []byte {
	hash := sha256.New()
	for _, changes := range [][]Change{d.Changes, d.Outputs} {
		_, _ = fmt.Fprintln(hash, len(changes)) // A hash never fails.
		for _, c := range changes {
			_, _ = fmt.Fprintf(hash, "%q %s %q %q\n", c.Address, c.heading(), c.Paths, c.ReplacePaths)
			for _, e := range c.edits() {
				e.after.writeTo(hash)
				if e.overwrites() {
					e.before.writeTo(hash)
				}
			}
		}
	}
	_, _ = fmt.Fprintf(hash, "%q", d.Notes)
	return hash.Sum(nil)
}

// heading spells out all of a change but its address and its values.
func (c Change) heading() string {
	return fmt.Sprintf("%s %q %q %q %t %t %t", c.Action, c.Type, c.ID, c.PreviousAddress, c.Importing, c.Conditional, c.KeepsOld)
}
