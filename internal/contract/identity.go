package contract

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Identity names a stack's state. It contains no credentials.
type Identity struct {
	Backend string `json:"backend,omitempty"`
	Project string `json:"project,omitempty"`
	Stack   string `json:"stack,omitempty"`
}

// Resolved is false for the identity of an object that another operator deployed, until Holdfast has fetched its source.
func (i Identity) Resolved() bool { return i.Backend != "" }

// CouldBe reports whether other can be the stack that i names, as far as i is known.
func (i Identity) CouldBe(other Identity) bool {
	if i.Resolved() {
		return i.Same(other)
	}
	return i.Project == "" || i.Project == other.Project
}

// Normalized is the form in which identities are compared. It has a digest in place of an HTTP backend's path and query. An
// address from a Secret may have a token there, and so is only ever stored in this form.
func (i Identity) Normalized() Identity {
	const scheme, mark = "http://", "sha256:"
	address, isHTTP := strings.CutPrefix(i.Backend, scheme)
	host, rest, _ := strings.Cut(strings.Replace(address, "?", "/?", 1), "/")
	if isHTTP && rest != "" && !strings.HasPrefix(rest, mark) {
		i.Backend = fmt.Sprintf("%s%s/%s%.8x", scheme, host, mark, sha256.Sum256([]byte(address)))
	}
	return i
}

// Same reports whether both name one state.
func (i Identity) Same(other Identity) bool {
	return i == other || i.Normalized() == other.Normalized()
}

// Key is the identity in one string. It is stored, and hashed into names and plan ids, so it never changes.
func (i Identity) Key() string { return i.Backend + " " + i.Project + " " + i.Stack }

func (i Identity) String() string {
	name := strings.Trim(i.Project+"/"+i.Stack, "/")
	if !i.Resolved() {
		return name
	}
	return name + " in " + i.Backend
}
