package snapshot

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitrepo"
)

// Document is anything that a snapshot can contain.
type Document interface {
	// role is part of the snapshot's name, so that no document is read as another.
	role() string
}

// fileHolder is a document that may contain a source's files, as a tar.gz.
type fileHolder interface {
	Document
	files() []byte
	setFiles(archive []byte)
	withoutFiles() Document
}

// Source says how to get a program. A change to it alone starts no run.
type Source struct {
	Location fetch.Location `json:"location"`
	// Local, if set, is a folder in the run's pod to take instead.
	Local        string   `json:"local,omitempty"`
	TriggerPaths []string `json:"triggerPaths,omitempty"`
	// Keep asks a fetch to store the files as a snapshot if they are an artifact, which its Flux source deletes once it
	// has a newer one.
	Keep bool `json:"keep,omitempty"`
	// Plain has the values of the inputs' Secrets that are plain outputs of other stacks, and so are not masked. They are
	// not part of Inputs, where a change to them would start a run.
	Plain []string `json:"plain,omitempty"`
}

// Retained is what is kept of a source so that a destroy can do without it.
type Retained struct {
	// Archive is a tar.gz of the files that a destroy needs.
	Archive []byte `json:"archive,omitempty"`
	// Refetch says that those files were too large to keep, and Archive has only the settings.
	Refetch bool `json:"refetch,omitempty"`
	// Backend is the state's full address, credentials included.
	Backend string `json:"backend,omitempty"`
	// Head is set for a source in git.
	Head *gitrepo.Head `json:"head,omitempty"`
	// DestroyWantsHistory says that a destroy runs the program, which may ask git for more than Head has.
	DestroyWantsHistory bool `json:"destroyWantsHistory,omitempty"`
	// Plain is a copy of Source.Plain.
	Plain []string `json:"plain,omitempty"`
}

// Outputs are a stack's outputs, by name.
type Outputs map[string]Output

// Output is one output, as JSON.
type Output struct {
	Value json.RawMessage `json:"value"`
	// Shown is the value with each secret part replaced by "[secret]".
	Shown json.RawMessage `json:"shown"`
	// Type is the engine's own description of a type other than string, if it has one.
	Type json.RawMessage `json:"type,omitempty"`
}

// TypeSuffix is added to the key of an output in a Secret to make the key of its Type.
const TypeSuffix = "__type"

// Inventory lists the resources in a state.
type Inventory []Resource

// Resource is one entry of an Inventory.
type Resource struct {
	Name string `json:"name"`
	Type string `json:"type"`
	ID   string `json:"id"`
}

// Plan is a plan as it may be shown, with its secrets masked.
type Plan struct {
	Document *plandoc.Document `json:"document,omitempty"`
	// Text is all that release 0.1.0 stored, in the place of a document.
	Text string `json:"text,omitempty"`
	// JSON is the plan in the engine's own format, if that was asked for.
	JSON json.RawMessage `json:"json,omitempty"`
}

// SavedPlan is what an engine needs to carry a plan out later, on any worker. It is not masked.
type SavedPlan struct {
	// Details are in the engine's own format.
	Details json.RawMessage `json:"details"`
	// Env is the environment that the plan was made in. The plan may contain its secrets, which must be masked even after
	// a rotation.
	Env []Binding `json:"env,omitempty"`
	// Archive is a tar.gz of the plan's files. It is left out if they do not fit, and the engine must then do without.
	Archive []byte `json:"archive,omitempty"`
}

const savedPlanRole = "savedplan"

// IsSavedPlan reports whether a snapshot is a SavedPlan.
func IsSavedPlan(name string) bool { return strings.HasPrefix(name, savedPlanRole+"-") }

// Import is the part of a StackOperation that may be a secret.
type Import struct {
	ID string `json:"id"`
}

// HealthChecks are run in order, until one fails.
type HealthChecks []HealthCheck

// HealthCheck is a request to URL if that is set, and else a connection to Address.
// Both are templates over the outputs.
type HealthCheck struct {
	Name    string        `json:"name"`
	URL     string        `json:"url,omitempty"`
	Address string        `json:"address,omitempty"`
	Timeout time.Duration `json:"timeout"`
	// Aliases maps further names to the outputs that they stand for.
	Aliases map[string]string `json:"aliases,omitempty"`
}

// Text is the output as a Secret or a template gets it: a string as it is, and
// anything else as JSON.
func (o Output) Text() string {
	var text string
	if bytes.HasPrefix(o.Value, []byte(`"`)) && json.Unmarshal(o.Value, &text) == nil {
		return text
	}
	return string(o.Value)
}

func (*Plan) role() string         { return "plan" }
func (*SavedPlan) role() string    { return savedPlanRole }
func (*HealthChecks) role() string { return "health" }
func (*Import) role() string       { return "import" }
func (*Inputs) role() string       { return "inputs" }
func (*Source) role() string       { return "source" }
func (*Retained) role() string     { return "retained" }
func (*Outputs) role() string      { return "outputs" }
func (*Inventory) role() string    { return "inventory" }

func (s *Source) files() []byte              { return s.Location.Archive }
func (r *Retained) files() []byte            { return r.Archive }
func (p *SavedPlan) files() []byte           { return p.Archive }
func (p *SavedPlan) setFiles(archive []byte) { p.Archive = archive }
func (s *Source) setFiles(archive []byte)    { s.Location.Archive = archive }
func (r *Retained) setFiles(archive []byte)  { r.Archive = archive }

func (s *Source) withoutFiles() Document {
	rest := *s
	rest.setFiles(nil)
	return &rest
}

func (r *Retained) withoutFiles() Document {
	rest := *r
	rest.setFiles(nil)
	return &rest
}

func (p *SavedPlan) withoutFiles() Document { return &SavedPlan{Details: p.Details, Env: p.Env} }
