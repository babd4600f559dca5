package snapshot

import "holdfast.dev/holdfast/internal/contract"

// Whole reports whether the archive has all that the deployed change can read.
func (r *Retained) Whole(deployed contract.Fetched) bool {
	if deployed.Retention == "" {
		// Release 0.1.0 did not say. Only a Pulumi project has a runtime, and of that it mostly kept a stub.
		return !r.Refetch && deployed.Runtime == ""
	}
	return deployed.Retention == contract.RetainedAll
}
