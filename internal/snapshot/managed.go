package snapshot

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Managed identifies the resources in a state, so that two states can be compared with neither at hand.
// Each list contains sorted digests, as an id may be long or secret.
type Managed struct {
	// Cloud has the resources that exist outside the state, by their identifiers in the cloud.
	Cloud []uint64 `json:"cloud,omitempty"`
	// StateOnly has the other resources, such as generated passwords. Unrelated stacks may have equal ones.
	StateOnly []uint64 `json:"stateOnly,omitempty"`
	// Addresses has the address of each resource, sorted, for the shell to complete. They are no digests.
	Addresses []string `json:"addresses,omitempty"`
}

func (*Managed) role() string { return "managed" }

// NewManaged digests the identifiers of the resources in a state.
func NewManaged(cloud, stateOnly []string) *Managed {
	return &Managed{Cloud: digests(cloud), StateOnly: digests(stateOnly)}
}

func digests(identifiers []string) (all []uint64) {
	for _, identifier := range identifiers {
		sum := sha256.Sum256([]byte(identifier))
		all = append(all, binary.BigEndian.Uint64(sum[:]))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Shared counts the cloud resources that are in both states.
func (m Managed) Shared(other Managed) int { return common(m.Cloud, other.Cloud) }

// CloudNotIn lists the cloud resources of m that other lacks. A nil other lacks all.
func (m Managed) CloudNotIn(other *Managed) []uint64 {
	return slices.DeleteFunc(slices.Clone(m.Cloud), func(digest uint64) (found bool) {
		if other != nil {
			_, found = slices.BinarySearch(other.Cloud, digest)
		}
		return found
	})
}

// HasAll reports whether m has every resource of other.
func (m Managed) HasAll(other Managed) bool {
	return m.Shared(other) == len(other.Cloud) && common(m.StateOnly, other.StateOnly) == len(other.StateOnly)
}

// Empty reports whether the state has no resource.
func (m Managed) Empty() bool { return len(m.Cloud)+len(m.StateOnly) == 0 }

func common(a, b []uint64) (n int) {
	for _, digest := range a {
		if _, found := slices.BinarySearch(b, digest); found {
			n++
		}
	}
	return n
}
