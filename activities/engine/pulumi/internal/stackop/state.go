// Package stackop decides what a StackOperation means for a Pulumi state: which resources its addresses name, what else
// goes with them, and what must be refused. It runs no command.
package stackop

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
)

const providerTypePrefix = "pulumi:providers:"

// Resource is a resource as a state has it, or as a program declares it.
type Resource struct {
	URN resource.URN `json:"urn"`
	ID  string       `json:"id"`
	// Custom is false of a component.
	Custom bool `json:"custom"`
	// Delete says that the resource has been replaced, and is yet to be deleted. Its URN is usually another's too.
	Delete bool `json:"delete"`
	// External says that the program only reads the resource.
	External bool   `json:"external"`
	Protect  bool   `json:"protect"`
	Created  string `json:"created"`
	// Inputs are nil if they are not known.
	Inputs                  json.RawMessage `json:"inputs"`
	AdditionalSecretOutputs []string        `json:"additionalSecretOutputs"`
	RetainOnDelete          bool            `json:"retainOnDelete"`

	Parent resource.URN `json:"parent"`
	// Provider is a URN, two colons and an id.
	Provider string `json:"provider"`
	// ViewOf names the resource whose provider manages this one too.
	ViewOf               resource.URN              `json:"viewOf"`
	Dependencies         []resource.URN            `json:"dependencies"`
	PropertyDependencies map[string][]resource.URN `json:"propertyDependencies"`
	DeletedWith          resource.URN              `json:"deletedWith"`
	ReplaceWith          []resource.URN            `json:"replaceWith"`
}

// Type is the resource's own type, without its ancestors'.
func (r Resource) Type() string { return r.URN.Type().String() }

func (r Resource) isRoot() bool { return r.URN.QualifiedType() == resource.RootStackType }

func (r Resource) isProvider() bool { return strings.HasPrefix(r.Type(), providerTypePrefix) }

// isDefaultProvider is true of a provider that Pulumi adds by itself.
func (r Resource) isDefaultProvider() bool {
	return r.isProvider() && (r.URN.Name() == "default" || strings.HasPrefix(r.URN.Name(), "default_"))
}

// reference is how resources name this one as their provider.
func (r Resource) reference() string { return string(r.URN) + resource.URNNameDelimiter + r.ID }

func (r Resource) providerURN() resource.URN {
	return resource.URN(r.Provider[:max(0, strings.LastIndex(r.Provider, resource.URNNameDelimiter))])
}

// dependsOn lists the resources that this one only has to come after.
func (r Resource) dependsOn() []resource.URN {
	urns := slices.Concat(r.Dependencies, r.ReplaceWith, slices.Concat(slices.Collect(maps.Values(r.PropertyDependencies))...))
	if r.DeletedWith != "" {
		urns = append(urns, r.DeletedWith)
	}
	return urns
}

// State is a stack's state, with its secrets encrypted. The zero value is that of a stack that does not exist.
type State struct {
	// Resources come after all that they refer to.
	Resources []Resource `json:"resources"`
	Pending   []Pending  `json:"pending_operations"`

	exported apitype.UntypedDeployment
	// parts has the deployment's fields, of which Resources and Pending know only some.
	parts map[string]json.RawMessage
}

// Pending is an operation that began and is not known to have ended.
type Pending struct {
	Type     apitype.OperationType `json:"type"`
	Resource Resource              `json:"resource"`
}

// Parse reads what `pulumi stack export` prints.
func Parse(exported []byte) (s State, err error) {
	if err = json.Unmarshal(exported, &s.exported); err != nil || len(s.exported.Deployment) == 0 {
		return s, err
	}
	if err = json.Unmarshal(s.exported.Deployment, &s.parts); err != nil {
		return s, err
	}
	err = json.Unmarshal(s.exported.Deployment, &s)
	return s, err
}

// IsEmpty reports whether there is nothing in the state to lose.
func (s State) IsEmpty() bool { return len(s.Resources)+len(s.Pending) == 0 }

// Digest identifies the state, apart from when it was written. All empty states have the same one, since a plan may
// have to create the stack.
func (s State) Digest() []byte {
	parts := maps.Clone(s.parts)
	if delete(parts, "manifest"); s.IsEmpty() {
		parts = nil
	}
	encoded, _ := json.Marshal(parts) // They were decoded from JSON.
	digest := sha256.Sum256(encoded)
	return digest[:]
}

// rewrite exports the state after an edit of the fields of the resource at each index. It keeps the fields that it does not know.
func (s State) rewrite(edit func(i int, fields map[string]any) (stays bool)) (_ []byte, err error) {
	var stored []map[string]any
	decoded, err := engine.DecodeJSON(s.parts["resources"])
	if err != nil {
		return nil, err
	}
	entries, _ := decoded.([]any)
	for i, entry := range entries {
		fields, isObject := entry.(map[string]any)
		if !isObject {
			return nil, errors.New("the state has a resource that is not an object")
		}
		if edit(i, fields) {
			stored = append(stored, fields)
		}
	}
	parts, exported := maps.Clone(s.parts), s.exported
	if parts["resources"], err = json.Marshal(stored); err != nil {
		return nil, err
	}
	if exported.Deployment, err = json.Marshal(parts); err != nil {
		return nil, err
	}
	return json.Marshal(exported)
}

// InterruptedCreates lists the resources whose creates are pending.
func (s State) InterruptedCreates() (creates []Resource) {
	for _, pending := range s.Pending {
		if pending.Type == apitype.OperationTypeCreating {
			creates = append(creates, pending.Resource)
		}
	}
	return creates
}

// find returns the resource that now has the URN.
func find(resources []Resource, urn resource.URN) (Resource, bool) {
	if i := slices.IndexFunc(resources, func(r Resource) bool { return r.URN == urn && !r.Delete }); i >= 0 {
		return resources[i], true
	}
	return Resource{}, false
}

func filter(resources []Resource, keep func(Resource) bool) []Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return !keep(r) })
}
