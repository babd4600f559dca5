package contract

import "time"

// An inspection asks one worker of a pool what it can do. It is for `holdfast doctor`, and changes nothing.
const (
	InspectionWorkflow = "InspectPool"
	InspectionActivity = "Inspect"
)

const (
	// InspectionPickup is how long an inspection waits for a worker to take it.
	InspectionPickup = 6 * time.Second
	// InspectionSilence is how long a worker that has taken an inspection may send no heartbeat.
	InspectionSilence = 12 * time.Second
	// InspectionLimit is how long a worker has for an inspection.
	InspectionLimit = 30 * time.Second
)

// InspectionQueue is where a pool's inspections wait. It is apart from the runs' queues, so that a busy pool answers too.
func InspectionQueue(pool string) string { return queueOf(pool, ".inspect") }

// InspectionRequest is the input of the workflow and of the activity.
type InspectionRequest struct {
	Pool string `json:"pool"`
	// Artifacts are the URLs of Flux artifacts to try, without their credentials.
	Artifacts []string `json:"artifacts,omitempty"`
}

// Inspection is what a worker has found.
type Inspection struct {
	// Absent says that no worker of the pool took the inspection. Nothing else is set then.
	Absent bool `json:"absent,omitempty"`

	Settings PoolSettings `json:"settings,omitzero"`
	Archive  ArchiveUse   `json:"archive,omitzero"`
	// Layout is the mode in which the worker's runs get their folders.
	Layout string `json:"layout,omitempty"`
	// RunnerFailure says why the worker could not start a runner, which is what finds Findings.
	RunnerFailure string         `json:"runnerFailure,omitempty"`
	Findings      RunnerFindings `json:"findings,omitzero"`
}

// ArchiveUse is which archive a process writes to, and how it fares.
type ArchiveUse struct {
	// Location is empty if there is no archive.
	Location string `json:"location,omitempty"`
	// WriteFailure says why the last write failed, if it did.
	WriteFailure string `json:"writeFailure,omitempty"`
}

// PoolSettings are those of a worker's flags that decide whether and where an object runs.
type PoolSettings struct {
	Sandbox      bool   `json:"sandbox,omitempty"`
	RequirePod   bool   `json:"requirePod,omitempty"`
	RunnerImage  string `json:"runnerImage,omitempty"`
	TerraformCLI string `json:"terraformCLI,omitempty"`
	// NoCloudIdentity and AWSIdentity are lists of namespaces, among which "*" is all.
	NoCloudIdentity []string `json:"noCloudIdentity,omitempty"`
	AWSIdentity     []string `json:"awsIdentity,omitempty"`
	// FileRoots are the folders in which a sandboxed run may keep its state, with {namespace} for the object's.
	FileRoots []string `json:"fileRoots,omitempty"`
	// DefaultBackend has only its scheme, since the rest may contain credentials.
	DefaultBackend string `json:"defaultBackend,omitempty"`
	// PassEnv names the worker's variables that engines get.
	PassEnv []string `json:"passEnv,omitempty"`
}

// RunnerFindings are what a runner on a worker finds around it.
type RunnerFindings struct {
	// Tools lists those of the known programs that are on the PATH.
	Tools []Tool `json:"tools,omitempty"`
	// Downloads has one entry for each of the request's artifacts, in their order.
	Downloads []Download `json:"downloads,omitempty"`
}

// Tool is a program on a runner's PATH.
type Tool struct {
	// Name is that of the executable.
	Name string `json:"name"`
	// Product is OpenTofu or Terraform for those two, since an image may give either the other's name.
	Product string `json:"product,omitempty"`
	// Version is empty for a program that was not asked, or did not say.
	Version string `json:"version,omitempty"`
	// Failure says why a program that was asked did not say.
	Failure string `json:"failure,omitempty"`
}

// Download is the outcome of a request for an artifact: the HTTP status, or else why there was no answer.
type Download struct {
	Status  int    `json:"status,omitempty"`
	Failure string `json:"failure,omitempty"`
}
