// Package diagnosis has the messages in which `holdfast doctor` meets the controller's code: what a running controller
// reports of its installation, and what the translators make of one object.
package diagnosis

import "holdfast.dev/holdfast/internal/contract"

// Path is where a controller takes a Request by POST, and gives an Answer. It listens on its own loopback address only,
// so in a cluster the right to ask is the right to forward a port of its pod.
const Path = "/diagnosis"

// KubeconfigExtension names the extension of a kubeconfig's cluster that has a Local.
const KubeconfigExtension = "holdfast.dev/local-controller"

// Local locates a controller that runs on this machine, as that of `holdfast dev` does.
type Local struct {
	Namespace string `json:"namespace"`
	Port      int    `json:"port"`
}

// MaxSources is how many sources the controller tries for each pool.
const MaxSources = 16

// Request names the Flux sources whose artifacts each pool is to try. The controller reads the URLs itself, so a caller
// cannot aim a worker at an address.
type Request struct {
	Sources map[string][]Source `json:"sources,omitempty"`
	// OnlySettings asks for no more than the version, the settings and the served kinds.
	OnlySettings bool `json:"onlySettings,omitempty"`
}

// Source names a Flux source.
type Source struct {
	Group     string `json:"group"`
	Version   string `json:"version,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (s Source) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// Answer is what a controller knows of its installation.
type Answer struct {
	Version  string   `json:"version"`
	Settings Settings `json:"settings"`
	// Served names the kinds that the controller serves.
	Served   []string `json:"served"`
	Temporal Temporal `json:"temporal"`
	// Pools and Archive are empty if Temporal cannot be used.
	Pools   []Pool  `json:"pools,omitempty"`
	Archive Archive `json:"archive,omitzero"`
}

// Archive is what the controller finds of its archive.
type Archive struct {
	contract.ArchiveUse

	// ReadFailure says why the bucket could not be listed.
	ReadFailure string `json:"readFailure,omitempty"`
	// Late counts the entries that have been in the outbox for minutes.
	Late int `json:"late,omitempty"`
}

// Settings are those of the controller's flags that decide whether an object runs.
type Settings struct {
	Namespace               string              `json:"namespace"`
	WatchNamespaces         []string            `json:"watchNamespaces,omitempty"`
	Pools                   map[string][]string `json:"pools,omitempty"`
	RequirePods             bool                `json:"requirePods,omitempty"`
	AllowCrossNamespaceRefs bool                `json:"allowCrossNamespaceRefs,omitempty"`
	GitSchemes              []string            `json:"gitSchemes,omitempty"`
	// GitMirrors has its URLs without their credentials.
	GitMirrors        map[string]string `json:"gitMirrors,omitempty"`
	HasKnownHostsFile bool              `json:"hasKnownHostsFile,omitempty"`
}

// DefaultSettings are those of a controller with no flags.
func DefaultSettings() Settings {
	return Settings{Namespace: "holdfast-system", GitSchemes: []string{"http", "https", "ssh"}}
}

// Temporal is what the controller finds of Temporal.
type Temporal struct {
	Namespace string `json:"namespace"`
	// Outage says why the namespace cannot be used. Nothing more was asked then.
	Outage *Outage `json:"outage,omitempty"`

	// BadAttributes are the search attributes that are missing, or of another type.
	BadAttributes []string `json:"badAttributes,omitempty"`
	// AttributesUnknown says why the search attributes could not be checked.
	AttributesUnknown string `json:"attributesUnknown,omitempty"`

	Controllers Pollers `json:"controllers"`
	Workflows   Pollers `json:"workflows"`
}

// Outage is why Temporal cannot be used.
type Outage struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
}

// Cause sorts outages by what would mend them.
type Cause string

// The causes of an Outage.
const (
	Unreachable Cause = "Unreachable"
	Refused     Cause = "Refused"
	NoNamespace Cause = "NoNamespace"
)

// Pollers are the processes that poll one of this version's task queues.
type Pollers struct {
	Queue string `json:"queue"`
	Count int    `json:"count"`
	// OtherVersions are the releases that poll their own such queue, if none of this one does.
	OtherVersions []string `json:"otherVersions,omitempty"`
	// Unknown says why they could not be counted.
	Unknown string `json:"unknown,omitempty"`
}

// Pool is what one worker of a pool has found.
type Pool struct {
	contract.Inspection

	Name string `json:"name"`
	// Failure says why the inspection did not end.
	Failure string `json:"failure,omitempty"`
	// OtherVersions are the releases of the pool's workers, if none is of the controller's.
	OtherVersions []string `json:"otherVersions,omitempty"`
	// Artifacts are those that were asked for or, if there were none, one that the controller has picked.
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// NoSample says why the controller could not look for an artifact to pick.
	NoSample string `json:"noSample,omitempty"`
}

// Artifact is how a worker fared with a source's artifact.
type Artifact struct {
	contract.Download

	Source Source `json:"source"`
	Host   string `json:"host,omitempty"`
	// Signed says that the URL has credentials, which the worker was not given.
	Signed bool `json:"signed,omitempty"`
	// Untried says why the controller has no URL to give to a worker.
	Untried string `json:"untried,omitempty"`
}
